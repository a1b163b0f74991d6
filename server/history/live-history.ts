import { DoOverError, asDoOverError } from "../../shared/errors.js";
import { limits } from "../../shared/limits.js";
import { noteOf, type SentMessage } from "../../shared/playback/messages.js";
import type { Marker } from "../../shared/protocol.js";
import type { Fact, TapeHeader } from "../../shared/tape/facts.js";
import type { Note } from "../../shared/tape/notes.js";
import type { World } from "../../shared/world/node.js";
import { skippedIn } from "../graph/diagnostics.js";
import type { Journal } from "../graph/journal.js";
import { newTapeId } from "../stores/tape-id.js";
import { newSeed } from "../time/random.js";
import { CaptureMeter } from "./capture-meter.js";
import type { HistoryContext } from "./context.js";
import type { Continuation } from "./continuation.js";
import type { Frame, History } from "./history.js";
import { MessageWindow } from "./message-window.js";
import { RewindLimit } from "./rewind-limit.js";
import type { WindowPart } from "./rewind-window.js";
import { Segmenter } from "./segmenter.js";
import { TapeOutput } from "./tape-output.js";
import { TapeRebuild } from "./tape-rebuild.js";
import type { WindowCut } from "./window-budget.js";
import { WindowCursor } from "./window-cursor.js";

export interface LiveHistoryOptions {
  /** False when the world is journaled only so that it can be put back after a review. */
  taped: boolean;
  parent?: TapeHeader["parent"];
  /** Set if the live world has been made to equal a tick of this match that another journal recorded. */
  from?: Continuation;
  onDurable(): void;
}

function takeFact(
  take: number,
  { tick, timeMs }: { tick: number; timeMs: number },
  by: string,
  seed?: number,
): Fact {
  return {
    kind: "take",
    take,
    tick,
    timeMs,
    by,
    at: Date.now(),
    ...(seed !== undefined && { seed }),
  };
}

/** One recording, from `arm` to `stop`: its ticks, its markers and its tape. */
export class LiveHistory implements History {
  readonly journal: Journal;
  readonly segmenter: Segmenter;
  readonly tape: TapeOutput | undefined;
  readonly meter: CaptureMeter;
  readonly wire: TapeHeader["wire"];
  /** Only with `recordMessages`. */
  readonly messages: MessageWindow | undefined;
  /** The latest position that no commit may go back past. */
  barrier: Marker | undefined;
  name: string | null = null;
  /** Somebody asked for the tape, so it is kept whatever else happens. */
  wanted = false;
  /** It was saved while it ran, by a command or after a crash. */
  wasSaved = false;
  private readonly rewindLimit: RewindLimit;
  /** The ticks before `tick` are another journal's, and are shown by rebuilding them. */
  private readonly inherited: Pick<Continuation, "tick" | "start" | "firstFreeId"> | undefined;
  private rebuild: TapeRebuild | undefined;
  private wasRebuilt = false;
  /** Its tape has what a replay needs. */
  private readonly keepsInputs: boolean;
  private allMarkers: Marker[] = [];
  private readonly players = new Set<string>();
  private readonly spans = new Map<string, number>();
  private cursor: WindowCursor | undefined;

