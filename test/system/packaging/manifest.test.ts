import { readFileSync, readdirSync } from "node:fs";
import ts from "typescript";
import { expect, test } from "vitest";
import { pack, run, tool } from "./project.js";

const { dependencies, exports } = JSON.parse(readFileSync("package.json", "utf8"));
const tarball = await pack();

test("publint finds nothing wrong with the package", async () => {
  expect(await run(".", tool("publint"), "run", tarball, "--strict")).toContain("All good");
});

test("every entry's types resolve under node, node16 and bundler", async () => {
  const report = await run(".", tool("attw"), tarball, "--format", "ascii");
  expect(report).toContain("No problems found");
  for (const path of Object.keys(exports)) expect(report).toContain(`"doover${path.slice(1)}"`);
});

test("the public types bring no dependency's types into a game, whose TypeScript may be older", () => {
  const roots = readdirSync("dist/entries").filter((name) => name.endsWith(".d.ts"));
  const program = ts.createProgram(
    roots.map((name) => `dist/entries/${name}`),
    { module: ts.ModuleKind.NodeNext, noLib: true, types: [] },
  );
  const ours = program
    .getSourceFiles()
    .filter(({ fileName }) => !fileName.includes("node_modules"));
  const imported = ours.flatMap(({ text }) => ts.preProcessFile(text).importedFiles);
  const names = imported.map(({ fileName }) => fileName.replace(/^(\w[\w-]*)\/.*/, "$1"));
  expect(names).toContain("@colyseus/core");
  expect(names.filter((name) => name in dependencies)).toEqual([]);
});
