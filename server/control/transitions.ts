import { DoOverError } from "../../shared/errors.js";
import type { CommandArgs, Marker, Status } from "../../shared/protocol.js";
import type { Frame, History } from "../history/history.js";
import type { LiveHistory } from "../history/live-history.js";
import { openTake, type MayRead } from "../history/tape-access.js";
import { TapeHistory } from "../history/tape-history.js";
import type { TapeRebuild } from "../history/tape-rebuild.js";
import { wait, type Task } from "../scheduling/task.js";
import { TIMED_OUT, within } from "../scheduling/timeout.js";
import type { Caller } from "./caller.js";
import type { ControlState } from "./control-state.js";
import { DiscardedTake } from "./discarded-take.js";
import type { RecordingLifecycle } from "./recording-lifecycle.js";
import type { LeftHead } from "./scrubber.js";
import { restorePointOf } from "./seek-target.js";
import type { StateData } from "./states.js";

type In<State extends StateData["state"]> = Extract<StateData, { state: State }>;

/** How long `redo` waits for the tape's store. */
const STORE_PATIENCE_MS = 10_000;

/** The latest commit, for as long as it can be taken back. */
interface LastCommit {
  readonly live: LiveHistory;
  readonly discarded: DiscardedTake;
  readonly head: LeftHead;
  readonly barrier: Marker | undefined;
  /** Each brings back something that was kept about the discarded ticks. */
  readonly uncuts: (() => void)[];
}

const endedInError = (): DoOverError =>
  new DoOverError("wrong_state", "The recording has just ended with an error.");

function checkReach(live: LiveHistory, tick: number, seconds: number | undefined): void {
  live.checkBarrier(tick);
  if (seconds === undefined || tick >= live.oldestTick) return;
  const message = `No do-over can go back more than ${seconds} s. Seek to tick ${live.oldestTick} or later, or cancel.`;
  throw new DoOverError("barrier", message);
}

/** Freezing, scrubbing and going on: the moves between the states of a live match. */
export class Transitions {
  private lastCommit: LastCommit | undefined;

  constructor(
    private readonly control: ControlState,
    private readonly lifecycle: RecordingLifecycle,
    /** Called just before play, or a countdown to it, is stopped. It throws to prevent that. */
    private readonly beforePause: (caller: Caller) => void,
  ) {
    control.watchers.add(() => {
      if (!control.frozen || control.live !== this.lastCommit?.live) this.lastCommit = undefined;
    });
  }

  /** The head that `redo` would bring back now. A barrier that was set since the commit rules it out. */
  get redoTarget(): Status["redo"] {
    const { lastCommit: last, control } = this;
    if (!last || control.state !== "paused" || last.live.barrier !== last.barrier) return undefined;
    return { tick: last.discarded.headTick, timeMs: last.discarded.headMs };
  }

  /** Freezes the match, or halts a countdown or a playback. */
  pause(caller: Caller): void {
    const { control } = this;
    control.autoplay.halt();
    // What changed since the last tick is captured, so that `cancel` is exact (C1).
    this.lifecycle.capture("thorough");
    const { stateData } = control;
    if (stateData.state !== "recording" && !(stateData.state === "paused" && stateData.countdown))
      return;
    this.beforePause(caller);
    stateData.live.segmenter.flushSoon();
    control.enter({ state: "paused", live: stateData.live, pausedBy: caller.by });
    if (stateData.state === "recording") control.emit("paused");
  }

  resume(): void {
    const { control } = this;
    const { live, pausedBy, countdown } = control.stateData as In<"paused">;
    const { resumeCountdownMs } = control.context.settings;
    const goOn = (): void => {
      control.enter({ state: "recording", live });
      control.emit("resumed");
    };
    if (countdown) return;
    if (resumeCountdownMs === 0) return goOn();
    const timer = setTimeout(() => {
      void control.queue.add(function* () {
        const { stateData } = control;
        if (stateData.state === "paused" && stateData.countdown?.timer === timer) goOn();
        yield* wait(control.announce());
      });
    }, resumeCountdownMs);
    const endsAt = performance.now() + resumeCountdownMs;
    control.enter({ state: "paused", live, pausedBy, countdown: { endsAt, timer } });
  }

