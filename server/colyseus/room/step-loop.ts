import { TimedEventException, type Room, type StepContext } from "@colyseus/core";
import { messageOf } from "../../../shared/errors.js";
import type { CallbackRunner } from "../../control/callback-runner.js";
import type { MatchPort } from "../../control/match-port.js";
import { onWallClock } from "../../time/globals.js";
import type { RoomDriver } from "../driver/room-driver.js";
import { wrap } from "../driver/wrap.js";
import type { InputLog } from "../inputs/log.js";
import type { RoomClock } from "./room-clock.js";

/** A call that set the step loop. It is journaled, so a rewind can undo a later one. */
export interface LoopSetting {
  fixed: boolean;
  callback: ((deltaOrContext: never) => unknown) | undefined;
  /** The interval in milliseconds, or the fixed rate in Hz. */
  pace: number | undefined;
  subSteps: number | undefined;
  /** The match clock's reading when it was set, from which the fixed step's `tick` counts. */
  sinceMs: number;
}

type SetTimestep = (callback?: (deltaMs: number) => unknown, delayMs?: number) => void;
type SetFixedTimestep = (
  step: (context: StepContext) => unknown,
  rate?: number,
  options?: { subSteps?: number },
) => void;

/** After this many fixed steps in a row, Colyseus drops the time that it is still behind. */
export const MOST_CATCH_UP_STEPS = 5;
/** An alarm that is left over keeps a disposed room in memory no longer than this. */
const LONGEST_ALARM_MS = 1000;

/** Runs the room's step loop, or its timers if it has none, on match time. */
export class StepLoop {
  private readonly room: Room;
  private installed: LoopSetting | undefined;
  private setTimestep!: SetTimestep;
  private setFixedTimestep!: SetFixedTimestep;
  private wallMs: number;
  private alarm: NodeJS.Timeout | undefined;
  /** Wall time that has passed, unfrozen, since the last variable step. */
  private owedMs = 0;
  /** What Colyseus's fixed loop has yet to run, and how many steps it has run in this go. */
  private behindMs = 0;
  private stepsInARow = 0;

  constructor(
    private readonly driver: RoomDriver,
    private readonly match: MatchPort,
    private readonly callbacks: CallbackRunner,
    private readonly clock: RoomClock,
    private readonly runtimeState: { loop: LoopSetting | undefined },
    private readonly log: InputLog,
  ) {
    const { loopMethods } = driver;
    const room = (this.room = driver.room);
    this.wallMs = this.readWall();
    const set =
      (fixed: boolean): SetFixedTimestep =>
      (callback, pace, options) => {
        const sinceMs = match.clock.elapsedMs;
        runtimeState.loop = { fixed, callback, pace, subSteps: options?.subSteps, sinceMs };
        this.install();
      };
    wrap<SetTimestep>(
      room,
      loopMethods.variable,
      (original) => ((this.setTimestep = original), set(false)),
    );
    if (loopMethods.fixed)
      wrap<SetFixedTimestep>(
        room,
        loopMethods.fixed,
        (original) => ((this.setFixedTimestep = original), set(true)),
      );
    wrap(room.clock, "tick", () => () => this.onClockTick());
    match.reporter.on("resumed", () => {
      this.discardInputs();
      // Without a loop, nothing has looked at the wall since the last patch.
      if (!callbacks.stepping) this.wallMs = this.readWall();
      this.setAlarm();
    });
    match.clock.onTimer = () => this.setAlarm();
  }

  /** Makes the running loop the one that the world says is set. */
  install(): void {
    const { loop } = this.runtimeState;
    if (this.match.closing && !this.callbacks.running) return;
    const same = (key: keyof LoopSetting): boolean => loop?.[key] === this.installed?.[key];
    if ((["fixed", "callback", "pace", "subSteps", "sinceMs"] as const).every(same)) return;
    this.installed = loop && { ...loop };
    this.behindMs = 0;
    this.callbacks.stepping = loop?.callback !== undefined;
    const { setLoop = onWallClock } = this.match.mode;
    setLoop(() => {
      if (loop?.fixed) this.setFixedTimestep((context) => this.fixedStep(context), loop.pace, loop);
      else this.setTimestep(loop?.callback && (() => this.variableStep()), loop?.pace);
      // With no interval left, Colyseus goes back to ticking the clock at each patch.
      if (!loop) this.driver.internals._simulationInterval = undefined;
    });
    this.setAlarm();
  }

