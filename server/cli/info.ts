import type { Command } from "commander";
import { formatTime } from "../../shared/time.js";
import { openTape, type Take, type TapeInfo } from "../tape.js";
import type { Cli } from "./cli.js";
import { toJson } from "./json.js";
import { examples, formatBytes, formatDate, formatRanges, table } from "./text.js";

type Row = (string | number)[];

function overview(info: TapeInfo): Row[] {
  const rows: [string, string | false | null][] = [
    ["Tape", info.id],
    ["Name", info.name],
    ["Recorded", formatDate(info.createdAt)],
    ["Room", [info.roomName, info.roomId].filter(Boolean).join(" ")],
    ["Players", info.players.join(", ")],
    ["Spectators", info.spectators?.join(", ") ?? null],
    ["Length", `${formatTime(info.durationMs)}, ticks ${info.firstTick} to ${info.headTick}`],
    ["Size", formatBytes(info.bytes)],
    ["Status", info.complete ? "complete" : "incomplete: still being written, or left by a crash"],
    ["Damage", info.damage && info.damage.message],
    ["Holds", info.kind === "inputs" && "every input, and the world only at snapshots"],
    ["Lost ticks", info.kind !== "inputs" && formatRanges(info.lost)],
    ["Copy", info.public && "public: only what a player may see"],
    [
      "Resumed from",
      info.continues ? `${info.continues.id}, at tick ${info.continues.tick}` : null,
    ],
    ["Parent", info.parent && `${info.parent.id}, at tick ${info.parent.tick}`],
    ["Metadata", info.metadata !== null && toJson(info.metadata)],
  ];
  return rows.filter(([, value]) => value) as Row[];
}

function takeRow({ take, fromTick, headTick, discarded }: Take): Row {
  const by = discarded?.by ? ` by ${discarded.by}` : "";
  const fate = discarded ? `rewound to tick ${discarded.toTick}${by}` : "kept";
  return [take, `ticks ${fromTick} to ${headTick}`, fate];
}

function errorRows({ take, errors }: Take, { takes }: TapeInfo): Row[] {
  const inTake = takes.length > 1 ? ` of take ${take}` : "";
  return errors.map(({ tick, name, message }) => [`tick ${tick}${inTake}`, `${name}: ${message}`]);
}

function auditRow(entry: TapeInfo["audit"][number]): Row {
  const { at, by, command, fromTick, toTick, refused, count } = entry;
  const ticks = fromTick === toTick ? `tick ${toTick}` : `tick ${fromTick} to ${toTick}`;
  const times = count !== undefined && count > 1 ? ` (${count} times)` : "";
  return [formatDate(at), by, command, ticks, refused ? `refused: ${refused}${times}` : ""];
}

function describe(info: TapeInfo): string[] {
  const sections: [string, Row[]][] = [
    ["Markers", info.markers.map((it) => [formatTime(it.timeMs), `tick ${it.tick}`, it.label])],
    ["Takes", info.takes.map(takeRow)],
    ["Errors", info.takes.flatMap((take) => errorRows(take, info))],
    ["Audit log", info.audit.map(auditRow)],
  ];
  return [
    ...table(overview(info)),
    ...sections.flatMap(([title, rows]) => (rows.length ? ["", title, ...table(rows, "  ")] : [])),
  ];
}

export function addInfo(program: Command, cli: Cli): void {
  program
    .command("info")
    .description("describe a tape, with its markers, takes and audit log")
    .argument("<file>", "a tape's path or URL")
    .option("--json", "print JSON")
    .addHelpText("after", examples("doover info tapes/final.tape"))
    .action(async (file: string, { json }: { json?: boolean }) => {
      const { info } = await openTape(file);
      if (json) return cli.json(info);
      for (const line of describe(info)) cli.print(line);
    });
}
