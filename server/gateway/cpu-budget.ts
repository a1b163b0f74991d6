import { limits } from "../../shared/limits.js";
import { TokenBucket } from "../scheduling/token-bucket.js";

/** One client's messages get at most this much of the event loop, after a first burst. */
const MS_PER_SECOND = 200;
const BURST_MS = 20;
/** What a reply costs, since it is written after the job has returned. */
const REPLY_MS = 0.05;
/** Slow commands have limits of their own, and one of them must not delay the next. */
const DEAREST_MS = 15;
const REST_MS = 8;

/** Runs one client's messages in order: at once, unless they come so fast that other rooms would wait. */
export class CpuBudget {
  private readonly jobs: (() => void)[] = [];
  private readonly bucket = new TokenBucket(BURST_MS, MS_PER_SECOND);
  private timer: NodeJS.Timeout | undefined;

  /** Past the limit the oldest is dropped, because even a refusal takes time to send. */
  add(job: () => void): void {
    if (this.jobs.push(job) > limits.unreadCommands) this.jobs.shift();
    if (!this.timer) this.drain();
  }

  stop(): void {
    clearTimeout(this.timer);
    this.jobs.length = 0;
  }

  private readonly drain = (): void => {
    this.timer = undefined;
    while (this.jobs.length > 0 && this.bucket.left > 0) {
      const began = performance.now();
      this.jobs.shift()?.();
      this.bucket.spend(Math.min(DEAREST_MS, performance.now() - began + REPLY_MS));
    }
    if (this.jobs.length > 0) this.timer ??= setTimeout(this.drain, REST_MS);
  };
}
