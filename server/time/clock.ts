import { DoOverError } from "../../shared/errors.js";
import { TIME_SLACK_MS } from "../../shared/timeline/timeline.js";
import { randomAt } from "./random.js";
import { MatchTimer, type TimerHome } from "./timer.js";

/** Numbers given to timers lie far above Node's own, so `clearTimeout(+handle)` can tell them apart. */
const FIRST_TIMER_ID = 2 ** 30;

/** The part of the clock that is journaled. Time itself is not: every tick already has its own. */
export interface ClockState {
  /** `Date.now()` and `performance.now()` when the clock began. */
  epochMs: number;
  performanceMs: number;
  /** How long it had run when the recording began. */
  originMs: number;
  seed: number;
  draws: number;
  nextTimerId: number;
  timers: MatchTimer[];
}

/** Whether a callback is the `resolve` of a promise, as in `new Promise((resolve) => setTimeout(resolve, 500))`. */
export function isResolver(callback: unknown): boolean {
  if (typeof callback !== "function" || callback.name !== "") return false;
  return Function.prototype.toString.call(callback).endsWith("[native code] }");
}

/** What a clock needs to know of the match that it belongs to. */
export interface ClockOwner {
  /** The object whose methods timers may name. */
  timerOwner(): object;
  /** Whether time has stopped for now, so that code which sleeps on it would hang. */
  standsStill(): boolean;
  /** Whether a global timer is being set by other code than the game's, judging by the stack. */
  isForeignCall(callers: NodeJS.CallSite[]): boolean;
}

/** Match time, the timers that run on it, and the match's random generator. */
export class MatchClock implements TimerHome {
  readonly state: ClockState;
  /** The match time of the last tick, or of the shown one. */
  tickMs = 0;
  /** How much has passed since. */
  pendingMs = 0;

  /** Timers that have woken an `await`, which no rewind can put back to sleep (T2). */
  readonly awaited = new WeakSet<object>();

  /** What timers may name besides the owner's methods, such as a `Match`'s own. */
  readonly named = new Map<string, () => unknown>();

  /** Told when a timer is set or moved. */
  onTimer: () => void = () => undefined;

  /** Asks the world outside the match, in a way that a replay can repeat if the runtime has one. */
  ask = (_name: string, work: () => unknown): unknown => work();

  constructor(
    seed: number,
    readonly owner: ClockOwner,
  ) {
    const began = { epochMs: Date.now(), performanceMs: performance.now(), originMs: 0 };
    this.state = { ...began, seed, draws: 0, nextTimerId: FIRST_TIMER_ID, timers: [] };
  }

  get elapsedMs(): number {
    return this.state.originMs + (this.tickMs + this.pendingMs);
  }

  now(): number {
    return this.state.epochMs + Math.round(this.elapsedMs);
  }

  random(): number {
    return randomAt(this.state.seed, this.state.draws++);
  }

  reseed(seed: number): void {
    Object.assign(this.state, { seed, draws: 0 });
  }

  /** Makes now the time of tick 0. */
  restart(): void {
    this.state.originMs = this.elapsedMs;
    this.tickMs = this.pendingMs = 0;
  }

  /** Makes now the time of the last tick. */
  commitTick(): void {
    this.tickMs += this.pendingMs;
    this.pendingMs = 0;
  }

  schedule(
    callback: MatchTimer["callback"],
    delayMs: unknown,
    args: unknown[],
    repeats: boolean,
  ): MatchTimer {
    if (typeof callback !== "function") this.methodNamed(callback);
    const delay = Number(delayMs) >= 1 ? Number(delayMs) : 1;
    const timer = new MatchTimer(this, this.state.nextTimerId++, callback, args, delay, repeats);
    this.keep(timer);
    return timer;
  }

  keep(timer: MatchTimer): void {
    if (!this.state.timers.includes(timer)) this.state.timers.push(timer);
    this.onTimer();
  }

  forget(timer: MatchTimer): void {
    const index = this.state.timers.indexOf(timer);
    if (index >= 0) this.state.timers.splice(index, 1);
  }

  /** The timer that is due first, if any is due by now. */
  due(): MatchTimer | undefined {
    const { timers } = this.state;
    let first: MatchTimer | undefined;
    for (let i = 0; i < timers.length; i++) {
      if (timers[i].dueMs < (first?.dueMs ?? this.elapsedMs + TIME_SLACK_MS)) first = timers[i];
    }
    return first;
  }

  /** Runs a timer that is due, and returns what its callback did. */
  fire(timer: MatchTimer): unknown {
    const { callback, args } = timer;
    if (timer.repeats) timer.dueMs += timer.delayMs;
    else this.forget(timer);
    if (isResolver(callback)) this.awaited.add(timer);
    if (typeof callback === "function") return callback.apply(timer, args);
    return this.methodNamed(callback).apply(this.owner.timerOwner(), args);
  }

  private methodNamed(name: string): (...args: unknown[]) => unknown {
    const method: unknown = this.named.get(name) ?? Reflect.get(this.owner.timerOwner(), name);
    if (typeof method === "function" && name !== "constructor") return method as () => unknown;
    const owner = this.owner.timerOwner().constructor?.name ?? "The world";
    throw new DoOverError(
      "bad_argument",
      `${owner} has no method "${String(name)}" for a timer to call.`,
    );
  }
}
