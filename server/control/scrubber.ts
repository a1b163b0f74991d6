import { DoOverError, asDoOverError } from "../../shared/errors.js";
import { limits } from "../../shared/limits.js";
import type { Moved } from "../../shared/timeline/cursor.js";
import { Departed } from "../graph/removed-object-undo.js";
import { applyWrites, planWrites, undoWrites, type Write } from "../graph/restore.js";
import type { Core } from "./match-context.js";
import type { Frame, Reel } from "../history/history.js";
import type { Session } from "../history/live-history.js";
import { TIMED_OUT, isPromise, start, wait, within, type Maybe, type Task } from "../scheduling/task.js";

/** What the head has beyond its last tick: the time since, and how far the timers have run. */
interface Remainder {
  pendingMs: number;
  writes: Write[];
}

/** A scrub or a review in progress. */
interface Showing {
  readonly session: Session;
  readonly departed: Departed;
  reel: Reel;
  /** What the live objects may differ in from the reel's last frame. */
  dirty: Moved;
  /** Set while the live objects are not those of the head. */
  remainder: Remainder | undefined;
}

/** Puts recorded ticks into the live world, and the head back. */
export class Stage {
  /** The position that was last asked for, and the one that players see. */
  wantedTick = 0;
  tick = 0;
  timeMs = 0;
  private showing: Showing | undefined;
  private pending = false;
  /** What is being restored is about to become the present. */
  private isFinal = false;
  private running: Promise<void> | undefined;
  /** How long a seek will wait for each. */
  private readonly visitors = new Set<{ patienceMs: number }>();
  private wake: (() => void) | undefined;
  private endHold: (() => void) | undefined;

  /** `onWait` is called when a restore begins to wait. */
  constructor(
    private readonly core: Core,
    private readonly onWait: () => void,
  ) {}

  get loading(): boolean {
    return this.running !== undefined;
  }

  /** The live objects hold some other tick than the head, so nothing may be captured. */
  get away(): boolean {
    return this.showing?.remainder !== undefined;
  }

  /** Game code is running against the head in the middle of a scrub. */
  get visited(): boolean {
    return this.showing !== undefined && this.visitors.size > 0;
  }

  get reel(): Reel | undefined {
    return this.showing?.reel;
  }

  open(session: Session, reel: Reel): void {
    const departed = new Departed(session.journal);
    this.showing = { session, departed, reel, dirty: "all", remainder: undefined };
    this.wantedTick = this.tick = session.headTick;
    this.timeMs = session.headMs;
  }

  /** Asks for a tick. Requests that pile up before `settle` gets to them give way to the latest. */
  request(tick: number): void {
    this.wantedTick = tick;
    this.pending = true;
  }

  /** Shows what was asked for: at once, unless something has to be waited for. */
  settle(): Maybe<void> {
    if (this.running || !this.pending) return this.running;
    const result = start(this.advance());
    if (!isPromise(result)) return;
    this.running = result;
    this.onWait();
    return result;
  }

  *settled(): Task<void> {
    yield* wait(this.settle());
  }

  /** Compares every object with the shown tick, so that no stray write during the scrub survives. */
  *confirm(): Task<void> {
    yield* wait(this.settle());
    if (this.showing) this.showing.dirty = "all";
    this.request(this.wantedTick);
    this.isFinal = true;
    try {
      yield* wait(this.settle());
    } finally {
      this.isFinal = false;
    }
  }

  /** Gives the match its head back, exactly. */
  *close(): Task<void> {
    const showing = this.showing;
    if (!showing) return;
    const { reel, session } = showing;
    showing.reel = session;
    showing.dirty = "all";
    try {
      do {
        this.request(session.headTick);
        yield* wait(this.settle());
      } while (this.tick !== session.headTick);
    } catch (error) {
      showing.reel = reel;
      throw error;
    }
    this.backAtHead(showing);
    this.keep();
  }

  /** Ends the showing and leaves the live world as it is. */
  keep(): void {
    this.showing?.session.closeFrames();
    this.showing = undefined;
    this.pending = false;
    this.release();
  }

