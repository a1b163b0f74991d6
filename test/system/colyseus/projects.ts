import { readdirSync } from "node:fs";
import { fileURLToPath, pathToFileURL } from "node:url";
import type { Plugin } from "vite";
import { redirect } from "./redirect.mjs";

const here = (path: string) => fileURLToPath(new URL(path, import.meta.url));

/** For the newest release of each version: the plugin's room tests, and some that replay or take up a tape. */
const ROOM_TESTS = [
  "test/server/colyseus/!(seat-matcher).test.ts",
  "test/server/rebuild/objects.test.ts",
  "test/server/testing/{replay-live,verify}.test.ts",
  "test/simulation/*.test.ts",
];

/** For the oldest that the peer ranges admit. None has a view, which Schema 3.0.11 sends wrongly by itself. */
const CORE_TESTS = ["test/server/colyseus/{attach,plugin,time,watch-tape}.test.ts"];

/** Leaves out the rooms that use `defineInput`, which only 0.18 has, and the long runs of `verifyRewind`. */
const NAMES = /^(?!.*([Pp]redicted|after 15 rewinds))/;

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
      include: set.endsWith("oldest") ? CORE_TESTS : ROOM_TESTS,
      testNamePattern: NAMES,
      env: { DOOVER_TEST_COLYSEUS: set, SEEDS: "4" },
      // The ES modules of the first releases of 0.16 leave file extensions off, so only a bundler can load them.
      server: { deps: { inline: set === "0.16-oldest" ? [/@colyseus\/(core|ws-transport)/] : [] } },
      globalSetup: here("install.ts"),
      provide: { colyseusSet: here(set) },
    },
  }));
