import { isPromise, start, wait, type Task } from "./task.js";

/** Runs tasks one at a time, in arrival order (C6), and at once when nothing is ahead of them. */
export class SerialQueue {
  private readonly jobs: (() => Task<void>)[] = [];
  private busy = false;
  private blocks = 0;

  /** `around` sets up the context in which each task starts, whoever queued it. */
  constructor(private readonly around: <T>(work: () => T) => T) {}

  /** True inside `runAtomically`. */
  get atomic(): boolean {
    return this.blocks > 0;
  }

  /** Resolves when everything that is queued now has run. Returns nothing if the queue is empty. */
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

  /** Runs `work` with no task in the middle of it. Those that it queues start when it is done. */
  runAtomically<T>(work: () => T): T {
    this.blocks++;
    try {
      return work();
    } finally {
      if (--this.blocks === 0 && this.jobs.length > 0) this.drain();
    }
  }

  private drain(): void {
    while (!this.busy && this.blocks === 0 && this.jobs.length > 0) {
      const job = this.jobs.shift() as () => Task<void>;
      this.busy = true;
      const result = this.around(() => start(job()));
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
