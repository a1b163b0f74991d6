import { limits } from "../../shared/limits.js";
import type { Steps } from "../../shared/steps.js";
import type { Fact } from "../../shared/tape/facts.js";
import { NotesBuilder, type Note } from "../../shared/tape/notes.js";
import { SegmentBuilder, type SegmentTimes } from "../../shared/timeline/builder.js";
import type { NumberLog } from "../../shared/timeline/number-log.js";
import { TIME_SLACK_MS, tickAtTime, timeOfTick } from "../../shared/timeline/timeline.js";
import type { World } from "../../shared/world/node.js";
import type { ChangeLog } from "../graph/comparer.js";
import type { Extent, Journal } from "../graph/journal.js";
import { sealWithChunks, type Chunk } from "../graph/settled-chunks.js";
import { RewindWindow, type WindowPart } from "./rewind-window.js";
import { SealQueue } from "./seal-queue.js";
import type { TapeOutput } from "./tape-output.js";
import { WindowBudget, type BudgetOptions } from "./window-budget.js";

/** With the time to seal and write, this keeps what a kill can lose under 5 s. */
const SEGMENT_MS = 4500;
const SEGMENT_SIZE = 4_000_000;
const CHECKSUM_TICKS = 60;
/** Without `restorePointMs`, ticks this far apart can still be committed once the window has been thinned. */
const KEPT_TICK_MS = 500;
/** A tiny world need not have a keyframe after every segment. */
const LIGHTEST_KEYFRAME = 8192;

export interface SegmenterOptions extends BudgetOptions {
  windowSeconds: number;
  onError(error: unknown): void;
}

/** Where a take begins whose past another journal recorded. */
export interface EarlierTicks {
  readonly take: number;
  readonly tick: number;
  readonly timeMs: number;
  /** What the window starts with: a keyframe and all that follows it, up to that tick or beyond. */
  readonly parts: readonly WindowPart[];
}

const sizeOf = ({ taped, redacted }: ChangeLog): number => taped.size + redacted.size;
const hasEditsToEncode = ({ taped, redacted }: ChangeLog): boolean =>
  taped.hasEditsToEncode || redacted.hasEditsToEncode;
const weightOf = ({ taped, redacted }: ChangeLog): number => taped.weight + redacted.weight;

/** Turns the journal's scans into ticks, and ticks into the parts of the window and the tape. */
export class Segmenter {
  readonly window = new RewindWindow();
  headTick = 0;
  headMs = 0;
  take = 1;
  /** Set while a position is shown, so that it cannot be evicted from under the match. */
  evictionBlocked = false;
  /** `windowSeconds` does not take this tick away, though `windowBytes` may. */
  keptFromTick = Infinity;
  private log: ChangeLog = { taped: new SegmentBuilder(), redacted: new SegmentBuilder() };
  /** The log of the segment before, to be used again once it has been sealed. */
  private spare: NumberLog | undefined;
  private deltasMs = [0];
  /** Those of the open segment, with `restorePointMs`. */
  private restorePoints: number[] | undefined;
  private lastRestorePoint = 0;
  private restorePointDueMs = 0;
  private checksums: SegmentTimes["checksums"] = [];
  private notes = new NotesBuilder();
  private readonly sealQueue: SealQueue;
  private readonly budget: WindowBudget;
  /** A part has been added since ticks were last evicted for their age. */
  private hasGrown = false;
  private deadline: NodeJS.Timeout | undefined;
  private keyframeWeight = 0;
  private weightSinceKeyframe = 0;

  /** The journal has just begun. What it read is tick 0, or else the first of a take that goes on from `earlier`. */
  constructor(
    readonly journal: Journal,
    readonly tape: TapeOutput | undefined,
    private readonly options: SegmenterOptions,
    earlier?: EarlierTicks,
  ) {
    this.sealQueue = new SealQueue(options.onError);
    this.budget = new WindowBudget(this.window, journal.trackers, options, (tick) =>
      this.restorePointAfter(tick),
    );
    this.restorePoints = journal.restorePointMs > 0 ? [] : undefined;
    if (earlier) this.goOnFrom(earlier);
    this.keepHead();
    this.addKeyframe();
    this.sealQueue.drain();
  }

  get windowBytes(): number {
    return this.budget.bytes;
  }

  /** It is always a restore point. */
  get oldestTick(): number {
    const byAge = this.tickAt(this.headMs - this.options.windowSeconds * 1000);
    return this.restorePointBefore(
      Math.max(this.window.oldestTick, Math.min(this.keptFromTick, byAge)),
    );
  }

  /** The last tick up to this one that can be committed: it was compared whole, and has all its objects. */
  restorePointBefore(tick: number): number {
    const { restorePoints, window } = this;
    if (!restorePoints) return this.journal.trackers.replaced.kept.before(tick);
    const open = restorePoints.findLast((point) => point <= tick);
    return open ?? window.restorePointBefore(Math.min(tick, window.timeline.last.toTick));
  }

