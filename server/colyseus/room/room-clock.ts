import type { Room } from "@colyseus/core";
import { DoOverError } from "../../../shared/errors.js";
import type { MatchPort } from "../../control/match-port.js";
import { isResolver } from "../../time/clock.js";
import { onWallClock } from "../../time/globals.js";
import type { Delayed } from "../driver/room-driver.js";
import { wrap } from "../driver/wrap.js";

/** The journaled part of `room.clock`. */
export interface ClockRuntimeState {
  timers: Delayed[];
  /** The match clock's reading when `room.clock` was last started. */
  clockZeroMs: number;
}

const AWAITED_DURATION = 2;

/** Puts `room.clock` and its timers on match time (T1, T2). */
export class RoomClock {
  private readonly clock: Room["clock"];

  constructor(
    room: Room,
    private readonly match: MatchPort,
    private readonly runtimeState: ClockRuntimeState,
  ) {
    this.clock = room.clock;
    // A hook that sleeps in a pause would keep a player from joining, or the room from closing.
    wrap<(ms: number) => Promise<void>>(
      room.clock,
      "duration",
      (duration) => (ms: number) =>
        match.clock.owner.standsStill()
          ? new Promise((resolve) => onWallClock(() => setTimeout(resolve, ms)))
          : duration(ms),
    );
    wrap<() => void>(room.clock, "start", (start) => () => {
      start();
      runtimeState.clockZeroMs = match.clock.elapsedMs;
      this.show();
    });
  }

  private get timers(): Delayed[] {
    return this.clock.delayed as unknown as Delayed[];
  }

  /** Lets match time pass. Timers are not run. */
  advance(deltaMs: number): void {
    const before = this.clock.elapsedTime;
    this.match.clock.pendingMs += deltaMs;
    this.show();
    this.clock.deltaTime = this.clock.elapsedTime - before;
  }

  /** Whether `runTimers` would run any of the game's code. */
  hasDueTimer(): boolean {
    const isDue = (timer: Delayed): boolean => this.isDue(timer);
    return this.match.clock.due() !== undefined || this.timers.some(isDue);
  }

  /** Ages the timers by the last advance, and runs those that are due, in Colyseus's own order. */
  runTimers(onThrow: (error: unknown) => void): void {
    const { timers } = this;
    const matchClock = this.match.clock;
    const { deltaTime } = this.clock;
    for (let i = timers.length - 1; i >= 0; i--) {
      const timer = timers[i];
      if (!timer.active) continue;
      if (this.isDue(timer) && isResolver(timer.handler)) matchClock.awaited.add(timer);
      timer.tick(deltaTime);
    }
    for (let timer = matchClock.due(); timer; timer = matchClock.due()) {
      try {
        const result = matchClock.fire(timer);
        if (result instanceof Promise) result.catch(onThrow);
      } catch (error) {
        onThrow(error);
      }
    }
  }

  /** Spent timers go now, so that their going is never a change of its own later. */
  beforeCapture(): void {
    const { timers } = this;
    this.runtimeState.timers = timers;
    for (let i = timers.length - 1; i >= 0; i--) {
      if (timers[i].active) continue;
      if (timers[i].type === AWAITED_DURATION) this.match.clock.awaited.add(timers[i]);
      timers.splice(i, 1);
    }
  }

  afterRestore(): void {
    Object.assign(this.clock, { delayed: this.runtimeState.timers });
    this.show();
  }

  /** After a commit: warns of a timer that is pending again although the code after its `await` has run. */
  reportSpentAwaits(): void {
    const { clock, reporter } = this.match;
    const spent = [...this.timers, ...clock.state.timers].filter((timer) =>
      clock.awaited.has(timer),
    );
    if (spent.length === 0) return;
    const message = `${spent.length} awaited timer(s) had already finished, so the code after the \`await\` will not run again. Use a timer with a callback there.`;
    reporter.fault(new DoOverError("not_rewound", message), "warn");
  }

  private isDue({ active, paused, elapsedTime, time }: Delayed): boolean {
    return active && !paused && elapsedTime + this.clock.deltaTime >= time;
  }

  /** Colyseus's clock counts whole milliseconds. */
  private show(): void {
    const matchClock = this.match.clock;
    this.clock.elapsedTime = Math.round(matchClock.elapsedMs - this.runtimeState.clockZeroMs);
    this.clock.currentTime = matchClock.now();
  }
}
