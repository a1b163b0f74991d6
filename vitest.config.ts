import { defineConfig } from "vitest/config";
import { colyseusProjects } from "./test/system/colyseus/projects.js";
import { entryAliases } from "./vite.config.js";

/** What `npm run test:quick` leaves to the whole suite: long random runs, and tests that start processes. */
const SLOW = [
  "test/{fuzz,simulation}/**",
  "test/**/{property,replay-random,replay-live,rerun,recover}.test.ts",
  "test/server/cli/replay.test.ts",
  "test/server/colyseus/{plugin,policies,watch-property}.test.ts",
  "test/server/engines/**",
  "test/server/testing/variables.test.ts",
  "test/server/graph/world.test.ts",
  "test/server/stores/s3.test.ts",
];

export default defineConfig(({ mode }) => ({
  resolve: { alias: entryAliases("server/tape.ts") },
  test: {
    testTimeout: 60_000,
    hookTimeout: 60_000,
    env: { DOOVER_LOG_LEVEL: "silent" },
    projects: [
      {
        extends: true,
        test: {
          name: "unit",
          include: ["test/**/*.test.ts"],
          exclude: ["test/system/**", ...(mode === "quick" ? SLOW : [])],
        },
      },
      {
        extends: true,
        test: {
          name: "system",
          include: ["test/system/**/*.test.ts"],
          testTimeout: 300_000,
          hookTimeout: 300_000,
          fileParallelism: false,
        },
      },
      ...colyseusProjects,
    ],
  },
}));
