import { readdirSync } from "node:fs";
import { fileURLToPath, pathToFileURL } from "node:url";
import type { Plugin } from "vite";
import { redirect } from "./redirect.mjs";

const here = (path: string) => fileURLToPath(new URL(path, import.meta.url));

/** The tests that run a room. */
const ROOM_TESTS = [
  "test/server/{colyseus,rebuild,replay}/*.test.ts",
  "test/server/testing/{replay,replay-live,replay-random,verify}.test.ts",

  "test/simulation/*.test.ts",
];

/** The tests among them of what only 0.18 has: `defineInput`, requests, `kickClient` and a fixed step. */
const NEWEST_ONLY =
  /^(?!.*([Pp]redicted|async hooks with no loop|an input of −0|pauses and kicks|the fixed loop caught up))/;

const resolveFrom = (set: string): Plugin => ({
  name: "colyseus-set",
  enforce: "pre",
  resolveId(source, importer = "") {
    const [name, from] = redirect(set, source, pathToFileURL(importer).href) ?? [];
    return name && this.resolve(name, fileURLToPath(from));
  },
});

/** A project for each folder here, which pins one set of Colyseus's packages. */
export const colyseusProjects = readdirSync(here("."))
  .filter((name) => /^\d/.test(name))
  .map((set) => ({
    extends: true as const,
    plugins: [resolveFrom(set)],
    test: {
      name: `colyseus-${set}`,
      include: ROOM_TESTS,
      testNamePattern: NEWEST_ONLY,
      env: { DOOVER_TEST_COLYSEUS: set.slice(0, 4) },
      // The ES modules of the first releases of 0.16 leave file extensions off, so only a bundler can load them.
server: { deps: { inline: set === "0.16-oldest" ? [/@colyseus\/(core|ws-transport)/] : [] } },
globalSetup: here("install.ts"),
      provide: { colyseusSet: here(set) },
    },
  }));
