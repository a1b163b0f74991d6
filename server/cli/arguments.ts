import { InvalidArgumentError } from "commander";
import { DoOverError } from "../../shared/errors.js";
import { markerNamed } from "../../shared/playback/range.js";
import { foldLabel } from "../../shared/suggest.js";
import { markersOf } from "../../shared/tape/info.js";
import type { Tape } from "../../shared/playback/tape.js";
import { formatTime, parseSeconds, plainDigits } from "../../shared/time.js";

/** Parses an option such as a tick or a take. */
export function wholeNumber(text: string): number {
  const digits = plainDigits(text);
  if (/^\+?\d{1,15}$/.test(digits)) return Number(digits);
  throw new InvalidArgumentError("Give a whole number, 0 or more.");
}

/** Parses a port. 0 means any free one. */
export function portNumber(text: string): number {
  if (/^\d{1,5}$/.test(text.trim()) && Number(text) <= 65_535) return Number(text);
  throw new InvalidArgumentError("Give a port from 0 to 65535.");
}

/** The tick of the latest marker with this label, or else of this match time. */
export async function tickOf(tape: Tape, text: string, take?: number): Promise<number> {
  const markers = markersOf(tape.file, take);
  const seconds = parseSeconds(text);
  if (seconds === undefined || markers.some(({ label }) => foldLabel(label) === foldLabel(text))) {
    return markerNamed(markers, text).tick;
  }
  const { parts, last } = tape.file.timeline(take);
  const timeMs = seconds * 1000;
  // Times are shown to the tenth of a second, and one that was shown must be accepted.
  if (timeMs < 0 || timeMs <= parts[0].fromMs - 100 || timeMs >= last.toMs + 100) {
    const held = `${formatTime(parts[0].fromMs)} to ${formatTime(last.toMs)}`;
    throw new DoOverError("no_tick", `There is no time ${formatTime(timeMs)}. Times: ${held}.`);
  }
  return tape.file.tickAt(timeMs, take);
}
