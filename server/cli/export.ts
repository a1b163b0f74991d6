import { extname } from "node:path";
import { Option, type Command } from "commander";
import { DoOverError } from "../../shared/errors.js";
import { decodeMessage, messagesIn } from "../../shared/playback/messages.js";
import { everyoneIn } from "../../shared/tape/info.js";
import { openTape, type Frame, type Tape, type TapeMessage, type TickRange } from "../tape.js";
import { wholeNumber } from "./arguments.js";
import type { Cli } from "./cli.js";
import { csvLines, messageLines } from "./export-csv.js";
import { POSITION, rangeOf, type RangeOptions } from "./export-range.js";
import { jsonPieces } from "./json.js";
import { writeNewFile } from "./new-file.js";
import { examples, formatBytes, formatRanges } from "./text.js";

const FORMATS = ["jsonl", "csv", "tape"] as const;
const BATCH_LENGTH = 64 * 1024;

type Format = (typeof FORMATS)[number];

interface ExportOptions extends RangeOptions {
  format?: Format;
  json?: boolean;
  out?: string;
  fields?: string[];
  step?: number;
  world?: boolean;
  public?: boolean;
  player?: string;
  messages?: boolean;
}

function formatOf({
  format,
  json,
  out = "",
  fields,
  step,
  world,
  messages,
}: ExportOptions): Format {
  const named = FORMATS.find((name) => extname(out).toLowerCase() === `.${name}`);
  const chosen = format ?? (json ? "jsonl" : (named ?? (fields ? "csv" : "jsonl")));
  const refuse = (message: string): never => {
    throw new DoOverError("bad_argument", message);
  };
  if (fields && chosen !== "csv") refuse(`--fields is for CSV, not ${chosen}. Add --format csv.`);
  if (chosen === "tape" && (step !== undefined || world)) {
    refuse("A tape holds every tick and the whole world. Leave out --step and --world.");
  }
  if (messages && chosen === "tape")
    refuse("A tape keeps its messages anyway. Leave out --messages.");
  return chosen;
}

const gather = (text: string, earlier: string[] = []): string[] => [...earlier, text];

async function* timedMessages(
  tape: Tape,
  range: TickRange,
): AsyncGenerator<TapeMessage & { timeMs: number }> {
  for await (const sent of messagesIn(tape.file, range)) {
    const { tick, ...rest } = decodeMessage(sent);
    yield { tick, timeMs: await tape.timeAt(tick, range), ...rest };
  }
}

/** Gives each frame the messages since the one before, if there were any. */
async function* withMessages(
  frames: AsyncIterable<Frame>,
  tape: Tape,
  range: TickRange,
): AsyncGenerator<Frame & { messages?: TapeMessage[] }> {
  const sent = messagesIn(tape.file, range);
  let next = await sent.next();
  for await (const frame of frames) {
    const messages: TapeMessage[] = [];
    for (; !next.done && next.value.tick <= frame.tick; next = await sent.next())
      messages.push(decodeMessage(next.value));
    yield messages.length > 0 ? { ...frame, messages } : frame;
  }
}

async function* jsonLines(values: AsyncIterable<object>): AsyncGenerator<string> {
  for await (const value of values) {
    yield* jsonPieces(value);
    yield "\n";
  }
}

async function* batched(pieces: AsyncIterable<string>): AsyncGenerator<Uint8Array> {
  let text = "";
  try {
    for await (const piece of pieces) {
      if ((text += piece).length < BATCH_LENGTH) continue;
      yield Buffer.from(text);
      text = "";
    }
  } catch (error) {
    // What was read before the damage is still worth having.
    yield Buffer.from(text);
    throw error;
  }
  yield Buffer.from(text);
}

async function contentsOf(
  tape: Tape,
  format: Format,
  options: ExportOptions,
): Promise<AsyncIterable<Uint8Array>> {
  const { player, step, world, fields = [] } = options;
  let range = await rangeOf(tape, options);
  const audience = player === undefined ? { public: options.public } : { player };
  if (player !== undefined && !everyoneIn(tape.info).includes(player)) {
    const players = everyoneIn(tape.info).slice(0, 12).join(", ") || "none";
    throw new DoOverError("no_path", `No player "${player}" joined. Players: ${players}.`);
  }
  if (format === "tape") return tape.copyChunks({ ...range, ...audience });
  if (options.public || player !== undefined) {
    tape = await openTape(await tape.copy({ ...range, ...audience }));
    range = {};
  }
  if (options.messages) {
    if (!tape.file.contents.header.messages)
      throw new DoOverError(
        "bad_argument",
        "This tape has no messages. Record with the option recordMessages.",
      );
    return batched((format === "csv" ? messageLines : jsonLines)(timedMessages(tape, range)));
  }
  const frames = (): AsyncIterable<Frame> => tape.frames({ ...range, step, world });
  return batched(
    format === "csv" ? csvLines(frames, fields) : jsonLines(withMessages(frames(), tape, range)),
  );
}

async function run(cli: Cli, file: string, options: ExportOptions): Promise<void> {
  const { out } = options;
  const format = formatOf(options);
  const printed = out === undefined || out === "-";
  if (format === "tape" && printed && cli.io.stdout.isTTY) {
    throw new DoOverError("bad_argument", "A tape is not text. Add --out clip.tape.");
  }
  const tape = await openTape(file);
  const chunks = await contentsOf(tape, format, options);
  let size = 0;
  const fill = async (write: (bytes: Uint8Array) => Promise<void>): Promise<void> => {
    for await (const chunk of chunks) {
      size += chunk.length;
      await write(chunk);
    }
  };
  if (printed) await fill((bytes) => cli.write(bytes));
  else {
    await writeNewFile(out, fill);
    cli.print(`Wrote ${out}, ${formatBytes(size)}.`);
  }
  const { lost, damage, headTick } = tape.info;
  if (lost.length > 0) cli.warn(`The tape has lost ticks ${formatRanges(lost)}.`);
  if (damage) cli.warn(`${damage.message} It was read up to tick ${headTick}.`);
}

export function addExport(program: Command, cli: Cli): void {
  const formats = new Option("--format <format>", "by default from --out, or else jsonl");
  program
    .command("export")
    .description("write a tape's states as JSON Lines or CSV, or cut a clip or a public copy")
    .argument("<file>", "a tape's path or URL")
    .addOption(formats.choices(FORMATS))
    .addOption(new Option("--json", "the same as --format jsonl").conflicts("format"))
    .option("--out <file>", "a new file to write, in place of printing")
    .option("--from <where>", POSITION)
    .option("--to <where>", "the same; it is included")
    .option("--fields <paths>", "CSV columns, such as score,ships.*.x", gather)
    .option("--step <n>", "every nth tick, and the last", wholeNumber)
    .addOption(
      new Option(
        "--messages",
        "a line for each message that the room sent, in place of states",
      ).conflicts(["fields", "step", "world"]),
    )
    .option("--world", "include the state that is not synced")
    .option("--take <n>", "read a discarded take", wholeNumber)
    .option("--public", "only what every client was sent")
    .option("--player <identity>", "only what this player was sent")
    .addHelpText(
      "after",
      examples(
        "doover export tapes/final.tape --format jsonl",
        'doover export tapes/final.tape --fields "ships.*.x,ships.*.y" --out ships.csv',
        "doover export tapes/final.tape --from 1:20 --to goal --public --out goal.tape",
      ),
    )
    .action((file: string, options: ExportOptions) => run(cli, file, options));
}
