import { DoOverError } from "../errors.js";
import type { ByteSource } from "../platform.js";
import { readStreams } from "../timeline/blocks.js";
import type { Cursor, Moved } from "../timeline/cursor.js";
import { SEGMENT_STREAMS } from "../timeline/ops.js";
import { Segment, checkBulk, segmentCache } from "../timeline/segment.js";
import { TIME_SLACK_MS, Timeline, tickAtTime, timeOfTick } from "../timeline/timeline.js";
import { readContents, readFromIndex, scan, type TapeContents } from "./contents.js";
import { splitRecord, type Entry, type TapePart } from "./entries.js";
import { readNotes, type ReadNote } from "./notes.js";
import { CHECKSUM_BYTES, RECORD, damagedAt, locateError, openRecord } from "./records.js";

/** Records this close together are fetched in one read. */
const READ_GAP_BYTES = 256 * 1024;
const LONGEST_READ_BYTES = 16 * 1024 * 1024;

/** Where a take left the one before it. */
export interface Branch {
  take: number;
  tick: number;
  timeMs: number;
  /** False for a take that has a `take` fact and no keyframe. */
  hasKeyframe: boolean;
}

/**
 * A take begins at its first keyframe or, where that was lost, at the tick that its fact gives.
 * Without the fact, the discarded ticks before a later keyframe would pass for the take's own.
 */
function branchesOf({ entries, facts }: TapeContents): Branch[] {
  const branches = new Map<number, Branch>();
  let first: Branch | undefined;
  for (const { kind, take, fromTick: tick, fromMs: timeMs } of entries) {
    if (kind !== "keyframe" || branches.has(take)) continue;
    branches.set(take, { take, tick, timeMs, hasKeyframe: true });
    first ??= branches.get(take);
  }
  for (const fact of facts) {
    if (fact.kind !== "take" || !first || !(fact.take > first.take)) continue;
    const { take, tick, timeMs } = fact;
    const known = branches.get(take);
    const placed = Number.isSafeInteger(take) && Number.isSafeInteger(tick);
    // A take that holds no tick at all cannot be read, and is left out.
    if (placed && (known ? tick < known.tick : tick >= first.tick)) {
      branches.set(take, { take, tick, timeMs, hasKeyframe: known?.hasKeyframe === true });
    }
  }
  return [...branches.values()].sort((a, b) => a.take - b.take);
}

/** Drops what follows a branch, as a keyframe there would. For a take that has none, the first part stays. */
function cutAt(timeline: Timeline<TapePart>, { tick, timeMs, hasKeyframe }: Branch): void {
  const [first] = timeline.parts;
  if (!first) return;
  const keepsFirst = tick < first.fromTick && !hasKeyframe;
  const [fromTick, fromMs] = keepsFirst ? [first.fromTick, first.fromMs] : [tick, timeMs];
  timeline.add({ ...first, fromTick, fromMs });
  timeline.parts.pop();
}

/** An open tape: its timelines, and its records fetched by range and decoded on demand. */
export class TapeFile {
  /** One for each take, in order. The last is the take that survived. */
  branches: Branch[] = [];
  /** Those, and the takes from before the first keyframe that is left, which may still have notes. */
  private beginnings: Pick<Branch, "take" | "tick">[] = [];
  private readonly timelines = new Map<number, Timeline<TapePart>>();
  private readonly cache = segmentCache<number>();

  constructor(
    public source: ByteSource,
    readonly contents: TapeContents,
  ) {
    this.findBranches();
  }

  private findBranches(): void {
    this.branches = branchesOf(this.contents);
    const taken = this.contents.facts.filter((fact) => fact.kind === "take");
    this.beginnings = [
      ...taken.filter(({ take }) => take <= this.branches[0]?.take),
      ...this.branches,
    ];
  }

  static async open(source: ByteSource): Promise<TapeFile> {
    const file = new TapeFile(source, await readContents(source));
    if (file.branches.length > 0) return file;
    const message = `The tape is cut at byte ${source.size}, before its first tick.`;
    throw file.contents.damage ?? new DoOverError("damaged", message, { offset: source.size });
  }

  /**
   * Takes in what has been written since, given the same tape as it stands now. Timelines grow in
   * place, so cursors go on. Calls must not overlap.
   */
  async grow(source: ByteSource): Promise<void> {
    if (source.size <= this.source.size) return;
    const { contents } = this;
    const { entries, facts, damage, scannedTo } = await scan(
      source,
      contents.scannedTo ?? this.source.size,
    );
    const complete = (await readFromIndex(source)) !== undefined;
    this.source = source;
    Object.assign(contents, { complete, damage, scannedTo });
    contents.entries = contents.entries.concat(entries);
    contents.facts = contents.facts.concat(facts);
    this.findBranches();
    for (const [take, timeline] of this.timelines) this.fill(timeline, take);
  }

  get lastTake(): number {
    return this.branches[this.branches.length - 1].take;
  }

  /** The history of a take from the start, as it stood when that take ended. */
  timeline(take = this.lastTake): Timeline<TapePart> {
    const known = this.timelines.get(take);
    if (known) return known;
    if (!this.branches.some((branch) => branch.take === take)) {
      throw new DoOverError("no_tick", `There is no take ${take}. The last is ${this.lastTake}.`);
    }
    const timeline = new Timeline<TapePart>();
    this.fill(timeline, take);
    this.timelines.set(take, timeline);
    return timeline;
  }

  private fill(timeline: Timeline<TapePart>, take: number): void {
    timeline.parts.length = 0;
    let next = 0;
    for (const entry of this.contents.entries) {
      if (entry.kind === "notes" || entry.take > take) continue;
      while (this.branches[next]?.take <= entry.take) cutAt(timeline, this.branches[next++]);
      timeline.add(entry as TapePart);
    }
    while (this.branches[next]?.take <= take) cutAt(timeline, this.branches[next++]);
  }