  constructor(
    private readonly context: HistoryContext,
    { taped, parent, from, onDurable }: LiveHistoryOptions,
  ) {
    const { settings, reporter, runtime, clock } = context;
    const described = runtime.describe();
    this.wire = described.wire;
    this.keepsInputs = described.setup !== undefined;
    const onError = (error: unknown): void => reporter.fault(error);
    this.rewindLimit = from?.rewindLimit ?? new RewindLimit();
    if (from) Object.assign(clock, { tickMs: from.timeMs, pendingMs: 0 });
    else clock.restart();
    const seed = from?.reseeds ? this.reseed() : undefined;
    this.journal = context.beginJournal(from);
    try {
      const createdAt = Date.now();
      const header = {
        id: newTapeId(createdAt),
        createdAt,
        ...described,
        metadata: settings.metadata,
        ...(this.journal.restorePointMs > 0 && { restorePointMs: this.journal.restorePointMs }),
        parent,
      };
      const listener = { onError, onDurable };
      if (from) this.tape = from.tape && Object.assign(from.tape, { listener });
      else if (taped) this.tape = new TapeOutput(context.store, header, listener);
      if (from) this.tape?.fact(takeFact(from.take, from, from.by, seed));
      this.segmenter = new Segmenter(
        this.journal,
        this.tape,
        {
          ...settings,
          onError,
          onThinned: (path) => this.tellOfThinning(path),
          onCut: (cut) => this.warnOfCut(cut),
        },
        from,
      );
    } catch (error) {
      this.journal.close();
      throw error;
    }
    this.meter = new CaptureMeter(reporter, this.journal);
    if (described.messages && taped)
      this.messages = new MessageWindow(
        settings.windowBytes,
        () => this.segmenter.oldestTick,
        reporter,
      );
    if (from) {
      const { tick, start, firstFreeId } = from;
      this.inherited = { tick, start, firstFreeId };
      Object.assign(this, {
        barrier: from.barrier,
        name: from.name,
        allMarkers: [...from.markers],
      });
      for (const identity of from.players) this.players.add(identity);
      for (const message of from.messages) this.messages?.add(message);
      this.noteSeed(seed);
    }
    for (const identity of runtime.players?.() ?? []) this.addPlayer(identity);
    const skipped = skippedIn(this.journal);
    if (skipped.length > 0) reporter.log("info", { skipped }, "Held by reference, and not rewound");
  }

  get tapeId(): string | null {
    return this.tape?.id ?? null;
  }

  get take(): number {
    return this.segmenter.take;
  }

  get headTick(): number {
    return this.segmenter.headTick;
  }

  get headMs(): number {
    return this.segmenter.headMs;
  }

  get oldestTick(): number {
    return this.rewindLimit.oldestTick(this.segmenter, this.context.settings.maxRewindSeconds);
  }

  get oldestMs(): number {
    return this.timeAt(this.oldestTick);
  }

  get markers(): Marker[] {
    const { oldestTick } = this;
    if (this.allMarkers[0]?.tick < oldestTick) {
      this.allMarkers = this.allMarkers.filter((marker) => marker.tick >= oldestTick);
    }
    return this.allMarkers;
  }

  get resolver(): Journal {
    return this.journal;
  }

  get hadPlayers(): boolean {
    return this.players.size > 0;
  }

  tickAt(timeMs: number): number {
    return this.clamp(this.segmenter.tickAt(timeMs));
  }

  timeAt(tick: number): number {
    return this.segmenter.timeAt(tick);
  }

  clamp(tick: number): number {
    return Math.max(this.oldestTick, Math.min(tick, this.headTick));
  }

  restorePointBefore(tick: number): number {
    return this.segmenter.restorePointBefore(tick);
  }

  restorePointAfter(tick: number): number {
    return this.segmenter.restorePointAfter(tick);
  }

  frameAt(tick: number): Frame {
    const { window } = this.segmenter;
    this.segmenter.flush();
    this.segmenter.evictionBlocked = true;
    const cursor = (this.cursor ??= new WindowCursor(window, this.journal.trackers));
    let moved = cursor.seek(tick);
    const replaced = this.journal.trackers.replaced.show(tick, this.restorePointBefore(tick));
    if (moved !== "all") for (const id of replaced) moved.add(id);
    const { world, timeMs } = cursor;
    const rebuild = this.rebuildFor(tick, world);
    if (this.wasRebuilt !== (rebuild !== undefined)) moved = "all";
    this.wasRebuilt = rebuild !== undefined;
    return { tick, timeMs, world, moved, rebuild };
  }

