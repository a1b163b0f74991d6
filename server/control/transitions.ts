import { DoOverError } from "../../shared/errors.js";
import type { Lifecycle } from "./recording-lifecycle.js";
import type { Machine } from "./control-state.js";
import type { Phase } from "./states.js";
import { Review, openReadable, type MayRead } from "../history/tape-history.js";
import type { Session } from "../history/live-history.js";
import { wait, type Task } from "../scheduling/task.js";

type In<State extends Phase["state"]> = Extract<Phase, { state: State }>;

function checkReach(session: Session, tick: number, seconds: number | undefined): void {
  session.checkBarrier(tick);
  if (seconds === undefined || tick >= session.oldestTick) return;
  const message = `No do-over can go back more than ${seconds} s. Seek to tick ${session.oldestTick} or later, or cancel.`;
  throw new DoOverError("barrier", message);
}

/** Freezing, scrubbing and going on: the moves between the states of a live match. */
export class Rewinds {
  constructor(
    private readonly machine: Machine,
    private readonly lifecycle: Lifecycle,
  ) {}

  /** Freezes the match, or halts a countdown or a playback. */
  pause(by: string): void {
    const { machine } = this;
    machine.playback.halt();
    // What changed since the last tick is captured, so that `cancel` is exact (C1).
    this.lifecycle.capture(false, true);
    const { phase } = machine;
    if (phase.state !== "recording" && !(phase.state === "paused" && phase.countdown)) return;
    machine.beforePause();
    phase.session.recorder.flushSoon();
    machine.enter({ state: "paused", session: phase.session, pausedBy: by });
    if (phase.state === "recording") machine.emit("paused");
  }

  resume(): void {
    const { machine } = this;
    const { session, pausedBy, countdown } = machine.phase as In<"paused">;
    const { resumeCountdownMs } = machine.core.settings;
    const goOn = (): void => {
      machine.enter({ state: "recording", session });
      machine.emit("resumed");
    };
    if (countdown) return;
    if (resumeCountdownMs === 0) return goOn();
    const timer = setTimeout(() => {
      void machine.queue.add(function* () {
        const { phase } = machine;
        if (phase.state === "paused" && phase.countdown?.timer === timer) goOn();
        yield* wait(machine.announce());
      });
    }, resumeCountdownMs);
    const endsAt = performance.now() + resumeCountdownMs;
    machine.enter({ state: "paused", session, pausedBy, countdown: { endsAt, timer } });
  }

  /** Makes sure that a position is being shown, pausing first if need be. */
  beginScrub(by: string): void {
    const { machine } = this;
    if (machine.stage.reel) return;
    this.pause(by);
    const { phase } = machine;
    if (phase.state !== "paused")
      throw new DoOverError("wrong_state", "The recording has just ended with an error.");
    machine.stage.open(phase.session, phase.session);
    machine.enter({ state: "scrubbing", session: phase.session, pausedBy: phase.pausedBy });
    machine.emit("rewindBegan");
  }

  *cancel(): Task<void> {
    const { machine } = this;
    const phase = machine.phase as In<"scrubbing" | "reviewing">;
    machine.playback.halt();
    yield* machine.reporting(machine.stage.close());
    if (machine.phase !== phase) return;
    const { session, pausedBy } = phase;
    const toIdle = phase.state === "reviewing" && phase.from === "idle";
    if (toIdle) session.finish();
    machine.enter(toIdle ? { state: "idle" } : { state: "paused", session, pausedBy });
    machine.emit("rewindCancelled");
    if (toIdle) machine.emit("resumed");
  }

  *commit(by: string): Task<void> {
    const { machine, lifecycle } = this;
    const { stage, core } = machine;
    const phase = machine.phase as In<"scrubbing" | "reviewing">;
    machine.playback.halt();
    if (phase.state === "scrubbing") phase.session.checkBarrier(stage.wantedTick);
    yield* machine.reporting(stage.confirm());
    if (machine.phase !== phase)
      throw new DoOverError("wrong_state", "The recording has just ended with an error.");
    const fromTick = stage.reel?.headTick ?? 0;
    const session =
      phase.state === "scrubbing" ? this.branch(phase.session, by) : this.takeOver(phase);
    machine.enter({ state: "paused", session, pausedBy: phase.pausedBy });
    if (phase.state === "reviewing") machine.emit("recordingStarted");
    yield* wait(core.host.committed?.());
    lifecycle.capture(false);
    const status = machine.status();
    core.reporter.log(
      "info",
      { event: "rewindCommitted", fromTick, tick: status.tick, take: status.take, by },
      "rewindCommitted",
    );
    core.reporter.emit("rewindCommitted", { ...status, fromTick });
  }

  /** Shows a saved tape in this room (C8). */
  *load(id: string, by: string, mayRead: MayRead): Task<void> {
    const { machine } = this;
    const { core, stage } = machine;
    const from = machine.phase.state as "idle" | "paused";
    if (from === "paused") this.pause(by);
    let session = machine.session;
    if (session?.tapeId === id) {
      session.recorder.flush();
      yield* wait(session.tape?.flushed());
    }
    const file = yield* wait(openReadable(core.store, id, mayRead));
    const makeReview = yield* wait(Review.prepare(core, file));
    if (machine.phase.state !== from)
      throw new DoOverError("wrong_state", "The recording has just ended with an error.");
    this.lifecycle.capture(false, true);
    session ??= machine.newSession({ taped: false });
    let review: Review;
    try {
      review = makeReview(session.journal, session.tapeId === file.contents.header.id);
    } catch (error) {
      if (from === "idle") session.finish();
      throw error;
    }
    const pausedBy = machine.phase.state === "paused" ? machine.phase.pausedBy : by;
    stage.open(session, review);
    machine.enter({ state: "reviewing", session, pausedBy, review, from });
    if (from === "idle") machine.emit("paused");
    stage.request(review.oldestTick);
    try {
      yield* wait(machine.settle());
    } catch (error) {
      yield* this.cancel();
      throw error;
    }
  }

  private branch(session: Session, by: string): Session {
    const { tick } = this.machine.stage;
    session.checkBarrier(tick);
    try {
      session.branch(tick, by);
    } catch (error) {
      this.lifecycle.fail(session, error);
      throw error;
    }
    this.machine.stage.keep();
    return session;
  }

  /** Starts a new match from the tick of a tape that is being shown. */
  private takeOver({ session, review }: In<"reviewing">): Session {
    const { machine } = this;
    const { stage, core } = machine;
    const parent = { id: review.tapeId, tick: stage.tick };
    review.checkWhole(parent.tick);
    // The match's own tape is no way round its limits.
    if (session.tapeId === parent.id)
      checkReach(session, parent.tick, core.settings.maxRewindSeconds);
    stage.keep();
    this.lifecycle.retire(session);
    const { gaps } = review.resolver;
    if (gaps.length > 0) {
      const message = `The tape does not hold ${gaps.slice(0, 20).join(", ")}. This room's own values stay there, where it has any.`;
      core.reporter.fault(new DoOverError("not_rewound", message), "warn");
    }
    try {
      return machine.newSession({ taped: core.settings.save !== "never", parent });
    } catch (error) {
      machine.enter({ state: "idle" });
      throw error;
    }
  }
}
