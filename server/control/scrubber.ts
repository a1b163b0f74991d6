import { DoOverError, asDoOverError } from "../../shared/errors.js";
import { limits } from "../../shared/limits.js";
import type { Warning } from "../../shared/protocol.js";
import type { Moved } from "../../shared/timeline/cursor.js";
import { RemovedObjectUndo } from "../graph/removed-object-undo.js";
import { applyWrites, planWrites, type Substitute, type Write } from "../graph/restore.js";
import { unsettledPart } from "../graph/settled-world.js";
import type { Frame, History } from "../history/history.js";
import type { LiveHistory } from "../history/live-history.js";
import { TapeHistory } from "../history/tape-history.js";
import { isPromise, start, wait, type Awaitable, type Task } from "../scheduling/task.js";
import { TIMED_OUT, within } from "../scheduling/timeout.js";
import type { WarningSource } from "./commit-warnings.js";
import type { MatchContext } from "./match-context.js";
import { restoreFrame } from "./restore-frame.js";

/** What the head has beyond its last tick: the time since, and how far the timers have run. */
interface Remainder {
  pendingMs: number;
  writes: Write[];
}

/** A scrub or a review in progress. */
interface Showing {
  readonly live: LiveHistory;
  readonly removed: RemovedObjectUndo;
  history: History;
  /** What the live objects may differ in from the history's last frame. */
  dirty: Moved;
  /** The next restore also wipes stray writes to settled objects, which costs a compare of them all. */
  isThorough: boolean;
  /** Set while the live objects are not those of the head. */
  remainder: Remainder | undefined;
  readonly warners: ReturnType<WarningSource>[];
}

const ALL_IN_DOUBT = { dirty: "all", isThorough: true } as const;

/** What the head had, besides its last tick, when a commit left it. */
export type LeftHead = Pick<Showing, "removed" | "remainder">;

export interface ScrubberListener {
  /** A restore has begun to wait. */
  onWait(): void;
  /** A position is in the live world, and its patch is about to be sent. No game code may run. */
  onWritten(): void;
}

/** Puts recorded ticks into the live world, and the head back. */
export class Scrubber {
  /** The position that was last asked for, and the one that players see. */
  wantedTick = 0;
  tick = 0;
  timeMs = 0;
  /** What a commit at the shown position would not put back. */
  warnings: Warning[] = [];
  readonly warningSources: WarningSource[] = [];
  private showing: Showing | undefined;
  /** Whether a position has been asked for, or shown, other than by playing up to it. */
  private jump: "none" | "wanted" | "shown" = "none";
  private pending = false;
  /** What is being restored is about to be committed. */
  private isFinal = false;
  private running: Promise<void> | undefined;
  /** How long a seek will wait for each. */
  private readonly visitors = new Set<{ patienceMs: number }>();
  private wake: (() => void) | undefined;
  /** What the last restore wrote in place of clients and session ids. */
  substitute: Substitute | undefined;
  private resumePatches: (() => void) | undefined;

  constructor(
    private readonly context: MatchContext,
    private readonly listener: ScrubberListener,
  ) {}

  get loading(): boolean {
    return this.running !== undefined;
  }

  /** The live objects hold some other tick than the head, so nothing may be captured. */
  get isOffHead(): boolean {
    return this.showing?.remainder !== undefined;
  }

  /** Game code is running against the head in the middle of a scrub. */
  get visited(): boolean {
    return this.showing !== undefined && this.visitors.size > 0;
  }

  get history(): History | undefined {
    return this.showing?.history;
  }

  open(live: LiveHistory, history: History, removed = new RemovedObjectUndo(live.journal)): void {
    // A hook may make a tick before the first position is shown, and that must not evict it.
    live.segmenter.evictionBlocked = true;
    const warners = this.warningSources.map((source) => source(live));
    this.showing = {
      live,
      removed,
      history,
      dirty: "all",
      isThorough: false,
      remainder: undefined,
      warners,
    };
    this.warnings = [];
    this.substitute = undefined;
    this.wantedTick = this.tick = live.headTick;
    this.timeMs = live.headMs;
  }

  /** Asks for a tick. Requests that pile up before `applyPending` gets to them give way to the latest. */
  request(tick: number, isPlay = false): void {
    this.wantedTick = tick;
    this.pending = true;
    if (!isPlay) this.jump = "wanted";
  }

