import { DoOverError } from "../errors.js";
import { limits } from "../limits.js";
import type { TapeFile } from "../tape/file.js";
import type { Note, ReadNote } from "../tape/notes.js";
import { TimeSlicer } from "../time-slicer.js";
import { boundsOf, type TickRange } from "./range.js";

/** An event that the game recorded, or an input that reached it, on the way to `tick`. */
export interface TapeEvent {
  tick: number;
  name: string;
  data: unknown;
}

/** The notes of a range. Those that led up to a tick that never ran are shown at the head, as `isLate`. */
export async function* notesIn(
  file: TapeFile,
  range: TickRange,
): AsyncGenerator<ReadNote & { isLate?: boolean }> {
  const timeline = file.timeline(range.take);
  const [from, to] = boundsOf(timeline, range);
  if (from > to) return;
  const slicer = new TimeSlicer();
  for await (const note of file.notes(
    from,
    to === timeline.last.toTick ? to + 1 : to,
    range.take,
  )) {
    yield note.tick > to ? { ...note, tick: to, isLate: true } : note;
    if (slicer.due) await slicer.rest();
  }
}

export const eventOf = ({ tick, name, data }: Note): TapeEvent => ({ tick, name, data });

/** Adds up the memory of notes that are all held at once, and throws when it is too much. */
export function memoryMeter(): (bytes: number, kind: Note["kind"], tick: number) => void {
  let total = 0;
  return (bytes, kind, tick) => {
    if ((total += bytes) <= limits.readingBytes) return;
    const message = `The ${kind}s up to tick ${tick} are too many to hold at once. Give a range of ticks, a name or a limit.`;
    throw new DoOverError("limit", message);
  };
}

/** As `eventOf`, for events that are all held at once. It throws when they would take too much memory. */
export function keeper(): (note: ReadNote) => TapeEvent {
  const spend = memoryMeter();
  return (note) => (spend(note.memoryBytes, note.kind, note.tick), eventOf(note));
}

export interface EventQuery extends TickRange {
  /** Only those of this name. */
  name?: string;
  /** Stop after this many. */
  limit?: number;
}

export async function listNotes(
  file: TapeFile,
  kind: Note["kind"],
  query: EventQuery,
): Promise<TapeEvent[]> {
  const { name, limit = Infinity } = query;
  const found: TapeEvent[] = [];
  const keep = keeper();
  for await (const note of notesIn(file, query)) {
    if (found.length >= limit) break;
    if (note.kind !== kind || (name !== undefined && note.name !== name)) continue;
    found.push(keep(note));
  }
  return found;
}