  /** The first from this tick on, or else the last that there is. */
  restorePointAfter(tick: number): number {
    if (!this.restorePoints) return this.journal.trackers.replaced.kept.after(tick);
    const found =
      this.window.restorePointAfter(tick) ?? this.restorePoints.find((point) => point >= tick);
    return found ?? this.lastRestorePoint;
  }

  /** Has the next tick compared whole, and spared from thinning. */
  wantRestorePoint(): void {
    this.restorePointDueMs = 0;
  }

  /** How much a step of this length has to compare. */
  extentOfStep(deltaMs: number): Extent {
    if (!this.restorePoints || this.journal.needsWholeScan) return "whole";
    return this.isPointDue(deltaMs) ? "whole" : "partial";
  }

  /**
   * Records a tick, and says whether it did. Unless `always`, it does so only if the world changed or
   * the head is no restore point.
   */
  capture(deltaMs: number, always: boolean, extent: Extent): boolean {
    const { log, journal, restorePoints } = this;

    // A loop that never yields would otherwise pile up their copies.
    if (hasEditsToEncode(log)) this.sealQueue.drain();
    log.taped.tick = log.redacted.tick = this.deltasMs.length;
    try {
      journal.scan(log, this.headTick + 1, extent);
    } catch (error) {
      // Half a tick is in the log. The segment gets a place for it, beyond its extent.
      this.closeSegment(true);
      throw error;
    }
    if (!always && journal.idle && this.lastRestorePoint === this.headTick) {
      if (!restorePoints) this.keepHead();
      return false;
    }
    journal.logDrift();
    const ticks = this.deltasMs.push(deltaMs) - 1;
    this.headTick++;
    this.headMs += deltaMs;
    if (extent !== "partial") this.lastRestorePoint = this.headTick;
    if (extent !== "partial" && restorePoints) {
      restorePoints.push(this.headTick);
      journal.logRestorePoint(this.headTick);
    }
    if (restorePoints ? extent !== "partial" : !always || this.isPointDue(0)) this.keepHead();
    if (this.headTick % CHECKSUM_TICKS === 0) this.checksums.push([ticks, journal.checksum()]);
    const isFull =
      this.headMs - this.window.timeline.last.toMs >= SEGMENT_MS ||
      ticks === limits.segmentTicks - 1 ||
      sizeOf(log) > SEGMENT_SIZE ||
      weightOf(log) > Math.max(this.options.windowBytes / 8, this.keyframeWeight / 4);
    if (isFull) this.closeSegment();
    else this.keepDeadline();
    if (hasEditsToEncode(this.log)) {
      this.sealQueue.add(log.taped.encodeEdits());
      this.sealQueue.add(log.redacted.encodeEdits());
    }
    this.evict();
    return true;
  }

  /** Notes something on the way to the next tick. */
  note(kind: Note["kind"], name: string, data: unknown, tick = this.headTick + 1): void {
    if (!this.tape) return;
    this.notes.add({ kind, tick, name, data });
    if (this.notes.byteLength > SEGMENT_SIZE) this.closeNotes();
    else this.keepDeadline();
  }

  /** Puts a fact on the tape, behind the ticks that are still being sealed. */
  fact(fact: Fact): void {
    if (this.tape) this.sealQueue.add(this.writeFact(fact));
  }

  /** Sends what has been recorded on its way to the store, between ticks. */
  flushSoon(): void {
    this.closeSegment();
  }

  /** Seals everything now, so that any tick of the window can be read. */
  flush(): void {
    this.closeSegment();
    this.sealQueue.drain();
  }

  /** Seals everything, with a last checksum. */
  finish(): void {
    const ticks = this.deltasMs.length - 1;
    if (ticks > 0 && this.checksums.at(-1)?.[0] !== ticks)
      this.checksums.push([ticks, this.journal.checksum()]);
    this.flush();
  }

  /** Begins the next take from a tick that the live world has been restored to. */
  branch(world: World, tick: number): void {
    this.flush();
    this.window.evictBefore(this.oldestTick);
    this.headMs = this.timeAt(tick);
    this.headTick = this.lastRestorePoint = tick;
    this.take++;
    this.journal.rebase(world, tick);
    this.keepHead();
    this.addKeyframe();
    this.sealQueue.drain();
  }

  timeAt(tick: number): number {
    if (tick <= this.window.timeline.last.toTick) return this.window.timeAt(tick);
    return timeOfTick(this.openPart(), this.deltasMs, tick);
  }

  /** The last tick at or before a match time. */
  tickAt(timeMs: number): number {
    if (timeMs + TIME_SLACK_MS < this.window.timeline.last.toMs) return this.window.tickAt(timeMs);
    return tickAtTime(this.openPart(), this.deltasMs, timeMs + TIME_SLACK_MS);
  }

  private isPointDue(deltaMs: number): boolean {
    return this.headMs + deltaMs + TIME_SLACK_MS >= this.restorePointDueMs;
  }

  private keepHead(): void {
    const { trackers, restorePointMs } = this.journal;
    trackers.replaced.keep(this.headTick);
    this.restorePointDueMs = this.headMs + (restorePointMs || KEPT_TICK_MS);
  }

