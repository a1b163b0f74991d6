import type { TapeFile } from "../tape/file.js";
import type { Note } from "../tape/notes.js";
import { Breather } from "./breather.js";
import { boundsOf, type TickRange } from "./range.js";

/** An event that the game recorded, or an input that reached it, on the way to `tick`. */
export interface TapeEvent {
  tick: number;
  name: string;
  data: unknown;
}

/** The notes of a range. Those that led up to a tick that never ran are shown at the head. */
export async function* notesIn(file: TapeFile, range: TickRange): AsyncGenerator<Note> {
  const timeline = file.timeline(range.take);
  const [from, to] = boundsOf(timeline, range);
  if (from > to) return;
  const breather = new Breather();
  for await (const note of file.notes(
    from,
    to === timeline.last.toTick ? to + 1 : to,
    range.take,
  )) {
    yield note.tick > to ? { ...note, tick: to } : note;
    if (breather.due) await breather.rest();
  }
}

export const eventOf = ({ tick, name, data }: Note): TapeEvent => ({ tick, name, data });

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
  for await (const note of notesIn(file, query)) {
    if (found.length >= limit) break;
    if (note.kind === kind && (name === undefined || note.name === name)) found.push(eventOf(note));
  }
  return found;
}