  /** Whether the clients' state has jumped since this was last asked. */
  takeJump(): boolean {
    const jumped = this.jump === "shown";
    if (jumped) this.jump = "none";
    return jumped;
  }

  /** Shows what was asked for: at once, unless something has to be waited for. */
  applyPending(): Awaitable<void> {
    if (this.running || !this.pending) return this.running;
    const result = start(this.advance());
    if (!isPromise(result)) return;
    this.running = result;
    this.listener.onWait();
    return result;
  }

  *settled(): Task<void> {
    yield* wait(this.applyPending());
  }

  /** Compares every object with the shown tick, so that no stray write during the scrub survives. */
  *confirm(): Task<void> {
    yield* wait(this.applyPending());
    if (this.showing) Object.assign(this.showing, ALL_IN_DOUBT);
    this.request(this.wantedTick);
    this.isFinal = true;
    try {
      yield* wait(this.applyPending());
    } finally {
      this.isFinal = false;
    }
  }

  /** Restores the head exactly, and ends the scrub or review. */
  *returnToHead(): Task<void> {
    const showing = this.showing;
    if (!showing) return;
    const { history, live } = showing;
    Object.assign(showing, ALL_IN_DOUBT, { history: live });
    try {
      do {
        this.request(live.headTick);
        yield* wait(this.applyPending());
      } while (this.tick !== live.headTick);
    } catch (error) {
      showing.history = history;
      throw error;
    }
    this.backAtHead(showing);
    this.endInPlace();
  }

  /** What `redo` will need. Ask for it just before a commit ends the showing. */
  get leftHead(): LeftHead {
    const { removed, remainder } = this.showing as Showing;
    return { removed, remainder };
  }

  /** Ends the showing at a head that a commit left, and gives that the time it had since its last tick. */
  endAtLeftHead({ remainder }: LeftHead): void {
    const showing = this.showing as Showing;
    this.backAtHead({ ...showing, remainder });
    this.endInPlace();
  }

  /** Ends the showing and leaves the live world as it is. */
  endInPlace(): void {
    this.showing?.live.closeFrames();
    this.showing = undefined;
    this.pending = false;
    this.release();
  }

  /**
   * Puts the head into the live world, unseen by clients, for code that must run there, such as a join hook
   * (C5). The position is shown again after the returned function is called.
   */
  visitHead(patienceMs: number): () => void {
    const { showing } = this;
    if (showing?.remainder) {
      this.resumePatches ??= this.context.runtime.suspendPatches?.();
      const { live } = showing;
      this.restore({ ...showing, ...ALL_IN_DOUBT, history: live }, live.frameAt(live.headTick));
      this.backAtHead(showing);
      showing.dirty = "all";
      this.pending = true;
    }
    const visitor = { patienceMs };
    this.visitors.add(visitor);
    return () => {
      if (this.visitors.delete(visitor) && this.visitors.size === 0) this.wake?.();
    };
  }

  /** Waits up to `limitMs` for the game's async handlers and hooks to finish. */
  whenUnvisited(limitMs: number): Awaitable<unknown> {
    if (this.visitors.size === 0) return undefined;
    return within(limitMs, new Promise<void>((resolve) => (this.wake = resolve)));
  }

  private async visitorsGone(): Promise<void> {
    const waitedFor = [...this.visitors];
    const patienceMs = waitedFor.reduce((most, visitor) => Math.max(most, visitor.patienceMs), 0);
    if (
      (await within(patienceMs, new Promise<void>((resolve) => (this.wake = resolve)))) !==
      TIMED_OUT
    )
      return;
    if (!waitedFor.map((visitor) => this.visitors.delete(visitor)).includes(true)) return;
    const message = `An async handler or hook had not finished after ${patienceMs / 1000} s. The rewind goes ahead, and what that code does later is not undone by it.`;
    this.context.reporter.fault(new DoOverError("not_rewound", message), "warn");
  }

  private *advance(): Task<void> {
    try {
      while (this.pending && this.showing) {
        if (this.visitors.size > 0) yield this.visitorsGone();
        else yield* this.show(this.showing, this.wantedTick);
      }
    } catch (error) {
      this.pending = false;
      if (this.showing && !this.isOffHead) this.rest(this.showing.live);
      this.wantedTick = this.tick;
      throw asDoOverError(error, "restore_failed", "The world could not be restored");
    } finally {
      this.running = this.wake = undefined;
      this.release();
    }
  }

