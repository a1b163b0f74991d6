import { fork } from "node:child_process";
import { once } from "node:events";
import { mkdir, mkdtemp, rm } from "node:fs/promises";
import { cpus, loadavg, tmpdir, totalmem } from "node:os";
import { join, resolve } from "node:path";
import { Command, Option } from "commander";
import { buildInto } from "./build.js";
import { atMost, printTable, printTargets, type Target } from "./report.js";

/** Each is a file in sections/, and runs in a process of its own. */
const SECTIONS = [
  "worlds",
  "live",
  "size",
  "games",
  "halite",
  "bounds",
  "seek",
  "views",
  "copies",
  "still",
  "idle",
  "memory",
  "rooms",
  "scale",
  "real",
  "replay",
  "catalog",
  "spectators",
];

/** It needs the source tree, and so runs here. */
async function runBrowser() {
  const result = await (await import("./browser-seek.js")).browserSeek();
  if (!result) return;
  const { tapeBytes, openMs, medianMs, worstMs } = result;
  printTable(
    "An hour of the demo in the browser's viewer, by URL",
    ["tape, MiB", "first picture, ms", "median seek, ms", "worst seek, ms"],
    [[tapeBytes / 2 ** 20, openMs, medianMs, worstMs]],
  );
  targets.push(atMost("Seek in an hour-long demo tape, in the browser", medianMs, " ms", 100));
}

const NAMES = [...SECTIONS, "browser"];

const { data, only } = new Command("npm run bench --")
  .description("Measures DoOver and its alternatives side by side, and prints Markdown.")
  .option("--data <dir>", "a folder with halite.jsonl.gz and corridor.jsonl.gz")
  .addOption(new Option("--only <names...>", "run only these sections").choices(NAMES))
  .parse()
  .opts();

// The log shares stdout with the tables.
process.env.DOOVER_LOG_LEVEL ??= "error";

const chosen: string[] = only ?? NAMES.filter((name) => data || !["real", "halite"].includes(name));
const dir = await mkdtemp(join(tmpdir(), "doover-bench-"));
const targets: Target[] = [];
const began = Date.now();

async function runSection(name: string) {
  const scratch = join(dir, name);
  await mkdir(scratch);
  const args = [name, scratch, ...(data ? [resolve(data)] : [])];
  const child = fork(join(dir, "dist/test/bench/section.js"), args, { execArgv: ["--expose-gc"] });
  child.on("message", (target) => targets.push(target as Target));
  const [code] = await once(child, "close");
  if (code !== 0) throw new Error(`Its process ended with ${code}.`);
}

console.log(
  `Node ${process.version} on ${process.platform}, ${cpus().length} × ${cpus()[0].model}, ` +
    `${Math.round(totalmem() / 2 ** 30)} GiB, load average ${loadavg()[0].toFixed(1)} at the start.\n`,
);
try {
  await buildInto(dir);
  for (const name of chosen) {
    try {
      await (name === "browser" ? runBrowser() : runSection(name));
    } catch (error) {
      console.error(`The section "${name}" failed.`, error);
      process.exitCode = 1;
    }
  }
} finally {
  await rm(dir, { recursive: true, force: true });
}
printTargets(targets);
console.log(`The run took ${Math.round((Date.now() - began) / 1000)} s.`);
