import { relative } from "node:path";
import { InvalidArgumentError, type Command } from "commander";
import type { Drive, VerifyReport } from "../replay/verify/types.js";
import { verify } from "../testing/verify.js";
import { wholeNumber } from "./arguments.js";
import { EXIT, type Cli } from "./cli.js";
import { loadFunction, loadRoom, runningGame } from "./replay-module.js";
import { positive } from "./replay.js";
import { counted, examples, table } from "./text.js";

interface Options {
  clients?: number;
  ticks?: number;
  rewinds?: number;
  seed?: string;
  options?: unknown;
  drive?: string;
  json?: boolean;
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    throw new InvalidArgumentError(`Give JSON, such as '{"bots":2}'.`);
  }
}

const section = (title: string, lines: string[]): string[] =>
  lines.length > 0 ? [title, ...lines, ""] : [];

function describe(name: string, report: VerifyReport, driven: boolean): string[] {
  const indented = (lines: string[]): string[] => lines.map((line) => `  ${line}`);
  const journaled = report.journaled.map(({ path, type, objects }) => {
    return [path, type, objects > 1 ? counted(objects, "object") : ""];
  });
  const skipped = report.skipped.map(({ path, type, reason }) => [path, type, reason]);
  const escapes = report.escapes.map(({ file, line, call, count }) => {
    return [`${relative(".", file)}:${line}`, call, counted(count, "call")];
  });
  const played = `${counted(report.ticks, "tick")} and ${counted(report.rewinds, "rewind")}`;
  return [
    ...section("Journaled:", table(journaled, "  ")),
    ...section("Not journaled:", table(skipped, "  ")),
    ...section("Calls that escape the match:", table(escapes, "  ")),
    ...section("Warnings:", indented(report.warnings)),
    ...(report.ok
      ? [`${name} rewinds whole: ${played}, and no difference.`]
      : [`${name} has ${counted(report.problems.length, "problem")}, after ${played}:`]),
    ...indented(report.problems),
    ...(driven ? [] : ["The clients sent nothing. Give --drive to exercise the message handlers."]),
  ];
}

async function run(cli: Cli, specifier: string, given: Options): Promise<void> {
  const { json, drive: driver, seed, ...options } = given;
  const [RoomClass, exported] = await loadRoom("check", specifier);
  const own = typeof exported.drive === "function" ? (exported.drive as Drive) : undefined;
  const drive = driver === undefined ? own : await loadFunction<Drive>("check", driver);
  const asGiven = /^\d{1,14}$/.test(seed ?? "") ? Number(seed) : seed;
  const report = await verify(RoomClass, { ...options, drive, seed: asGiven }, true);
  if (!report.ok) cli.exitCode = EXIT.failed;
  if (json) await cli.json(report);
  else cli.print(...describe(RoomClass.name, report, drive !== undefined));
}

export function addCheck(program: Command, cli: Cli): void {
  program
    .command("check")
    .description("play a room, rewind it over and over, and say what does not come back")
    .argument("<module[#export]>", "the room's TypeScript or JavaScript file")
    .option("--clients <n>", "how many clients join (default 2)", wholeNumber)
    .option("--ticks <n>", "how many ticks to play (default 600)", positive)
    .option("--rewinds <n>", "how many times to rewind (default 20)", positive)
    .option("--seed <seed>", "of the match and the rewinds (default 1)")
    .option("--options <json>", "what onCreate is given", parseJson)
    .option("--drive <module[#export]>", "what plays the clients (default: the module's `drive`)")
    .option("--json", "print JSON")
    .addHelpText(
      "after",
      examples("doover check src/Arena.ts", "doover check src/rooms.ts#Arena --drive test/bots.ts"),
    )
    .action((specifier: string, options: Options) =>
      runningGame(cli, () => run(cli, specifier, options)),
    );
}