  private *show(showing: Showing, tick: number): Task<void> {
    const { history } = showing;
    const isOvertaken = (): boolean =>
      this.showing !== showing || showing.history !== history || this.visitors.size > 0;
    const fetch = function* (): Task<Frame> {
      const frame = yield* wait(history.frameAt(tick));
      const { dirty } = showing;
      if (frame.moved === "all" || dirty === "all") showing.dirty = "all";
      else showing.dirty = dirty.size === 0 ? frame.moved : new Set([...dirty, ...frame.moved]);
      return frame;
    };
    let frame = yield* fetch();
    const waits = this.context.slices.prepare(frame.world);
    if (waits.size > 0) {
      yield this.prepared(waits);
      if (this.wantedTick !== tick || isOvertaken()) return;
      // A visit to the head may have moved the cursor meanwhile.
      frame = yield* fetch();
    }
    if (isOvertaken()) return;
    const remainder = showing.remainder ?? this.remainderOf(showing.live);
    const shown = { live: showing.live, history, frame: { ...frame, moved: showing.dirty } };
    const isHead = history === showing.live && tick === history.headTick;
    const warnings = showing.warners.flatMap((warner) => warner(shown));
    this.restore(showing, frame, () => {
      Object.assign(showing, { remainder, dirty: new Set(), isThorough: false });
      this.tick = tick;
      this.timeMs = frame.timeMs;
      this.warnings = isHead ? [] : warnings;
      if (this.jump === "wanted") this.jump = "shown";
      this.listener.onWritten();
    });
    this.pending = this.wantedTick !== tick;
  }

  private async prepared(waits: Map<string, PromiseLike<unknown>>): Promise<void> {
    const unfinished = new Set(waits.keys());
    const each = [...waits].map(async ([name, work]) => {
      try {
        await work;
      } catch (error) {
        throw asDoOverError(error, "restore_failed", `The slice "${name}" failed to prepare`);
      }
      unfinished.delete(name);
    });
    if ((await within(limits.prepareMs, Promise.all(each))) !== TIMED_OUT) return;
    const message = `The slice "${[...unfinished].join('", "')}" was not ready after ${limits.prepareMs / 1000} s. The restore goes ahead without waiting.`;
    this.context.reporter.fault(new DoOverError("timeout", message), "warn");
  }

  private restore(showing: Showing, frame: Frame, written?: () => void): void {
    const { history, removed } = showing;
    const { runtime } = this.context;
    const isTape = history instanceof TapeHistory;
    const substitute = runtime.substituteFor?.(frame.world, { isTape, isCommit: this.isFinal });
    const { dirty: moved, isThorough } = substitute === this.substitute ? showing : ALL_IN_DOUBT;
    const world = isThorough ? frame.world : unsettledPart(frame.world);
    const resolver = frame.rebuild?.resolver ?? history.resolver;
    const writes = planWrites(world, moved, resolver, substitute).concat(
      moved === "all" ? removed.writesBeside(frame.world, resolver) : [],
    );
    restoreFrame(this.context, writes, { tickMs: frame.timeMs, pendingMs: 0 }, written);
    removed.note(writes);
    this.substitute = substitute;
  }

  private remainderOf({ journal }: LiveHistory): Remainder {
    const writes = [...journal.drift.keys()].map((binding): Write => {
      const to = { keys: [], values: [] };
      binding.adapter.read(binding.object as object, to.keys, to.values);
      return { binding, from: to, to };
    });
    return { pendingMs: this.context.clock.pendingMs, writes };
  }

  private backAtHead(showing: Showing): void {
    const { remainder } = showing;
    showing.remainder = undefined;
    showing.removed.clear();
    if (!remainder) return;
    this.context.runtime.restore(remainder.writes, () => {
      applyWrites(remainder.writes);
      this.context.clock.pendingMs = remainder.pendingMs;
    });
  }

  private rest(live: LiveHistory): void {
    this.tick = live.headTick;
    this.timeMs = live.headMs;
  }

  private release(): void {
    const { resumePatches } = this;
    this.resumePatches = undefined;
    resumePatches?.();
  }
}
