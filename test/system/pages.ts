import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "vite";

/** Builds the demo's and the viewer's pages under `dir`, and returns their folder. */
export async function buildPages(dir: string) {
  const configFile = fileURLToPath(new URL("../../vite.config.ts", import.meta.url));
  await build({ configFile, logLevel: "silent", build: { outDir: join(dir, "web") } });
  return join(dir, "web");
}
