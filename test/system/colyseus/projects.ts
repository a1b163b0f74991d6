import { readdirSync } from "node:fs";
import { fileURLToPath } from "node:url";
import type { Plugin } from "vite";

const here = (path: string) => fileURLToPath(new URL(path, import.meta.url));

/** The tests that run a room. */
const ROOM_TESTS = [
  "test/server/{colyseus,rebuild,replay}/*.test.ts",
  "test/server/testing/{replay,replay-live,replay-random,verify}.test.ts",
  "test/shared/playback/public-room.test.ts",
  "test/simulation/*.test.ts",
];

/** Resolves Colyseus from a set's own folder. Test rooms get the shims that are beside this file. */
function resolveFrom(set: string): Plugin {
  return {
    name: "colyseus-set",
    enforce: "pre",
    resolveId(source, importer = "") {
      const [, name] = /^@colyseus\/(core|schema|sdk|ws-transport)$/.exec(source) ?? [];
      if (!name || importer.includes("node_modules")) return undefined;
      const isGame = /\/(test|server\/demo)\//.test(importer.slice(here("../../..").length - 1));
      const shim = here(`${name}.ts`);
      if (isGame && importer !== shim && (name === "core" || name === "schema")) return shim;
      const actual = name === "sdk" && set.startsWith("0.16") ? "colyseus.js" : source;
      return this.resolve(actual, here(`${set}/package.json`));
    },
  };
}

/** A project for each folder here, which pins one set of Colyseus's packages. */
export const colyseusProjects = readdirSync(here("."))
  .filter((name) => /^\d/.test(name))
  .map((set) => ({
    extends: true as const,
    plugins: [resolveFrom(set)],
    test: {
      name: `colyseus-${set}`,
      include: ROOM_TESTS,
      env: { DOOVER_TEST_COLYSEUS: set.slice(0, 4) },
      globalSetup: here("install.ts"),
      provide: { colyseusSet: here(set) },
    },
  }));
