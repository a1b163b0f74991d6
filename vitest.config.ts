import { defineConfig } from "vitest/config";
import { colyseusProjects } from "./test/system/colyseus/projects.js";
import { entryAliases } from "./vite.config.js";

/** What `npm run test:quick` leaves to the whole suite: the slowest files. */
const SLOW = [
  "test/{fuzz,simulation}/**",
  "test/server/{engines,rebuild,testing}/**",
  "test/client/prediction.test.ts",
  "test/server/cli/replay.test.ts",
  "test/server/colyseus/{async,hand-over,messages,people,players,plugin,policies,property}.test.ts",
  "test/server/colyseus/{rerun,resume,review,seat-matcher,watch-*}.test.ts",
  "test/server/control/{audit,process}.test.ts",
  "test/server/demo/arena.test.ts",
  "test/server/graph/{churn,compiled,property,settled-chunks,still-*,world}.test.ts",
  "test/server/stores/{index,s3}.test.ts",
  "test/shared/playback/world-writer.test.ts",
  "test/shared/tape/recover.test.ts",
];

export default defineConfig(({ mode }) => ({
  resolve: { alias: entryAliases("server/tape.ts") },
  test: {
    testTimeout: 60_000,
    hookTimeout: 60_000,
    ...(mode === "quick" && { maxWorkers: "100%" }),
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