  /** The last tick of take `of` that is still part of the history of `take`; -1 if none is. */
  survivesUntil(of: number, take = this.lastTake): number {
    if (of > take) return -1;
    let until = Infinity;
    for (const branch of this.beginnings) {
      if (branch.take > of && branch.take <= take) until = Math.min(until, branch.tick);
    }
    return until;
  }

  /** Whether a tick of take `of` is in the history of `take`: as it was played, or copied by a `redo`. */
  isInHistory(of: number, tick: number, take = this.lastTake): boolean {
    let holder = of;
    for (const fact of this.contents.facts) {
      if (fact.kind !== "take" || fact.redoes === undefined || fact.take > take) continue;
      if (tick > fact.tick && tick <= this.survivesUntil(holder, fact.redoes)) holder = fact.take;
    }
    return tick <= this.survivesUntil(holder, take);
  }

  /** The ticks in the surviving history at which a take begins. */
  commitTicks(): number[] {
    return this.branches
      .slice(1)
      .flatMap(({ take, tick }) => (tick <= this.survivesUntil(take) ? [tick] : []));
  }

  /** Fetches what `cursor` needs to reach a tick, and returns the move, to be made at once. */
  async prepare(cursor: Cursor<TapePart>, tick: number): Promise<() => Moved> {
    const parts = cursor.needs(tick);
    const segments = await this.load(parts);
    return () => this.move(cursor, tick, (part) => segments[parts.indexOf(part)]);
  }

  async seek(cursor: Cursor<TapePart>, tick: number): Promise<Moved> {
    return (await this.prepare(cursor, tick))();
  }

  /** Moves without waiting, or returns undefined when something would have to be fetched. */
  seekNow(cursor: Cursor<TapePart>, tick: number): Moved | undefined {
    if (!cursor.needs(tick).every((part) => this.cache.get(part.offset))) return undefined;
    return this.move(cursor, tick, (part) => this.cache.get(part.offset) as Segment);
  }

  async load(parts: readonly TapePart[]): Promise<Segment[]> {
    const segments = new Map(parts.map((part) => [part.offset, this.cache.get(part.offset)]));
    let bulk = [...segments.values()].reduce((sum, cached) => sum + (cached?.bulk ?? 0), 0);
    for await (const [entry, body] of this.bodies(
      parts.filter((part) => !segments.get(part.offset)),
    )) {
      try {
        const segment = new Segment(await readStreams(body, SEGMENT_STREAMS));
        checkBulk((bulk += segment.bulk));
        segments.set(entry.offset, this.cache.add(entry.offset, segment));
      } catch (error) {
        throw locateError(error, entry.offset);
      }
    }
    return parts.map((part) => segments.get(part.offset) as Segment);
  }

  async timeAt(tick: number, take?: number): Promise<number> {
    const timeline = this.timeline(take);
    const part = timeline.parts[timeline.locate(tick)];
    if (tick === part.toTick) return part.toMs;
    return timeOfTick(part, (await this.load([part]))[0].deltasMs, tick);
  }

  /** The last tick at or before a match time, or the first. */
  async tickAt(timeMs: number, take?: number): Promise<number> {
    const until = timeMs + TIME_SLACK_MS;
    const part = this.timeline(take).partAtTime(until);
    if (until >= part.toMs || part.kind === "keyframe") return part.toTick;
    return tickAtTime(part, (await this.load([part]))[0].deltasMs, until);
  }

  /** The notes of a take's history, in order, from one tick to another. */
  async *notes(fromTick = 0, toTick = Infinity, take = this.lastTake): AsyncGenerator<ReadNote> {
    const until = (entry: Entry): number => Math.min(toTick, this.survivesUntil(entry.take, take));
    const wanted = this.contents.entries.filter(
      (entry) =>
        entry.kind === "notes" && entry.toTick >= fromTick && entry.fromTick <= until(entry),
    );
    for await (const [entry, body] of this.bodies(wanted)) {
      const notes = await readNotes(body, entry.fromTick).catch((error: unknown) => {
        throw locateError(error, entry.offset);
      });
      const last = until(entry);
      yield* notes.filter((note) => note.tick >= fromTick && note.tick <= last);
    }
  }

  /** The checked streams of some records, which must be in the order of the file. */
  async *bodies(entries: readonly Entry[]): AsyncGenerator<[Entry, Uint8Array]> {
    for (let first = 0, next = 0; first < entries.length; first = next) {
      const start = entries[first].offset - CHECKSUM_BYTES;
      let end: number;
      do {
        end = entries[next].offset + entries[next].size;
      } while (
        ++next < entries.length &&
        entries[next].offset - end < READ_GAP_BYTES &&
        end - start < LONGEST_READ_BYTES
      );
      const bytes = await this.source.read(start, end - start);
      for (const entry of entries.slice(first, next)) {
        const at = entry.offset - start;
        const record = openRecord(
          bytes.subarray(at - CHECKSUM_BYTES, at + entry.size),
          entry.offset,
        );
        try {
          const [found, body] = splitRecord(record);
          if (record.type !== RECORD[entry.kind] || found.fromTick !== entry.fromTick) {
            throw damagedAt(entry.offset, "a record is not the one that the index names");
          }
          yield [entry, body];
        } catch (error) {
          throw locateError(error, entry.offset);
        }
      }
    }
  }

  private move(cursor: Cursor<TapePart>, tick: number, load: (part: TapePart) => Segment): Moved {
    const { timeline } = cursor;
    try {
      return cursor.seek(tick, load);
    } catch (error) {
      throw locateError(error, timeline.parts[timeline.locate(tick)].offset);
    }
  }
}
