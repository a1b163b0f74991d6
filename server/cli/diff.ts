import type { Command } from "commander";
import { formatPath } from "../../shared/world/path.js";
import { openTape, type Change } from "../tape.js";
import { wholeNumber } from "./arguments.js";
import type { Cli } from "./cli.js";
import { POSITION, positionOf } from "./export-range.js";
import { jsonPieces } from "./json.js";
import { clean, counted, examples } from "./text.js";

const LONGEST_VALUE = 200;

function brief(value: unknown): string {
  if (value === undefined) return "undefined";
  const [text] = jsonPieces(value);
  return text.length > LONGEST_VALUE ? `${text.slice(0, LONGEST_VALUE)}…` : text;
}

function describe({ op, path, from, to }: Change): string {
  if (op === "add") return `+ ${formatPath(path)}: ${brief(to)}`;
  if (op === "remove") return `- ${formatPath(path)}: ${brief(from)}`;
  return `~ ${formatPath(path)}: ${brief(from)} → ${brief(to)}`;
}

interface DiffOptions {
  take?: number;
  world?: boolean;
  json?: boolean;
}

export function addDiff(program: Command, cli: Cli): void {
  program
    .command("diff")
    .description("print what was added, removed and changed between two ticks")
    .argument("<file>", "a tape's path or URL")
    .argument("<a>", POSITION)
    .argument("<b>", "the same")
    .option("--world", "include the state that is not synced")
    .option("--take <n>", "read a discarded take", wholeNumber)
    .option("--json", "print JSON, with whole values")
    .addHelpText(
      "after",
      examples(
        "doover diff tapes/final.tape 300 360",
        "doover diff tapes/final.tape 1:30 goal --json",
      ),
    )
    .action(async (file: string, a: string, b: string, { take, world, json }: DiffOptions) => {
      const tape = await openTape(file);
      const [from, to] = [await positionOf(tape, a, take), await positionOf(tape, b, take)];
      const changes = await tape.diff(from, to, { take, world });
      if (json) return cli.json(changes);
      for (const change of changes) await cli.write(`${clean(describe(change))}\n`);
      cli.print(`${counted(changes.length, "difference")} from tick ${from} to tick ${to}.`);
    });
}
