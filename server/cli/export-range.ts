import type { Tape, TickRange } from "../tape.js";
import { DoOverError } from "../../shared/errors.js";
import { plainDigits } from "../../shared/time.js";
import { tickOf } from "./arguments.js";

export const POSITION = "a tick, a time such as 1:30 or 90s, or a marker";

/** A bare whole number is a tick. Anything else is a marker or a time. */
export function positionOf(tape: Tape, text: string, take?: number): Promise<number> {
  const digits = plainDigits(text);
  if (/^[+-]?\d+$/.test(digits)) return tape.tickOf(Number(digits), { take });
  return tickOf(tape, text, take);
}

export interface RangeOptions {
  from?: string;
  to?: string;
  take?: number;
}

export async function rangeOf(tape: Tape, { from, to, take }: RangeOptions): Promise<TickRange> {
  const { parts, last } = tape.file.timeline(take);
  const fromTick = from === undefined ? parts[0].fromTick : await positionOf(tape, from, take);
  const toTick = to === undefined ? last.toTick : await positionOf(tape, to, take);
  if (fromTick <= toTick) return { fromTick, toTick, take };
  const message = `--from is tick ${fromTick}, which is after --to, tick ${toTick}. Swap them.`;
  throw new DoOverError("bad_argument", message);
}
