import type { Marker } from "../../shared/protocol.js";
import type { Extent } from "../../shared/tape/entries.js";
import type { Fact } from "../../shared/tape/facts.js";
import { TapeFile } from "../../shared/tape/file.js";
import type { Note } from "../../shared/tape/notes.js";
import { Cursor } from "../../shared/timeline/cursor.js";
import { Timeline } from "../../shared/timeline/timeline.js";
import type { Resolver } from "../graph/restore.js";
import type { RememberedTrackers } from "../graph/tracker-table.js";
import type { Frame, History } from "../history/history.js";
import type { LiveHistory } from "../history/live-history.js";
import type { WindowPart } from "../history/rewind-window.js";
import type { TapeStore } from "../stores/store.js";

/** What a tape holds of a take, after a keyframe. */
export interface TakeRecords {
  parts: [Extent, Uint8Array][];
  notes: Note[];
  facts: Extract<Fact, { kind: "marker" | "error" }>[];
}

/** The line of history that a commit cut off, kept so that `redo` can go back to its head. */
export class DiscardedTake implements History {
  readonly tapeId: string | null;
  readonly take: number;
  readonly headTick: number;
  readonly headMs: number;
  /** Only the head can be shown. */
  readonly oldestTick: number;
  readonly oldestMs: number;
  readonly markers: Marker[];
  readonly resolver: Resolver;
  private readonly timeline = new Timeline<WindowPart>();
  private readonly cursor = new Cursor(this.timeline);
  private readonly trackers: RememberedTrackers;

  /** Make it just before `live` branches at `branchTick`. */
  constructor(
    private readonly live: LiveHistory,
    private readonly branchTick: number,
  ) {
    const { journal, segmenter } = live;
    segmenter.flush();
    this.tapeId = live.tapeId;
    this.take = live.take;
    this.oldestTick = this.headTick = live.headTick;
    this.oldestMs = this.headMs = live.headMs;
    this.markers = live.markers;
    for (const part of segmenter.window.timeline.parts) this.timeline.parts.push(part);
    this.trackers = journal.trackers.remember(branchTick);
    this.resolver = {
      bindingOf: this.trackers.withId,
      isShared: (object) => journal.isShared(object),
      checkFree: (binding) => journal.checkFree(binding),
    };
  }

  tickAt(): number {
    return this.headTick;
  }

  timeAt(): number {
    return this.headMs;
  }

  clamp(): number {
    return this.headTick;
  }

  frameAt(tick: number): Frame {
    const { cursor } = this;
    const moved = cursor.seek(tick, this.live.segmenter.window.load);
    return { tick, timeMs: cursor.timeMs, world: cursor.world, moved };
  }

  /**
   * On a tape, a take cuts off whatever came after its start. So the next one begins with a copy of
   * what was cut off, from the keyframe before the branch. Only the tape has all of that.
   */
  async readRecords(store: TapeStore): Promise<TakeRecords | undefined> {
    const { live, take } = this;
    if (!live.tape) return undefined;
    live.segmenter.flush();
    await live.tape.flushed();
    const file = await TapeFile.open(await store.open(live.tape.id));
    const timeline = file.timeline(take);
    const first = timeline.keyframeBefore(timeline.locate(timeline.clamp(this.branchTick)));
    const { fromTick } = timeline.parts[first];
    const records: TakeRecords = { parts: [], notes: [], facts: [] };
    for await (const part of file.bodies(timeline.parts.slice(first))) records.parts.push(part);
    for await (const note of file.notes(fromTick + 1, Infinity, take)) records.notes.push(note);
    for (const fact of file.contents.facts) {
      if (fact.kind !== "marker" && fact.kind !== "error") continue;
      if (fact.tick > fromTick && fact.tick <= file.survivesUntil(fact.take, take))
        records.facts.push(fact);
    }
    return records;
  }

  /** Begins the next take at this one's head, which the live world has been restored to. */
  rejoin(records: TakeRecords | undefined, by: string): void {
    const { live } = this;
    const { segmenter, tape } = live;
    const tick = records?.parts[0][0].fromTick ?? this.branchTick;
    let { take } = live;
    let redoes: number | undefined;
    segmenter.flush();
    // Each take in the copy gets a new one, since a reader trusts a keyframe within a take to change nothing.
    for (const [extent, body] of records?.parts ?? []) {
      if (extent.take !== redoes) {
        redoes = extent.take;
        const start = { take: ++take, tick: extent.fromTick, timeMs: extent.fromMs };
        tape?.fact({ kind: "take", ...start, by, at: Date.now(), redoes });
      }
      tape?.add({ ...extent, take }, body);
    }
    // The head's keyframe joins the last of them.
    if (records) segmenter.take = take - 1;
    const markers = [
      ...live.markers.filter((marker) => marker.tick <= tick),
      ...this.markers.filter((marker) => marker.tick > tick),
    ];
    this.trackers.readmit();
    live.rejoin(this.timeline.parts, markers, this.frameAt(this.headTick).world);
    for (const fact of records?.facts ?? []) segmenter.fact({ ...fact, take });
    for (const { kind, name, data, tick } of records?.notes ?? [])
      segmenter.note(kind, name, data, tick);
    segmenter.flush();
  }
}