  private goOnFrom({ take, tick, timeMs, parts }: EarlierTicks): void {
    const { window } = this;
    this.take = take;
    this.headTick = this.lastRestorePoint = tick;
    this.headMs = timeMs;
    for (const part of parts) window.timeline.add(part);
    const first = parts.length > 0 ? window.restorePointAfter(parts[0].fromTick) : undefined;
    window.oldestTick = Math.min(first ?? tick, tick);
  }

  private openPart(): WindowPart {
    const { toTick: fromTick, toMs: fromMs } = this.window.timeline.last;
    const { take, headTick: toTick, headMs: toMs, deltasMs, restorePoints } = this;
    const empty = sizeOf(this.log) === 0;
    return {
      kind: "segment",
      take,
      fromTick,
      toTick,
      fromMs,
      toMs,
      empty,
      deltasMs,
      restorePoints,
      sealed: {},
    };
  }

  /** A room whose ticks are far apart must reach the store within seconds too. */
  private keepDeadline(): void {
    this.deadline ??= setTimeout(this.onDeadline, SEGMENT_MS + 100).unref();
  }

  private readonly onDeadline = (): void => this.closeSegment();

  private closeSegment(torn = false): void {
    clearTimeout(this.deadline);
    this.deadline = undefined;
    if (this.deltasMs.length === 1) return this.closeNotes();
    // At most one segment is ever waiting, which bounds memory in a loop that never yields.
    this.sealQueue.drain();
    this.closeNotes();
    const { log, checksums } = this;
    const part = this.openPart();
    const deltasMs = [...this.deltasMs.slice(1), ...(torn ? [0] : [])];
    this.log = {
      taped: new SegmentBuilder(log.taped.log.successor(this.spare), log.taped),
      redacted: new SegmentBuilder(undefined, log.redacted),
    };
    this.spare = log.taped.log;
    this.deltasMs = [0];
    this.checksums = [];
    this.restorePoints &&= [];
    this.window.timeline.add(part);
    this.hasGrown = true;
    this.sealQueue.add(this.seal(part, log, { deltasMs, checksums }));
    if (!part.empty) this.weightSinceKeyframe += weightOf(log);
    const keyframeIsDue =
      this.weightSinceKeyframe > Math.max(this.keyframeWeight, LIGHTEST_KEYFRAME) ||
      this.window.openBytes > this.options.windowBytes / 4 ||
      this.tape?.wantsKeyframe;
    if (keyframeIsDue && !torn) this.addKeyframe();
  }

  private closeNotes(): void {
    if (this.notes.byteLength === 0) return;
    this.sealQueue.add(this.sealNotes(this.notes, this.take));
    this.notes = new NotesBuilder();
  }

  private addKeyframe(): void {
    const log = { taped: new SegmentBuilder(), redacted: new SegmentBuilder() };
    const chunks = this.journal.writeKeyframe(log);
    this.keyframeWeight = chunks.reduce((sum, { weight }) => sum + weight, weightOf(log));
    this.weightSinceKeyframe = 0;
    const { take, headTick: tick, headMs: ms } = this;
    const extent = { take, fromTick: tick, toTick: tick, fromMs: ms, toMs: ms, empty: false };
    const restorePoints = this.restorePoints && (this.lastRestorePoint === tick ? [tick] : []);
    const part: WindowPart = {
      kind: "keyframe",
      ...extent,
      deltasMs: [0],
      restorePoints,
      sealed: {},
    };
    this.window.timeline.add(part);
    this.sealQueue.add(this.seal(part, log, { deltasMs: [], checksums: [] }, chunks));
  }

  private *seal(
    part: WindowPart,
    { taped, redacted }: ChangeLog,
    times: SegmentTimes,
    chunks: readonly Chunk[] = [],
  ): Steps<void> {
    const { bytes, places } = yield* sealWithChunks(taped, times, chunks);
    part.sealed.taped = bytes;
    if (places.size > 0) part.sealed.chunks = places;
    if (redacted.size > 0)
      part.sealed.redacted = (yield* redacted.seal({ ...times, checksums: [] })).bytes;
    this.tape?.add({ ...part, empty: taped.size + chunks.length === 0 }, bytes);
    this.window.recount();
  }

  private *sealNotes(notes: NotesBuilder, take: number): Steps<void> {
    const { fromTick, toTick } = notes;
    const body = yield* notes.seal();
    this.tape?.add(
      { kind: "notes", take, fromTick, toTick, fromMs: 0, toMs: 0, empty: false },
      body,
    );
  }

  private *writeFact(fact: Fact): Steps<void> {
    this.tape?.fact(fact);
    yield;
  }

  /** Only a new tick evicts, so a seek never loses the tick that it has just chosen. */
  private evict(): void {
    if (this.evictionBlocked) return;
    if (this.hasGrown || this.budget.isOver) this.budget.evictBefore(this.oldestTick);
    this.hasGrown = false;
    this.budget.enforce(this.headTick);
  }
}
