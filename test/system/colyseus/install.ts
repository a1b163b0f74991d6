import { execFileSync } from "node:child_process";
import { existsSync, statSync } from "node:fs";
import { join } from "node:path";

/** Installs a set of Colyseus's packages from its lockfile, unless that has been done since it changed. */
export function installSet(cwd: string) {
  const done = join(cwd, "node_modules/.package-lock.json");
  if (
    existsSync(done) &&
    statSync(done).mtimeMs >= statSync(join(cwd, "package-lock.json")).mtimeMs
  )
    return;
  execFileSync("npm", ["ci", "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"], {
    cwd,
    stdio: "inherit",
  });
}

export default (project: any) => installSet(project.getProvidedContext().colyseusSet);
