import { mkdir, readFile, readdir, symlink, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import ts from "typescript";

const ROOT = fileURLToPath(new URL("../..", import.meta.url));
const FOLDERS = [
  "shared",
  "server",
  "client",
  "test/support",
  "test/server/testing",
  "test/server/stores",
  "test/shared/tape",
  "test/bench",
];

/** The package's own, with each entry leading straight to its compiled source. */
function manifest() {
  const read = (name: string) => ts.readConfigFile(join(ROOT, name), ts.sys.readFile).config;
  const entries = Object.entries<string[]>(read("tsconfig.json").compilerOptions.paths);
  const exports = entries.map(([name, [source]]) => [
    name.replace("doover", "."),
    source.replace("./", "./dist/").replace(/ts$/, "js"),
  ]);
  return { ...read("package.json"), type: "module", exports: Object.fromEntries(exports) };
}

/**
 * Compiles the package and the benchmark into `dir`, as `tsc` does for users. tsx would wrap every
 * closure in a call that keeps its name, which costs more than some of what is measured.
 */
export async function buildInto(dir: string) {
  const compilerOptions = {
    target: ts.ScriptTarget.ES2022,
    module: ts.ModuleKind.ES2022,
    verbatimModuleSyntax: true,
  };
  for (const folder of FOLDERS) {
    for (const name of await readdir(join(ROOT, folder), { recursive: true })) {
      if (!name.endsWith(".ts") || name.endsWith(".d.ts")) continue;
      const source = await readFile(join(ROOT, folder, name), "utf8");
      const target = join(dir, "dist", folder, name.replace(/ts$/, "js"));
      await mkdir(dirname(target), { recursive: true });
      await writeFile(target, ts.transpileModule(source, { compilerOptions }).outputText);
    }
  }
  await writeFile(join(dir, "package.json"), JSON.stringify(manifest()));
  await symlink(join(ROOT, "node_modules"), join(dir, "node_modules"), "junction");
}
