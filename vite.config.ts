import { existsSync, readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { defineConfig, type Alias } from "vite";

const fromRoot = (path: string): string => fileURLToPath(new URL(path, import.meta.url));

/** Points the package's public entries at their source. Two of them differ by platform. */
export function entryAliases(tapeEntry: string): Alias[] {
  const { paths } = JSON.parse(readFileSync(fromRoot("tsconfig.json"), "utf8")).compilerOptions;
  const watchEntry = tapeEntry.startsWith("server/") ? "server/watch.ts" : "client/watch/index.ts";
  const entries = { ...paths, "doover/tape": [tapeEntry], "doover/watch": [watchEntry] };
  return Object.entries<string[]>(entries).map(([name, [path]]) => ({
    find: new RegExp(`^${name}$`),
    replacement: fromRoot(path),
  }));
}

/** Builds the pages that `doover demo`, `doover view` and `doover admin` serve into dist/web. */
export default defineConfig({
  root: fromRoot("client"),
  resolve: { alias: entryAliases("shared/index.ts") },
  build: {
    outDir: fromRoot("dist/web"),
    emptyOutDir: true,
    rolldownOptions: {
      input: ["client/demo/index.html", "client/view/index.html", "client/console/index.html"]
        .map(fromRoot)
        .filter(existsSync),
    },
  },
});
