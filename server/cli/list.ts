import { existsSync, statSync } from "node:fs";
import { InvalidArgumentError, type Command } from "commander";
import { DoOverError, messageOf } from "../../shared/errors.js";
import { checkQuery, type TapeQuery } from "../../shared/tape/query.js";
import { formatTime } from "../../shared/time.js";
import { FileTapeStore } from "../stores/file.js";
import { wholeNumber } from "./arguments.js";
import type { Cli } from "./cli.js";
import { examples, formatBytes, formatDate, table } from "./text.js";

export const skipped = (name: string, reason: string): string =>
  `${JSON.stringify(name)} is not listed. ${reason}`;

/** Parses an option that is a part of the query, so that a wrong one is a fault of usage. */
const partOfQuery =
  (key: keyof TapeQuery, parse: (text: string) => unknown = String) =>
  (text: string): unknown => {
    try {
      return checkQuery({ [key]: parse(text) })[key];
    } catch (error) {
      throw new InvalidArgumentError(messageOf(error));
    }
  };

type Options = Omit<TapeQuery, "roomName"> & { room?: string; json?: boolean };

export function addList(program: Command, cli: Cli): void {
  program
    .command("list")
    .description("list the tapes in a folder, newest first")
    .argument("[dir]", 'the folder (default: "tapes")')
    .option("--player <identity>", "only those in which this player played")
    .option("--room <name>", "only those of this kind of room")
    .option("--name <name>", "only those saved under this name")
    .option("--search <text>", "only those with this in their id, name, room or players")
    .option("--kept", "only those that are exempt from retention")
    .option("--after <date>", "only those begun then or later, in UTC", partOfQuery("after"))
    .option("--before <date|id>", "only those begun before then, or that follow this tape")
    .option("--limit <n>", "no more than this many", partOfQuery("limit", wholeNumber))
    .option("--json", "print JSON")
    .addHelpText(
      "after",
      examples("doover list tapes", "doover list tapes --player ann --limit 20"),
    )
    .action(async (given: string | undefined, { json, room, ...rest }: Options) => {
      const query = { ...rest, ...(room !== undefined && { roomName: room }) };
      const dir = given ?? "tapes";
      if (existsSync(dir) ? !statSync(dir).isDirectory() : given !== undefined) {
        const advice = "Give the folder that holds the tapes, or use doover info for one tape.";
        throw new DoOverError("no_tape", `There is no folder "${dir}". ${advice}`);
      }
      const onSkipped = (name: string, reason: string): void =>
        cli.warn(`doover: ${skipped(name, reason)}`);
      const tapes = await new FileTapeStore(dir, { onSkipped }).list(query);
      if (json) return cli.json(tapes);
      const narrowed = Object.keys(query).some((key) => key !== "limit");
      if (tapes.length === 0) return cli.print(`No tapes in "${dir}"${narrowed ? " match" : ""}.`);
      const rows = tapes.map((tape) => [
        tape.id,
        formatDate(tape.createdAt),
        formatTime(tape.durationMs),
        tape.headTick,
        formatBytes(tape.bytes),
        (tape.complete ? "complete" : "incomplete") + (tape.kept ? ", kept" : ""),
        tape.name ?? "",
      ]);
      const heading = ["ID", "RECORDED", "LENGTH", "TICKS", "SIZE", "STATUS", "NAME"];
      for (const line of table([heading, ...rows])) cli.print(line);
      if (tapes.length === query.limit)
        cli.print(`For the next page, add: --before ${JSON.stringify(tapes.at(-1)?.id)}`);
    });
}
