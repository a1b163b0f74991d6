import { DoOverError } from "../errors.js";

/** A keyframe holds the world at one tick. A segment holds the ticks after `fromTick`, to `toTick`. */
export interface Part {
  readonly kind: "keyframe" | "segment";
  readonly take: number;
  readonly fromTick: number;
  readonly toTick: number;
  readonly fromMs: number;
  readonly toMs: number;
  /** Only time passes in it. */
  readonly empty: boolean;
}

const firstTick = (part: Part): number => part.fromTick + (part.kind === "segment" ? 1 : 0);

/** The last index at which `holds` is true, in a list where it is true and then false; or -1. */
export function lastWhere<T>(list: readonly T[], holds: (item: T) => boolean): number {
  let low = 0;
  for (let high = list.length; low < high;) {
    const middle = (low + high) >>> 1;
    if (holds(list[middle])) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}

export function continues(part: Part, previous: Part | undefined): boolean {
  return previous?.take === part.take && previous.toTick === part.fromTick;
}

/** The parts that make up one line of history, in order. A later take cuts off the earlier one. */
export class Timeline<P extends Part> {
  readonly parts: P[] = [];

  get last(): P {
    return this.parts[this.parts.length - 1];
  }

  /** Appends a part, and returns false for a segment whose start was lost. */
  add(part: P): boolean {
    if (part.kind === "keyframe") this.cutAt(part.fromTick, part.fromMs);
    else if (!continues(part, this.last)) return false;
    this.parts.push(part);
    return true;
  }

  /** The index of the part that holds a tick. */
  locate(tick: number): number {
    const index = this.indexAtOrBefore(tick);
    if (index >= 0 && tick <= this.parts[index].toTick && Number.isInteger(tick)) return index;
    const held = this.stretches().map(([from, to]) => `${from} to ${to}`);
    throw new DoOverError("no_tick", `There is no tick ${tick}. Ticks: ${held.join(", ")}.`);
  }

  /** The tick itself if it is held, or else the closest earlier one, or else the first. */
  clamp(tick: number): number {
    const part = this.parts[this.indexAtOrBefore(tick)];
    return part ? Math.min(Math.floor(tick), part.toTick) : this.parts[0].fromTick;
  }

  /** The part that holds the last tick at or before a match time. */
  partAtTime(timeMs: number): P {
    return this.parts[
      Math.max(
        0,
        lastWhere(this.parts, (part) => part.fromMs <= timeMs),
      )
    ];
  }

  /** The index of the keyframe from which the part at `index` is reached. */
  keyframeBefore(index: number): number {
    while (this.parts[index].kind !== "keyframe") index--;
    return index;
  }

  /** The ranges of ticks that are held. There is one, unless some were lost. */
  stretches(): [from: number, to: number][] {
    const ranges: [number, number][] = [];
    for (const part of this.parts) {
      const open = ranges[ranges.length - 1];
      if (open && firstTick(part) <= open[1] + 1) open[1] = part.toTick;
      else ranges.push([part.fromTick, part.toTick]);
    }
    return ranges;
  }

  private indexAtOrBefore(tick: number): number {
    return lastWhere(this.parts, (part) => firstTick(part) <= tick);
  }

  private cutAt(toTick: number, toMs: number): void {
    this.parts.length = this.indexAtOrBefore(toTick) + 1;
    if (this.last?.toTick > toTick)
      this.parts[this.parts.length - 1] = { ...this.last, toTick, toMs };
  }
}

/** The match time of a tick that `part` holds. The sum runs in the order it did when recording. */
export function timeOfTick(part: Part, deltasMs: readonly number[], tick: number): number {
  let timeMs = part.fromMs;
  for (let i = 1; i <= tick - part.fromTick; i++) timeMs += deltasMs[i];
  return timeMs;
}

/** Sums of fractional tick lengths are a little off, so 1 s at 60 Hz would otherwise miss tick 60. */
export const TIME_SLACK_MS = 1e-3;

/** The last tick of `part` at or before a match time, or its first. */
export function tickAtTime(part: Part, deltasMs: readonly number[], timeMs: number): number {
  let tick = part.fromTick;
  for (let at = part.fromMs; tick < part.toTick; tick++) {
    if ((at += deltasMs[tick - part.fromTick + 1]) > timeMs) break;
  }
  return tick;
}