  /** Makes sure that a position is being shown, pausing first if need be. */
  beginScrub(caller: Caller): void {
    const { control } = this;
    if (control.scrubber.history) return;
    this.pause(caller);
    const { stateData } = control;
    if (stateData.state !== "paused") throw endedInError();
    control.scrubber.open(stateData.live, stateData.live);
    control.enter({ state: "scrubbing", live: stateData.live, pausedBy: stateData.pausedBy });
    control.emit("rewindBegan");
  }

  *cancel(): Task<void> {
    const { control } = this;
    const stateData = control.stateData as In<"scrubbing" | "reviewing">;
    control.autoplay.halt();
    yield* control.reporting(control.scrubber.returnToHead());
    if (control.stateData !== stateData) return;
    const { live, pausedBy } = stateData;
    const toIdle = stateData.state === "reviewing" && stateData.from === "idle";
    if (toIdle) live.finish();
    control.enter(toIdle ? { state: "idle" } : { state: "paused", live, pausedBy });
    control.emit("rewindCancelled");
    if (toIdle) control.emit("resumed");
  }

  *commit(by: string): Task<void> {
    const { control } = this;
    const { scrubber } = control;
    const stateData = control.stateData as In<"scrubbing" | "reviewing">;
    control.autoplay.halt();
    // `play` shows every tick, and may have stopped between two restore points.
    const point = yield* restorePointOf(scrubber.history as History, scrubber.wantedTick);
    if (point !== scrubber.wantedTick) scrubber.request(point);
    if (stateData.state === "scrubbing") stateData.live.checkBarrier(scrubber.wantedTick);
    yield* control.reporting(scrubber.confirm());
    if (control.stateData !== stateData) throw endedInError();
    const fromTick = scrubber.history?.headTick ?? 0;
    control.audit.warn(scrubber.warnings);
    const live =
      stateData.state === "scrubbing" ? this.branch(stateData.live, by) : this.takeOver(stateData);
    control.enter({ state: "paused", live, pausedBy: stateData.pausedBy });
    if (stateData.state === "reviewing") control.emit("recordingStarted");
    yield* this.afterCommit(fromTick, by);
  }

  /** Takes the latest commit back: the next take begins at the head that it left. */
  *redo(caller: Caller): Task<void> {
    const { control, lastCommit: last } = this;
    const { scrubber, context } = control;
    if (!last) {
      const message = "There is no commit to take back. `redo` works only until play goes on.";
      throw new DoOverError("wrong_state", message);
    }
    const { live, discarded } = last;
    if (live.barrier !== last.barrier) live.checkBarrier(-1);
    this.pause(caller);
    const records = yield* wait(
      live.tape && within(STORE_PATIENCE_MS, discarded.readRecords(context.store)),
    );
    if (records === TIMED_OUT) {
      const message = `The tape's store has not answered in ${STORE_PATIENCE_MS / 1000} s, so the commit stands. Try \`redo\` again.`;
      throw new DoOverError("timeout", message);
    }
    this.lifecycle.capture("thorough");
    const { stateData } = control;
    if (stateData.state !== "paused") throw endedInError();
    const fromTick = live.headTick;
    scrubber.open(live, discarded, last.head.removed);
    scrubber.request(discarded.headTick);
    try {
      yield* scrubber.confirm();
      if (control.stateData !== stateData) throw endedInError();
    } catch (error) {
      yield* control.reporting(scrubber.returnToHead());
      throw error;
    }
    this.lastCommit = undefined;
    this.orFail(live, () => discarded.rejoin(records, caller.by));
    for (const uncut of last.uncuts) uncut();
    scrubber.endAtLeftHead(last.head);
    control.enter({ ...stateData });
    yield* wait(control.showPending());
    yield* this.afterCommit(fromTick, caller.by);
  }

  private *afterCommit(fromTick: number, by: string): Task<void> {
    const { control, lifecycle } = this;
    const { context } = control;
    yield* wait(context.runtime.committed?.());
    lifecycle.capture("change");
    const status = control.status();
    context.reporter.log(
      "info",
      { event: "rewindCommitted", fromTick, tick: status.tick, take: status.take, by },
      "rewindCommitted",
    );
    context.reporter.emit("rewindCommitted", { ...status, fromTick });
  }

