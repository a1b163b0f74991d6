import type { Command } from "../../shared/protocol.js";
import { parseSeconds } from "../../shared/time.js";
import { findMarker, noSuchMarker } from "./markers.js";
import type { History } from "../history/history.js";
import { wait, type Task } from "../scheduling/task.js";

export type Seek = Extract<Command, { name: "back" | "step" | "to" | "seek" }>;

export function isSeek(command: Command): command is Seek {
  return ["back", "step", "to", "seek"].includes(command.name);
}

/** Where a seek lands, from the tick `from`. Past either end, it stops at that end (C1). */
export function* targetOf(
  { name, args: [amount] }: Seek,
  history: History,
  from: number,
): Task<number> {
  if (typeof amount === "string") {
    const marker = findMarker(history.markers, amount);
    if (marker) return history.clamp(marker.tick);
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
