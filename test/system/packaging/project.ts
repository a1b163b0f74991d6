import { execFile } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { promisify } from "node:util";
import { afterAll } from "vitest";

export const scratch = mkdtempSync(join(tmpdir(), "doover-packaging-"));
afterAll(() => rmSync(scratch, { recursive: true, force: true }));

// What npm and vitest tell this run about itself must not reach the projects.
export const env = Object.fromEntries(
  Object.entries(process.env).filter(
    ([name]) => !/^(VITEST|npm_(package|lifecycle|config_local_prefix))/i.test(name),
  ),
);

/** One of this repository's own tools. */
export const tool = (name: string) => resolve("node_modules/.bin", name);

/** Resolves with what a command printed, and rejects with that if it fails. */
export async function run(cwd: string, command: string, ...args: string[]) {
  const done = promisify(execFile)(command, args, { cwd, env, maxBuffer: 2 ** 26 });
  return (
    await done.catch((error) => Promise.reject(new Error(`${error.message}\n${error.stdout}`)))
  ).stdout;
}

export const install = (project: string, ...packages: string[]) =>
  run(project, "npm", "install", "--prefer-offline", "--no-audit", "--no-fund", ...packages);

/** The package as it was last built. */
export async function pack() {
  const name = await run(
    ".",
    "npm",
    "pack",
    "-s",
    "--ignore-scripts",
    "--pack-destination",
    scratch,
  );
  return join(scratch, name.trim().split("\n").at(-1)!);
}