  /** What the next take goes on from, if a commit is to an inherited tick. This history ends there. */
  leaveAt({ tick, timeMs, world }: Frame, by: string): Continuation {
    const { segmenter, barrier, name, players, rewindLimit, tape } = this;
    const { start, firstFreeId } = this.inherited as Continuation;
    const markers = this.markers.filter((marker) => marker.tick <= tick);
    const parts = segmenter.window.timeline.parts.filter((part) => part.fromTick <= tick);
    const messages = this.messagesIn(0, tick);
    const reseeds = this.context.settings.random === "reseed";
    this.closeFrames();
    this.journal.close();
    const match = { start, firstFreeId, barrier, name, players, rewindLimit, tape };
    return {
      ...match,
      take: this.take + 1,
      tick,
      timeMs,
      world,
      parts,
      markers,
      messages,
      by,
      reseeds,
    };
  }

  messagesIn(fromTick: number, toTick: number): SentMessage[] {
    return [...(this.messages?.between(fromTick, toTick, this.headTick) ?? [])];
  }

  /** Keeps what the room has sent on the way to the next tick. It throws for what no tape can hold. */
  noteMessage(sent: Omit<SentMessage, "tick">): void {
    const message = { ...sent, tick: this.headTick + 1 };
    const { kind, name, data } = noteOf(message);
    this.segmenter.note(kind, name, data);
    this.messages?.add(message);
  }

  /** Frees what scrubbing decoded. */
  closeFrames(): void {
    this.cursor = this.rebuild = undefined;
    this.wasRebuilt = false;
    this.journal.trackers.replaced.show(Infinity);
    this.segmenter.evictionBlocked = false;
    this.segmenter.window.dropDecoded();
  }

  /** Records the time that has passed as one tick: `always`, or only if the world changed. */
  capture(always: boolean, thorough = false): void {
    const { context, segmenter } = this;
    const deltaMs = context.clock.pendingMs;
    context.runtime.beforeTick?.();
    if (this.spans.size > 0) this.noteSpans();
    const extent = thorough ? "thorough" : always ? segmenter.extentOfStep(deltaMs) : "whole";
    const timed = this.meter.wantsSample();
    const began = timed ? performance.now() : 0;
    try {
      context.beforeCapture(this.journal, extent !== "partial");
      if (!segmenter.capture(deltaMs, always, extent)) return;
    } catch (error) {
      throw asDoOverError(error, "capture_failed", "The world could not be read");
    }
    context.clock.commitTick();
    // Steps are the rule, so that an idle one costs the tape nothing.
    if (!always && this.keepsInputs) segmenter.note("input", "tick", {}, segmenter.headTick);
    if (timed) this.meter.add(performance.now() - began, always ? deltaMs : 0);
  }

  mark(label: string, tick: number, barrier = false, by?: string): void {
    const marker = { label, tick, timeMs: this.timeAt(tick) };
    const after = this.allMarkers.findLastIndex((other) => other.tick <= tick) + 1;
    this.allMarkers = this.allMarkers
      .toSpliced(after, 0, by === undefined ? marker : { ...marker, by })
      .slice(-limits.markers);
    if (barrier && tick >= (this.barrier?.tick ?? 0)) this.barrier = marker;
    this.journal.trackers.replaced.keep(tick);
    this.segmenter.flushSoon();
    this.segmenter.fact({
      kind: "marker",
      take: this.take,
      ...marker,
      ...(barrier && { barrier }),
    });
  }

  /** Game code must not fail because its note cannot be kept, so that is only reported. */
  note(kind: Note["kind"], name: string, data: unknown): void {
    try {
      this.context.mode.onNote?.(kind, name, data);
      this.segmenter.note(kind, name, data);
    } catch (error) {
      this.context.reporter.fault(error, "warn");
    }
  }

  /** Kept to a tenth of a millisecond, so that a quick step costs the tape nothing. */
  noteStep(tookMs: number): void {
    const tenths = Math.floor(tookMs * 10);
    if (tenths > 0) this.note("span", "step", tenths / 10);
  }

  /** Calls of one name add up until the tick is recorded. */
  addSpan(name: string, tookMs: number): void {
    this.spans.set(name, (this.spans.get(name) ?? 0) + tookMs);
  }

  private reseed(): number {
    const seed = newSeed();
    this.context.clock.reseed(seed);
    return seed;
  }

