import { defineConfig } from "vitest/config";
import { entryAliases } from "./vite.config.js";

export default defineConfig({
  resolve: { alias: entryAliases("server/tape.ts") },
  test: {
    testTimeout: 60_000,
    hookTimeout: 60_000,
    env: { DOOVER_LOG_LEVEL: "silent" },
    projects: [
      {
        extends: true,
        test: { name: "unit", include: ["test/**/*.test.ts"], exclude: ["test/system/**"] },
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
    ],
  },
});