  /** Sets the loop again, once the match's mode has changed. No time is owed for what went before. */
  reinstall(): void {
    this.installed = undefined;
    this.wallMs = this.readWall();
    this.owedMs = 0;
    this.install();
  }

  /** One step of the game, `deltaMs` long. `argument` is what its callback is given. */
  step(deltaMs: number, argument: number | StepContext): unknown {
    return this.callbacks.step(() => {
      const callback = this.runtimeState.loop?.callback;
      this.clock.advance(deltaMs);
      this.clock.runTimers(this.onTimerThrow);
      return callback?.(argument as never);
    });
  }

  /** In a room with no step loop: lets time pass, and runs the timers that it makes due. */
  pass(deltaMs: number): void {
    this.clock.advance(deltaMs);
    const runTimers = (): void => this.clock.runTimers(this.onTimerThrow);
    if (!this.clock.hasDueTimer()) return runTimers();
    this.log.note("timers");
    this.callbacks.run(runTimers);
  }

  private readWall(): number {
    return onWallClock(() => (this.room.clock as unknown as { now(): number }).now());
  }

  /** Colyseus's loops read `deltaTime` right after this, to decide what to run. */
  private onClockTick(): void {
    // Some games still tick the clock themselves, inside their step.
    if (this.callbacks.running) return;
    const now = this.readWall();
    const { frozen, mode } = this.match;
    const passedMs = mode.timeSource ? mode.timeSource() : Math.max(0, now - this.wallMs);
    if (passedMs === undefined) return;
    const deltaMs = frozen ? 0 : passedMs;
    this.wallMs = now;
    this.room.clock.deltaTime = deltaMs;
    this.behindMs += deltaMs;
    this.stepsInARow = 0;
    if (frozen) this.discardInputs();
    else if (this.callbacks.stepping) this.owedMs += deltaMs;
    else this.pass(deltaMs);
    this.setAlarm();
  }

  /** With no step loop, patches are too far apart to run the match's own timers, and may have stopped. */
  private setAlarm(): void {
    const { match } = this;
    const { timers } = match.clock.state;
    if (this.alarm) clearTimeout(this.alarm);
    this.alarm = undefined;
    if (this.callbacks.stepping || timers.length === 0 || match.mode.timeSource || match.frozen)
      return;
    const dueMs = timers.reduce((first, timer) => Math.min(first, timer.dueMs), Infinity);
    const delayMs = dueMs - match.clock.elapsedMs - (this.readWall() - this.wallMs);
    const ring = (): void => void (match.closing || this.onClockTick());
    this.alarm = onWallClock(() =>
      setTimeout(ring, Math.min(Math.max(1, delayMs), LONGEST_ALARM_MS)).unref(),
    );
  }

  private variableStep(): unknown {
    const deltaMs = this.owedMs;
    this.owedMs = 0;
    return this.match.frozen ? undefined : this.step(deltaMs, deltaMs);
  }

  /** Each fixed step is exactly one step of match time, so the wall's jitter never reaches the game. */
  private fixedStep(context: StepContext): unknown {
    const { match } = this;
    const { loop } = this.runtimeState;
    this.owedMs = 0;
    this.behindMs -= context.dtMs;
    if (++this.stepsInARow === MOST_CATCH_UP_STEPS) {
      const droppedMs = Math.round(this.behindMs);
      if (droppedMs > 0) this.log.note("timeDropped", () => ({ droppedMs }));
      this.behindMs = 0;
    }
    if (match.frozen || !loop?.fixed) return undefined;
    if (this.stepsInARow > 1) this.log.note("catchUp");
    (context as { tick: number }).tick = Math.round(
      (match.clock.elapsedMs - loop.sinceMs) / context.dtMs,
    );
    return this.step(context.dtMs, context);
  }

  /** Inputs are taken at the pace of the steps, so that clients go on measuring the same round trip (C4). */
  private discardInputs(): void {
    this.driver.prediction?.discardInputs();
  }

  private readonly onTimerThrow = (error: unknown): void => {
    this.callbacks.onThrow(error);
    if (!this.room.onUncaughtException) {
      if (this.match.mode.containsErrors && !this.callbacks.running) return;
      throw error;
    }
    this.room.onUncaughtException(
      new TimedEventException(error as Error, messageOf(error)),
      "setTimeout",
    );
  };
}
