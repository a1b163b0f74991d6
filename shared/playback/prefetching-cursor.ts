import { asDoOverError, type DoOverError } from "../errors.js";
import type { TapePart } from "../tape/entries.js";
import type { TapeFile } from "../tape/file.js";
import { plainState, plainWorld } from "../tape/layout.js";
import type { Note } from "../tape/notes.js";
import { Cursor } from "../timeline/cursor.js";
import { timeOfTick } from "../timeline/timeline.js";
import { keeper, notesIn } from "./notes.js";

/** What playing through one part needs. */
export interface Stretch {
  readonly part: TapePart;
  readonly deltasMs: readonly number[];
  /** By tick. Left out when nobody was listening. */
  readonly notes: Map<number, Note[]> | undefined;
  /** Why its notes cannot be read, until that has been reported. */
  fault?: DoOverError;
}

/** A player's place in one take, and what it has fetched just ahead of that. */
export class PrefetchingCursor {
  readonly cursor: Cursor<TapePart>;
  private readonly ready = new Map<TapePart, Stretch>();
  private readonly pending = new Map<TapePart, Promise<void>>();
  private plain: { tick: number; state?: unknown; world?: unknown } = { tick: -1 };

  constructor(
    readonly file: TapeFile,
    readonly take: number,
  ) {
    this.cursor = new Cursor(file.timeline(take));
  }

  get first(): TapePart {
    return this.cursor.timeline.parts[0];
  }

  get last(): TapePart {
    return this.cursor.timeline.last;
  }

  get state(): unknown {
    return (this.made().state ??= plainState(this.cursor.world, this.file.contents.header.kind));
  }

  get world(): unknown {
    return (this.made().world ??= plainWorld(this.cursor.world));
  }

  /** The first tick that the tape holds at or after `tick`, or else its last. */
  atOrAfter(tick: number): number {
    const { timeline } = this.cursor;
    if (timeline.clamp(tick) === tick) return tick;
    return timeline.parts.find((part) => part.fromTick >= tick)?.fromTick ?? this.last.toTick;
  }

  /** What is needed to play into a tick, if it is at hand. */
  stretchAt(tick: number, withNotes: boolean): Stretch | undefined {
    const stretch = this.ready.get(this.partAt(tick));
    return withNotes && !stretch?.notes ? undefined : stretch;
  }

  timeOf({ part, deltasMs }: Stretch, tick: number): number {
    return timeOfTick(part, deltasMs, tick);
  }

  /** Fetches the part that holds a tick. */
  fetch(tick: number, withNotes: boolean): Promise<void> {
    const part = this.partAt(tick);
    let pending = this.pending.get(part);
    if (!pending) {
      pending = this.read(part, withNotes).finally(() => this.pending.delete(part));
      this.pending.set(part, pending);
    }
    return pending;
  }

  /** Starts on the part after this one, so that play does not wait at the boundary. */
  readAhead({ part }: Stretch, withNotes: boolean): void {
    const next = this.atOrAfter(part.toTick + 1);
    // A failure comes up again, and is reported, when play gets there.
    if (!this.stretchAt(next, withNotes)) this.fetch(next, withNotes).catch(() => undefined);
  }

  /** Goes back to `tick` if bad data left the cursor nowhere. */
  async recover(tick: number): Promise<void> {
    if (this.cursor.tick === -1 && tick !== -1) await this.file.seek(this.cursor, tick);
  }

  /** The part that leads into a tick: a segment, rather than the keyframe taken at its end. */
  private partAt(tick: number): TapePart {
    const { timeline } = this.cursor;
    let index = timeline.locate(tick);
    while (
      timeline.parts[index].kind === "keyframe" &&
      timeline.parts[index - 1]?.toTick === tick
    ) {
      index--;
    }
    return timeline.parts[index];
  }

  private async read(part: TapePart, withNotes: boolean): Promise<void> {
    const [{ deltasMs }] = await this.file.load([part]);
    const stretch: Stretch = { part, deltasMs, notes: withNotes ? new Map() : undefined };
    const fromTick = Math.min(part.fromTick + 1, part.toTick);
    try {
      const range = { fromTick, toTick: part.toTick, take: this.take };
      const keep = keeper();
      for await (const note of withNotes ? notesIn(this.file, range) : []) {
        if (note.kind === "span") continue;
        keep(note);
        if (!stretch.notes?.get(note.tick)?.push(note)) stretch.notes?.set(note.tick, [note]);
      }
    } catch (error) {
      stretch.fault = asDoOverError(error, "store_failed", "Cannot read the tape's events");
    }
    this.ready.delete(part);
    this.ready.set(part, stretch);
    for (const old of this.ready.keys()) if (this.ready.size > 4) this.ready.delete(old);
  }

  private made(): PrefetchingCursor["plain"] {
    if (this.plain.tick !== this.cursor.tick) this.plain = { tick: this.cursor.tick };
    return this.plain;
  }
}
