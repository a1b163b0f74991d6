import type { Command } from "../../shared/protocol.js";
import { parseSeconds } from "../../shared/time.js";
import { findMarker, noSuchMarker } from "./markers.js";
import type { Reel } from "../history/history.js";
import { wait, type Task } from "../scheduling/task.js";

export type Seek = Extract<Command, { name: "back" | "step" | "to" | "seek" }>;

export function isSeek(command: Command): command is Seek {
  return ["back", "step", "to", "seek"].includes(command.name);
}

/** Where a seek lands, from the tick `from`. Past either end, it stops at that end (C1). */
export function* targetOf({ name, args: [amount] }: Seek, reel: Reel, from: number): Task<number> {
  if (typeof amount === "string") {
    const marker = findMarker(reel.markers, amount);
    if (marker) return reel.clamp(marker.tick);
    const seconds = parseSeconds(amount);
    if (seconds === undefined) throw noSuchMarker(reel.markers, amount);
    return reel.clamp(yield* wait(reel.tickAt(seconds * 1000)));
  }
  if (name === "seek") return reel.clamp(amount);
  if (name === "step") return reel.clamp(from + amount);
  const timeMs = name === "to" ? amount * 1000 : (yield* wait(reel.timeAt(from))) - amount * 1000;
  const tick = reel.clamp(yield* wait(reel.tickAt(timeMs)));
  return name === "back" ? Math.min(tick, from) : tick;
}