  /**
   * Puts the head into the live world, unseen by clients, for something that belongs to the present
   * (C5). The position is shown again after the returned function is called.
   */
  visitHead(patienceMs: number): () => void {
    const { showing } = this;
    if (showing?.remainder) {
      this.endHold ??= this.core.host.hold?.();
      const { session, departed } = showing;
      this.restore(session, session.frameAt(session.headTick), "all", departed);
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
    this.core.reporter.fault(new DoOverError("not_rewound", message), "warn");
  }

  private *advance(): Task<void> {
    try {
      while (this.pending && this.showing) {
        if (this.visitors.size > 0) yield this.visitorsGone();
        else yield* this.show(this.showing, this.wantedTick);
      }
    } catch (error) {
      this.pending = false;
      if (this.showing && !this.away) this.rest(this.showing.session);
      this.wantedTick = this.tick;
      throw asDoOverError(error, "restore_failed", "The world could not be restored");
    } finally {
      this.running = this.wake = undefined;
      this.release();
    }
  }

  private *show(showing: Showing, tick: number): Task<void> {
    const { reel } = showing;
    const isOvertaken = (): boolean =>
      this.showing !== showing || showing.reel !== reel || this.visitors.size > 0;
    const fetch = function* (): Task<Frame> {
      const frame = yield* wait(reel.frameAt(tick));
      const { dirty } = showing;
      if (frame.moved === "all" || dirty === "all") showing.dirty = "all";
      else showing.dirty = dirty.size === 0 ? frame.moved : new Set([...dirty, ...frame.moved]);
      return frame;
    };
    let frame = yield* fetch();
    const waits = this.core.slices.prepare(frame.world);
    if (waits.size > 0) {
      yield this.prepared(waits);
      if (this.wantedTick !== tick || isOvertaken()) return;
      // A visit to the head may have moved the cursor meanwhile.
      frame = yield* fetch();
    }
    if (isOvertaken()) return;
    const remainder = showing.remainder ?? this.remainderOf(showing.session);
    this.restore(reel, frame, showing.dirty, showing.departed);
    Object.assign(showing, { remainder, dirty: new Set() });
    this.tick = tick;
    this.timeMs = frame.timeMs;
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
    this.core.reporter.fault(new DoOverError("timeout", message), "warn");
  }

  /** All or nothing (W8). */
  private restore(reel: Reel, frame: Frame, moved: Moved, departed: Departed): void {
    const { clock, slices, host } = this.core;
    const successor = this.isFinal ? host.successorOf?.bind(host) : undefined;
    const writes = planWrites(frame.world, moved, reel.resolver, successor).concat(
      moved === "all" ? departed.writesBeside(frame.world, reel.resolver) : [],
    );
    const { tickMs, pendingMs } = clock;
    host.restore(writes, () => {
      try {
        applyWrites(writes);
        Object.assign(clock, { tickMs: frame.timeMs, pendingMs: 0 });
        slices.restore();
      } catch (error) {
        undoWrites(writes);
        Object.assign(clock, { tickMs, pendingMs });
        slices.restore(true);
        throw error;
      }
    });
    departed.note(writes);
  }

  private remainderOf({ journal }: Session): Remainder {
    const writes = [...journal.drift.keys()].map((binding): Write => {
      const to = { keys: [], values: [] };
      binding.adapter.read(binding.object as object, to.keys, to.values);
      return { binding, from: to, to };
    });
    return { pendingMs: this.core.clock.pendingMs, writes };
  }

  private backAtHead(showing: Showing): void {
    const { remainder } = showing;
    showing.remainder = undefined;
    showing.departed.clear();
    if (!remainder) return;
    this.core.host.restore(remainder.writes, () => {
      applyWrites(remainder.writes);
      this.core.clock.pendingMs = remainder.pendingMs;
    });
  }

  private rest(session: Session): void {
    this.tick = session.headTick;
    this.timeMs = session.headMs;
  }

  private release(): void {
    const { endHold } = this;
    this.endHold = undefined;
    endHold?.();
  }
}
