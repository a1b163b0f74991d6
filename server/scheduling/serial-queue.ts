import { onWallClock } from "../time/globals.js";
import { isPromise, start, wait, type Task } from "./task.js";

/** Runs tasks one at a time, in arrival order (C6), and at once when nothing is ahead of them. */
export class SerialQueue {
  private readonly jobs: (() => Task<void>)[] = [];
  private busy = false;
  private blocks = 0;

  /** Resolves when everything that is queued now has had its turn. Nothing, if that is already so. */
  whenDrained(): Promise<void> | undefined {
    return this.busy || this.jobs.length > 0 ? this.add(() => wait(undefined)) : undefined;
  }

  add<T>(task: () => Task<T | PromiseLike<T>>): Promise<T> {
    return new Promise<T>((resolve, reject) => {
      this.jobs.push(function* () {
        try {
          // A promise that the task returns is waited for by its caller, but not by the queue.
          resolve(yield* task());
        } catch (error) {
          reject(error);
        }
      });
      this.drain();
    });
  }

  /** Holds tasks back while game code runs, so that none sees half a step. */
  block(): void {
    this.blocks++;
  }

  unblock(): void {
    if (--this.blocks === 0 && this.jobs.length > 0) this.drain();
  }

  private drain(): void {
    while (!this.busy && this.blocks === 0 && this.jobs.length > 0) {
      const job = this.jobs.shift() as () => Task<void>;
      this.busy = true;
      const result = onWallClock(() => start(job()));
      if (!isPromise(result)) this.busy = false;
      else {
        void result.then(() => {
          this.busy = false;
          this.drain();
        });
      }
    }
  }
}
