import { mkdir, readdir } from "node:fs/promises";
import { join } from "node:path";
import { InvalidArgumentError, Option, type Command } from "commander";
import { DoOverError, asDoOverError } from "../../shared/errors.js";
import { formatTime, parseSeconds, plainDigits } from "../../shared/time.js";
import { encodeGhost, extractGhost, extractGhosts, openTape, type Ghost } from "../tape.js";
import { wholeNumber } from "./arguments.js";
import type { Cli } from "./cli.js";
import { POSITION, rangeOf, type RangeOptions } from "./export-range.js";
import { writeNewFile } from "./new-file.js";
import { counted, examples, formatBytes, table } from "./text.js";

interface GhostOptions extends RangeOptions {
  out?: string;
  all?: boolean;
  interval?: number;
  label?: string;
  coordinates?: string;
  world?: boolean;
  json?: boolean;
}

/** A bare number is milliseconds. */
function interval(text: string): number {
  const seconds = parseSeconds(
    /\d$/.test(plainDigits(text)) && !text.includes(":") ? `${text}ms` : text,
  );
  if (seconds !== undefined && seconds >= 0) return seconds * 1000;
  throw new InvalidArgumentError("Give milliseconds, or a time such as 0.5s.");
}

/** Makes the folder, and gives each ghost a file in it that no key can steer and none has yet. */
async function pathsIn(folder: string, ghosts: Ghost[]): Promise<string[]> {
  const existing = await mkdir(folder, { recursive: true })
    .then(() => readdir(folder))
    .catch((error: unknown) => {
      throw asDoOverError(error, "store_failed", `Cannot use "${folder}" as a folder`);
    });
  const taken = new Set(existing.map((name) => name.toLowerCase()));
  return ghosts.map(({ source }) => {
    const letters = (source?.key ?? "").normalize("NFC").replace(/[^\p{L}\p{N}_]+/gu, "-");
    const stem = [...letters].slice(-50).join("").replace(/^-|-$/g, "") || "ghost";
    let name = `${stem}.ghost`;
    for (let n = 2; taken.has(name.toLowerCase()); n++) name = `${stem}-${n}.ghost`;
    taken.add(name.toLowerCase());
    return join(folder, name);
  });
}

async function run(
  cli: Cli,
  file: string,
  path: string | undefined,
  options: GhostOptions,
): Promise<void> {
  const { out, all, world, json, coordinates } = options;
  if (out !== undefined && path === undefined && !all) {
    throw new DoOverError("bad_argument", "Name the thing to extract, or add --all.");
  }
  const tape = await openTape(file);
  const how = {
    ...(await rangeOf(tape, options)),
    world,
    coordinates,
    intervalMs: options.interval,
  };
  const one = out !== undefined && path !== undefined && !all;
  const ghosts = one
    ? [await extractGhost(tape, path, how)]
    : await extractGhosts(tape, { ...how, path });
  const files = out === undefined ? [] : one ? [out] : await pathsIn(out, ghosts);
  const rows = [];
  for (const [i, ghost] of ghosts.entries()) {
    const { label = ghost.label } = options;
    const bytes = encodeGhost({ ...ghost, label });
    if (out !== undefined) await writeNewFile(files[i], (write) => write(bytes));
    const { source, frames, durationMs, distance } = ghost;
    const sizes = { frames: frames.length, bytes: bytes.length, file: files[i] ?? null };
    rows.push({ key: source?.key ?? "", label, durationMs, distance, ...sizes });
  }
  if (json) return cli.json(rows);
  const lines = rows.map((row) => [
    row.key,
    row.label,
    formatTime(row.durationMs),
    row.distance.toFixed(1),
    row.frames,
    formatBytes(row.bytes),
    row.file ?? "",
  ]);
  const heading = [
    "PATH",
    "LABEL",
    "TIME",
    "DISTANCE",
    "FRAMES",
    "SIZE",
    out === undefined ? "" : "FILE",
  ];
  for (const line of table([heading, ...lines])) cli.print(line);
  const count = counted(rows.length, "ghost");
  cli.print(
    out === undefined ? `${count}. Add a path or --all, and --out, to write.` : `Wrote ${count}.`,
  );
}

export function addGhost(program: Command, cli: Cli): void {
  program
    .command("ghost")
    .description("list what has a position in a tape, or extract its path as a ghost")
    .argument("<file>", "a tape's path or URL")
    .argument("[path]", "one thing's path or label; with --all, where to look")
    .option("--out <path>", "a new file or, with --all, a folder; without it nothing is written")
    .option("--all", "extract everything that has a position")
    .option("--interval <ms>", "time between kept frames, 100 by default; 0 keeps all", interval)
    .addOption(new Option("--label <text>", "what to call the ghost").conflicts("all"))
    .option(
      "--coordinates <names>",
      'what the parts of things are, such as "ships: id,x,y"',
      (text: string, earlier?: string) => (earlier ? `${earlier};${text}` : text),
    )
    .option("--from <where>", POSITION)
    .option("--to <where>", "the same")
    .option("--world", "look in the state that is not synced too")
    .option("--take <n>", "read a discarded take", wholeNumber)
    .option("--json", "print JSON")
    .addHelpText(
      "after",
      examples(
        "doover ghost tapes/race.tape",
        "doover ghost tapes/race.tape cars.ana --out best-lap.ghost",
        "doover ghost tapes/race.tape --all --out ghosts",
      ),
    )
    .action((file: string, path: string | undefined, options: GhostOptions) =>
      run(cli, file, path, options),
    );
}