  private noteSeed(seed: number | undefined): void {
    if (seed !== undefined && this.keepsInputs) this.note("input", "reseed", { seed });
  }

  private rebuildFor(tick: number, last: World): TapeRebuild | undefined {
    const { inherited, context, journal, tapeId } = this;
    if (!inherited || tick >= inherited.tick) return undefined;
    const tape = { ...inherited.start, last, recordedBy: "continued" } as const;
    return (this.rebuild ??= new TapeRebuild(
      context,
      journal,
      tape,
      tapeId ?? "of this match",
      true,
    ));
  }

  private tellOfThinning(path: string): void {
    this.context.reporter.log(
      "info",
      { path },
      `In the older part of the window, a seek now lands on one tick in each half second: windowBytes cannot hold every object that is replaced at ${path}. Raise windowBytes, or change that in place.`,
    );
  }

  private warnOfCut({ cause, path }: WindowCut): void {
    const { reporter, settings } = this.context;
    const { windowSeconds, windowBytes } = settings;
    const reachSeconds =
      Math.round((this.headMs - this.timeAt(this.segmenter.oldestTick)) / 100) / 10;
    const reason =
      cause === "heap"
        ? `the process is short of memory, and what has left ${path} may hold more than can be counted`
        : `windowBytes is used up, mostly by ${path}`;
    const remedy = cause === "heap" ? "Lower windowSeconds" : "Raise windowBytes";
    reporter.log(
      "warn",
      { reachSeconds, windowSeconds, windowBytes, path },
      `A rewind now reaches back only ${reachSeconds} s: ${reason}. ${remedy}, change that in place, or exclude it.`,
    );
  }

  private noteSpans(): void {
    for (const [name, tookMs] of this.spans) {
      const hundredths = Math.round(tookMs * 100);
      if (hundredths > 0) this.note("span", name, hundredths / 100);
    }
    this.spans.clear();
  }

  addPlayer(identity: string): void {
    if (!this.players.has(identity)) this.segmenter.fact({ kind: "player", identity });
    this.players.add(identity);
  }

  rename(name: string | undefined): void {
    if (name === undefined || name === this.name) return;
    this.name = name;
    this.segmenter.fact({ kind: "name", name });
  }

  checkBarrier(tick: number): void {
    if (!this.barrier || tick >= this.barrier.tick) return;
    const message = `No do-over can go back past "${this.barrier.label}" (tick ${this.barrier.tick}). Seek to there or later, or cancel.`;
    throw new DoOverError("barrier", message);
  }

  /** Drops everything after `tick`, which the live world has been restored to. */
  branch(tick: number, by: string): void {
    const { context, segmenter } = this;
    if (this.restorePointBefore(tick) !== tick)
      throw new DoOverError(
        "internal",
        `Tick ${tick} is no restore point, and cannot be committed.`,
      );
    const { world, timeMs } = this.frameAt(tick);
    const seed = context.settings.random === "reseed" ? this.reseed() : undefined;
    segmenter.fact(takeFact(this.take + 1, { tick, timeMs }, by, seed));
    this.allMarkers = this.allMarkers.filter((marker) => marker.tick <= tick);
    this.messages?.branch(tick);
    segmenter.branch(world, tick);
    this.noteSeed(seed);
    this.closeFrames();
  }

  /** Goes on from the end of `parts`, a discarded line of history, which the live world has been restored to. */
  rejoin(parts: readonly WindowPart[], markers: Marker[], world: World): void {
    const { timeline } = this.segmenter.window;
    this.segmenter.flush();
    timeline.parts.splice(0, Infinity, ...parts);
    this.allMarkers = markers;
    this.messages?.rejoin();
    this.segmenter.branch(world, timeline.last.toTick);
    for (const { tick } of markers) this.journal.trackers.replaced.keep(tick);
    this.closeFrames();
  }

  /** Ends the recording, makes the tape complete and lets go of the world. */
  finish(): void {
    this.segmenter.finish();
    this.tape?.fact({ kind: "end", take: this.take, at: Date.now() });
    this.tape?.writeIndex();
    this.closeFrames();
    this.journal.close();
  }
}