  /** Shows a saved tape in this room (C8). */
  *load([id, options]: CommandArgs["load"], caller: Caller, mayRead: MayRead): Task<void> {
    const { control } = this;
    const { context, scrubber } = control;
    const from = control.state as "idle" | "paused";
    if (from === "paused") this.pause(caller);
    let live = control.live;
    if (live?.tapeId === id) {
      live.segmenter.flush();
      yield* wait(live.tape?.flushed());
    }
    const { file, take } = yield* wait(openTake(context.store, id, options?.take, mayRead));
    const makeHistory = yield* wait(TapeHistory.prepare(context, file, take));
    if (control.state !== from) throw endedInError();
    this.lifecycle.capture("thorough");
    live ??= control.newHistory({ taped: false });
    let loaded: TapeHistory;
    try {
      loaded = makeHistory(
        live.journal,

        live.tapeId === file.contents.header.id,
      );
    } catch (error) {
      if (from === "idle") live.finish();
      throw error;
    }
    const pausedBy = control.stateData.state === "paused" ? control.stateData.pausedBy : caller.by;
    scrubber.open(live, loaded);
    control.enter({ state: "reviewing", live, pausedBy, loaded, from });
    if (from === "idle") control.emit("paused");
    scrubber.request(loaded.oldestTick);
    try {
      yield* wait(control.showPending());
    } catch (error) {
      yield* this.cancel();
      throw error;
    }
  }

  private branch(live: LiveHistory, by: string): LiveHistory {
    const { scrubber, moves, awaits } = this.control;
    const { tick } = scrubber;
    live.checkBarrier(tick);
    const frame = live.frameAt(tick);
    if (frame.rebuild) return this.branchInherited(live, frame, frame.rebuild, by);
    const discarded = new DiscardedTake(live, tick);
    const uncuts = [moves.cutAt(tick), awaits.cutAt(live, tick)];
    this.orFail(live, () => live.branch(tick, by));
    this.lastCommit = { live, discarded, head: scrubber.leftHead, barrier: live.barrier, uncuts };
    scrubber.endInPlace();
    return live;
  }

  /** The tick is from before the match was resumed. Its objects have been rebuilt, so a new journal begins. */
  private branchInherited(
    live: LiveHistory,
    frame: Frame,
    rebuild: TapeRebuild,
    by: string,
  ): LiveHistory {
    const { control } = this;
    rebuild.checkWhole(frame.world, frame.tick, control.scrubber.substitute);
    rebuild.goLive();
    control.audit.flush(live);
    control.scrubber.endInPlace();
    const { wanted, wasSaved } = live;
    const from = live.leaveAt(frame, by);
    return this.orFail(live, () =>
      Object.assign(control.newHistory({ taped: true, from }), { wanted, wasSaved }),
    );
  }

  /** A history that fails half way into a new take cannot be recorded on. */
  private orFail<T>(live: LiveHistory, work: () => T): T {
    try {
      return work();
    } catch (error) {
      this.lifecycle.fail(live, error);
      throw error;
    }
  }

  /** Starts a new match from the tick of a tape that is being shown. */
  private takeOver({ live, loaded }: In<"reviewing">): LiveHistory {
    const { control } = this;
    const { scrubber, context } = control;
    const parent = {
      id: loaded.tapeId,
      tick: scrubber.tick,
      ...(loaded.isDiscarded && { take: loaded.take }),
    };
    loaded.checkWhole(parent.tick);
    // The match's own tape is no way round its limits.
    if (live.tapeId === parent.id)
      checkReach(
        live,
        Math.min(parent.tick, loaded.sharedUntil),
        context.settings.maxRewindSeconds,
      );
    scrubber.endInPlace();
    loaded.rebuild.goLive();
    this.lifecycle.retire(live);
    try {
      return control.newHistory({ taped: context.settings.save !== "never", parent });
    } catch (error) {
      control.enter({ state: "idle" });
      throw error;
    }
  }
}
