import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { pack, run, tool } from "./project.js";

const tarball = await pack();

test("publint finds nothing wrong with the package", async () => {
  expect(await run(".", tool("publint"), "run", tarball, "--strict")).toContain("All good");
});

test("every entry's types resolve under node, node16 and bundler", async () => {
  const report = await run(".", tool("attw"), tarball, "--format", "ascii");
  expect(report).toContain("No problems found");
  const { exports } = JSON.parse(readFileSync("package.json", "utf8"));
  for (const path of Object.keys(exports)) expect(report).toContain(`"doover${path.slice(1)}"`);
});
