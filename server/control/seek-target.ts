import { parseCommand } from "../../shared/commands.js";
import type { Command, CommandName, Marker } from "../../shared/protocol.js";
import { foldLabel } from "../../shared/suggest.js";
import { parseSeconds } from "../../shared/time.js";
import type { History } from "../history/history.js";
import { wait, type Task } from "../scheduling/task.js";
import { findMarker, noSuchMarker } from "./markers.js";
import type { Moves } from "./moves.js";

export const SEEKS = ["back", "step", "to", "seek", "undo"] as const satisfies CommandName[];

export type Seek = Extract<Command, { name: (typeof SEEKS)[number] }>;

export function isSeek(command: Command): command is Seek {
  return (SEEKS as readonly CommandName[]).includes(command.name);
}

/** The last tick up to this one that can be committed. */
export function* restorePointOf(history: History, tick: number): Task<number> {
  return yield* wait(history.restorePointBefore?.(tick) ?? tick);
}

/** Where a seek lands, from the tick `from`: on a restore point. A step forward is never less than one. */
export function* targetOf(seek: Seek, history: History, from: number, moves: Moves): Task<number> {
  const wanted = yield* wantedBy(seek, history, from, moves);
  const tick = yield* restorePointOf(history, wanted);
  if (seek.name !== "step" || wanted <= from || tick > from) return tick;
  return yield* wait(history.restorePointAfter?.(wanted) ?? wanted);
}

/** Past either end, a seek stops at that end (C1). */
function* wantedBy(seek: Seek, history: History, from: number, moves: Moves): Task<number> {
  if (seek.name === "undo") return history.clamp(moves.before(from, seek.args[0] ?? 1));
  const { name } = seek;
  const [amount] = seek.args;
  if (typeof amount === "string") {
    const marker = findMarker(history.markers, amount);
    if (marker) return history.clamp(marker.tick);
    if (foldLabel(amount) === "start") return history.oldestTick;
    if (foldLabel(amount) === "end") return history.headTick;
    const seconds = parseSeconds(amount);
    if (seconds === undefined) throw noSuchMarker(history.markers, amount);
    return history.clamp(yield* wait(history.tickAt(seconds * 1000)));
  }
  if (name === "seek") return history.clamp(amount);
  if (name === "step") return history.clamp(from + amount);
  const timeMs =
    name === "to" ? amount * 1000 : (yield* wait(history.timeAt(from))) - amount * 1000;
  const tick = history.clamp(yield* wait(history.tickAt(timeMs)));
  return name === "back" ? Math.min(tick, from) : tick;
}

/** The seek from the head that a proposal stands for. A marker's label wins over `undo`. */
export function proposedSeek(place: string | number, markers: readonly Marker[]): Seek {
  if (typeof place === "number") return { name: "back", args: [place] };
  const isUndo = /^undo(?!\p{L})/u.test(foldLabel(place)) && !findMarker(markers, place);
  return isUndo ? (parseCommand(place) as Seek) : { name: "to", args: [place] };
}

/** For a `to` that names both a marker and a time or an end: which it took, and how to get the other. */
export function noteOn({ name, args: [place] }: Seek, history: History): string | undefined {
  if (name !== "to" || place === undefined) return undefined;
  if (typeof place === "number") {
    const other = history.markers.findLast(({ label }) => parseSeconds(label) === place)?.label;
    return (
      other &&
      `This is ${place} s into the match. For the marker "${other}", use \`to "${other}"\`.`
    );
  }
  const label = findMarker(history.markers, place)?.label;
  if (label === undefined) return undefined;
  const [word, seconds] = [foldLabel(label), parseSeconds(label)];
  const took = `This is the marker "${label}".`;
  if (seconds !== undefined)
    return `${took} For ${seconds} s into the match, use \`to ${seconds}\`.`;
  if (word !== "start" && word !== "end") return undefined;
  return `${took} For the ${word} itself, use \`seek ${word === "end" ? history.headTick : history.oldestTick}\`.`;
}
