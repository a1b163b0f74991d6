import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join, resolve } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import type { Io } from "./cli.js";

/** Thrown to pass a command to the DoOver that the game has installed, which is not this one. */
export class OtherInstall extends Error {
  constructor(private readonly program: string) {
    super(`The game uses the DoOver at ${program}.`);
  }

  /** Other releases call this one in the same way, so program.ts keeps its path and its `runCli`. */
  async run(args: readonly string[], io: Io): Promise<number> {
    const { runCli } = await import(pathToFileURL(this.program).href);
    return runCli(args, io);
  }
}

function installedFor(file: string): string | undefined {
  try {
    return dirname(createRequire(resolve(file)).resolve("doover/package.json"));
  } catch {
    return undefined;
  }
}

/** A global install, or a monorepo's root, may run the command for a game that has its own DoOver. */
export function requireSameInstall(file: string): void {
  const root = installedFor(file);
  if (root === undefined || fileURLToPath(import.meta.url).startsWith(join(root, "/"))) return;
  const program = join(root, "dist/server/cli/program.js");
  if (existsSync(program)) throw new OtherInstall(program);
}
