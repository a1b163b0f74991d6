import type { Awaitable } from "./task.js";

const SHORTEST_GAP_MS = 15;
/** Seeks get at most a quarter of the event loop, however fast they come. */
const GAP_PER_BUSY_MS = 3;

/** Runs a job at once if it has not run lately, and otherwise once, later, for everyone who asked. */
export class Throttle {
  private readyAt = 0;
  private next: Promise<void> | undefined;

  constructor(private readonly job: () => Awaitable<void>) {}

  run(): Awaitable<void> {
    if (this.next) return this.next;
    const delayMs = this.readyAt - performance.now();
    if (delayMs <= 0) return this.timed();
    return (this.next = new Promise<void>((resolve) => setTimeout(resolve, delayMs)).then(() => {
      this.next = undefined;
      return this.timed();
    }));
  }

  private timed(): Awaitable<void> {
    const began = performance.now();
    try {
      return this.job();
    } finally {
      const now = performance.now();
      this.readyAt = now + Math.max(SHORTEST_GAP_MS, (now - began) * GAP_PER_BUSY_MS);
    }
  }
}
