import { InvalidArgumentError, type Command } from "commander";
import { abridged } from "../replay/describe.js";
import type { Cost, Drive, Recommended, VerifyReport } from "../replay/verify/types.js";
import { openTape } from "../tape.js";
import { showPlace } from "../testing/advice.js";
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
  tape?: string;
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

const milliseconds = (ms: number): string => `${Number(ms.toPrecision(2))} ms`;

function describeCost({ gameMs, captureMs, tickMs, objects, costliestPaths }: Cost): string[] {
  if (captureMs === 0)
    return ["Recording cost: not measured, since none of the game's code ran in any tick."];
  const share = (ms: number): string =>
    tickMs ? `${((100 * ms) / tickMs).toFixed(1)}% of a ${milliseconds(tickMs)} tick` : "";
  const most = costliestPaths
    .slice(0, 3)
    .filter((one) => one.objects * 10 > objects && objects > 500);
  const rows = [
    ["the game", milliseconds(gameMs), share(gameMs)],
    [`recording ${counted(objects, "object")}`, milliseconds(captureMs), share(captureMs)],
    ...most.map((one) => [`  ${one.objects} of them under ${one.path}`]),
  ];
  return [
    "Cost of one tick, as the median of this run, with the whole room compared:",
    ...table(rows, "  "),
  ];
}

function describeRecommended(recommended: Recommended[]): string[] {
  if (recommended.length === 0) return ["No further option is recommended."];
  const rows = recommended.map(({ option, value, reason }) => [
    `${option}: ${value},`,
    `// ${reason}`,
  ]);
  return ["Recommended, to paste among the room's DoOver options:", ...table(rows, "  ")];
}

function describe(name: string, report: VerifyReport, driven: boolean): string[] {
  const indented = (lines: string[]): string[] => lines.map((line) => `  ${line}`);
  const journaled = report.journaled.map(({ path, type, objects }) => {
    return [path, type, objects > 1 ? counted(objects, "object") : ""];
  });
  const skipped = report.skipped.map(({ path, type, reason }) => [path, type, reason]);
  const escapes = report.escapes.map((escape) => [
    showPlace(escape),
    escape.call,
    counted(escape.count, "call"),
  ]);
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
    ...(driven
      ? []
      : [
          "The clients sent nothing. To exercise the message handlers, give --tape with a match that was played, or --drive.",
        ]),
    "",
    ...describeCost(report.cost),
    ...describeRecommended(report.recommended),
  ];
}

async function run(cli: Cli, specifier: string, given: Options): Promise<void> {
  const { json, drive: driver, tape: file, seed, ...options } = given;
  const tape = file === undefined ? undefined : await openTape(file);
  const [RoomClass, exported] = await loadRoom("check", specifier);
  const own = typeof exported.drive === "function" && !tape ? (exported.drive as Drive) : undefined;
  const drive = driver === undefined ? own : await loadFunction<Drive>("check", driver);
  const asGiven = /^\d{1,14}$/.test(seed ?? "") ? Number(seed) : seed;
  const report = await verify(RoomClass, { ...options, drive, tape, seed: asGiven }, true);
  if (!report.ok) cli.exitCode = EXIT.failed;
  const { difference } = report;
  const values = difference && {
    expected: abridged(difference.expected),
    actual: abridged(difference.actual),
  };
  if (json) await cli.json({ ...report, difference: difference && { ...difference, ...values } });
  else cli.print(...describe(RoomClass.name, report, (drive ?? tape) !== undefined));
}

export function addCheck(program: Command, cli: Cli): void {
  program
    .command("check")
    .description("play a room, rewind it over and over, and say what does not come back")
    .argument("<module[#export]>", "the room's TypeScript or JavaScript file")
    .option("--clients <n>", "how many clients join (default 2)", wholeNumber)
    .option("--ticks <n>", "how many ticks to play (default 600, or the whole tape)", positive)
    .option("--rewinds <n>", "how many times to rewind (default 20)", positive)
    .option("--seed <seed>", "of the match and the rewinds (default 1)")
    .option("--options <json>", "what onCreate is given", parseJson)
    .option("--drive <module[#export]>", "what plays the clients (default: the module's `drive`)")
    .option("--tape <file>", "play the clients as they played in this match")
    .option("--json", "print JSON")
    .addHelpText(
      "after",
      examples(
        "doover check src/Arena.ts",
        "doover check src/Arena.ts --tape tapes/final.tape",
        "doover check src/rooms.ts#Arena --drive test/bots.ts",
      ),
    )
    .action((specifier: string, options: Options) =>
      runningGame(cli, () => run(cli, specifier, options)),
    );
}
