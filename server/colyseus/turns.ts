import type { Controller } from "../control/controller.js";
import { isPromise } from "../control/task.js";
import type { MatchClock } from "../match/clock.js";
import { inMatch, outside } from "../match/globals.js";

/** Runs the game's callbacks: on match time, with commands held back until each has finished. */
export class Turns {
  /** Whether a step loop makes the ticks. Without one, each turn that changes the world does (T4). */
  stepping = false;
  /** Hears what the game's code throws, which then goes on its way. */
  onThrow: (error: unknown) => void = () => undefined;
  /** Set in a replay or a check, where a rejection is a result and must not end the process. */
  contained = false;
  private depth = 0;

  constructor(
    private readonly controller: Controller,
    /** What `Date`, `Math.random` and the global timers answer to in the game's code, if not the wall. */
    public globals: MatchClock | undefined,
  ) {}

  get running(): boolean {
    return this.depth > 0;
  }

  /** A message, a hook or a timer. It is followed to the end of any promise that it returns. */
  run<T>(work: () => T): T {
    const result = this.enter(work, false);
    return isPromise(result) ? (this.follow(result, () => this.finish()) as T) : result;
  }

  /** A step, which always makes a tick. */
  step<T>(work: () => T): T {
    const result = this.enter(work, true);
    return isPromise(result) ? (this.follow(result) as T) : result;
  }

  /** Like `run`, against the head even while a position is shown (C5). */
  atHead<T>(work: (leaveEarly: () => void) => T): T {
    const leave = this.controller.visitHead();
    let result: T;
    try {
      result = this.run(() => work(leave));
    } catch (error) {
      leave();
      throw error;
    }
    if (isPromise(result)) return this.contain(Promise.resolve(result).finally(leave)) as T;
    leave();
    return result;
  }

  /** For game code that ran outside any turn, such as the end of an async one. */
  finish(): void {
    if (!this.stepping && this.depth === 0) outside(() => this.controller.lifecycle.capture(false));
  }

  private follow(result: PromiseLike<unknown>, then?: () => void): Promise<unknown> {
    const failed = (error: unknown): never => {
      this.onThrow(error);
      throw error;
    };
    return this.contain(Promise.resolve(result).catch(failed).finally(then));
  }

  private contain(result: Promise<unknown>): Promise<unknown> {
    if (this.contained) result.catch(() => undefined);
    return result;
  }

  private enter<T>(work: () => T, isStep: boolean): T {
    const { machine, lifecycle } = this.controller;
    const began = isStep ? performance.now() : 0;
    machine.queue.block();
    this.depth++;
    try {
      return this.globals ? inMatch(this.globals, work) : work();
    } catch (error) {
      this.onThrow(error);
      throw error;
    } finally {
      this.depth--;
      if (isStep) {
        machine.session?.noteSpan("step", performance.now() - began);
        lifecycle.capture(true);
      } else this.finish();
      machine.queue.unblock();
    }
  }
}
