import type { Steps } from "../../shared/steps.js";

/** Runs jobs in order, a step at a time between other work, so that sealing never delays a tick. */
export class SealQueue {
  private readonly jobs: Steps<void>[] = [];
  private scheduled: NodeJS.Immediate | undefined;

  constructor(private readonly onError: (error: unknown) => void) {}

  add(job: Steps<void>): void {
    this.jobs.push(job);
    this.scheduled ??= setImmediate(this.pump);
  }

  /** Finishes everything now. */
  drain(): void {
    while (this.jobs.length > 0) this.step();
    clearImmediate(this.scheduled);
    this.scheduled = undefined;
  }

  private readonly pump = (): void => {
    this.step();
    this.scheduled = this.jobs.length > 0 ? setImmediate(this.pump) : undefined;
  };

  private step(): void {
    try {
      if (this.jobs[0]?.next().done) this.jobs.shift();
    } catch (error) {
      this.jobs.shift();
      this.onError(error);
    }
  }
}
