import { concatBytes } from "../../shared/bytes.js";
import { DoOverError, messageOf } from "../../shared/errors.js";
import { Backlog } from "./backlog.js";
import type { TapeSink, TapeStore } from "./store.js";
import { LostTapeError } from "./tape-id.js";

const FIRST_RETRY_MS = 250;
const LONGEST_RETRY_MS = 5000;
/** A call to the store that takes this long is reported as an outage. It is still waited for. */
const STALL_MS = 20_000;
const NO_ANSWER = `the store has not answered for ${STALL_MS / 1000} s`;
/** After a failed `close`, a host may save again under a name, so the sink stays open this long. */
const LATE_CLOSE_MS = 10 * 60_000;
/** Joining more than this at once would delay a tick. */
const BATCH_BYTES = 4 * 1024 * 1024;

export interface TapeWriterOptions {
  store: TapeStore;
  id: string;
  /** Called once for each outage. */
  onError(error: DoOverError): void;
  onDurable(tick: number): void;
}

interface Waiter {
  /** How many bytes must be safe; Infinity to wait for the sink to be closed. */
  until: number;
  /** The attempts begun before it came, whose failure is not yet its own. */
  attempts: number;
  resolve(): void;
  reject(error: DoOverError): void;
}

/** Carries a tape's bytes to a store, in order and through its outages, without making anyone wait. */
export class TapeWriter {
  private state: "open" | "closing" | "closed" | "dropped" = "open";
  private sink: TapeSink | undefined;
  private queue: Uint8Array[] = [];
  private givenBytes = 0;
  /** Where the queue starts. It is past `safeBytes` by what the sink has spooled. */
  private takenBytes = 0;
  private safeBytes = 0;
  private readonly backlog = new Backlog();
  private spoolRefused = false;
  private checkpoints: { bytes: number; tick: number }[] = [];
  private waiters: Waiter[] = [];
  private running: Promise<void> | undefined;
  private attempts = 0;
  private retryMs = FIRST_RETRY_MS;
  private inOutage = false;
  private retryTimer: NodeJS.Timeout | undefined;
  private stallTimer: NodeJS.Timeout | undefined;
  private closeTimer: NodeJS.Timeout | undefined;
  private removed = false;

  constructor(private readonly options: TapeWriterOptions) {
    this.run();
  }

  /** The bytes that wait in memory. */
  get backlogBytes(): number {
    return this.state === "dropped" ? 0 : this.givenBytes - this.takenBytes;
  }

  /** Queues bytes, which the caller must not change afterwards. */
  write(bytes: Uint8Array): void {
    if (this.state === "dropped" || bytes.length === 0) return;
    this.givenBytes += bytes.length;
    if (this.state === "closed") return;
    this.queue.push(bytes);
    this.backlog.given(this.givenBytes);
    this.run();
  }

  /** Says that the bytes so far hold the match up to `tick`. */
  checkpoint(tick: number): void {
    if (this.state === "dropped") return;
    // After a commit, earlier bytes hold the surviving match only as far as the commit's tick.
    for (let i = this.checkpoints.length - 1; this.checkpoints[i]?.tick > tick; i--) {
      this.checkpoints[i].tick = tick;
    }
    if (this.checkpoints.at(-1)?.bytes === this.givenBytes) this.checkpoints.pop();
    this.checkpoints.push({ bytes: this.givenBytes, tick });
    if (this.safeBytes === this.givenBytes) queueMicrotask(() => this.settle());
  }

  /** Resolves once everything written so far is safe. After a rejection, writing is still retried. */
  flushed(): Promise<void> {
    return this.wait(this.givenBytes);
  }

  /** Resolves once everything is safe and the tape is closed. */
  async close(): Promise<void> {
    clearTimeout(this.closeTimer);
    if (this.state === "open") this.state = "closing";
    try {
      await this.wait(Infinity);
    } catch (error) {
      if (this.state === "closing" && !this.waiters.some(({ until }) => until === Infinity)) {
        this.state = "open";
        clearTimeout(this.closeTimer);
        // Nobody is waiting by then, and `onError` has told of the outage.
        this.closeTimer = setTimeout(() => this.close().catch(() => undefined), LATE_CLOSE_MS);
        this.closeTimer.unref();
      }
      throw error;
    }
  }

  /** Drops what is not yet written and deletes the tape, if this writer made it. */
  async discard(): Promise<void> {
    const wasClosed = this.state === "closed";
    this.abandon();
    const remove = async (): Promise<void> => {
      await this.running;
      if (!this.sink || this.removed) return;
      // A sink that cannot be abandoned lets go of what it holds only when it is closed.
      if (!wasClosed && !this.sink.abandon) await this.closeQuietly(this.sink);
      await this.options.store.remove(this.options.id);
      this.removed = true;
    };
    let timer: NodeJS.Timeout | undefined;
    const stalled = new Promise<never>((_, reject) => {
      timer = setTimeout(() => reject(new Error(NO_ANSWER)), STALL_MS);
    });
    try {
      await Promise.race([remove(), stalled]);
    } catch (cause) {
      const message = `Tape ${this.options.id} could not be deleted: ${messageOf(cause)}`;
      throw new DoOverError("store_failed", message, { cause });
    } finally {
      clearTimeout(timer);
    }
  }

  /** Stops for good, and leaves the tape as it stands. */
  abandon(): void {
    if (this.state === "closed" || this.state === "dropped") return;
    this.state = "dropped";
    this.queue = [];
    this.checkpoints = [];
    this.backlog.clear();
    for (const timer of [this.retryTimer, this.stallTimer, this.closeTimer]) clearTimeout(timer);
    for (const waiter of this.waiters.splice(0)) waiter.reject(this.ended());
    this.guard(() => this.sink?.abandon?.());
  }

  private async closeQuietly(sink: TapeSink): Promise<void> {
    try {
      await sink.close();
    } catch {
      // The tape is about to be deleted.
    }
  }

  private ended(): DoOverError {
    const how = this.state === "closed" ? "closed" : "given up";
    const message = `Tape ${this.options.id} was ${how} before all of it was written.`;
    return new DoOverError("store_failed", message);
  }

  private wait(until: number): Promise<void> {
    return new Promise((resolve, reject) => {
      if (this.state === "dropped") return reject(this.ended());
      this.waiters.push({ until, attempts: this.attempts, resolve, reject });
      this.settle();
      if (this.waiters.length === 0) return;
      if (this.running && !this.stallTimer) this.watch();
      this.stallTimer?.ref();
      this.retryNow();
    });
  }

  /** Starts the loop of calls to the store, a microtask later so that one tick's writes are joined. */
  private run(): void {
    this.running ??= Promise.resolve().then(async () => {
      for (let step = this.nextStep(); step; step = this.nextStep()) await step();
      clearTimeout(this.stallTimer);
      this.stallTimer = this.running = undefined;
    });
  }

  private nextStep(): (() => Promise<void>) | undefined {
    const { sink, state } = this;
    if (state === "closed" || state === "dropped") return undefined;
    if (this.retryTimer) return this.canSpool() ? () => this.spool() : undefined;
    if (!sink) return () => this.attempt(() => this.create());
    if (this.safeBytes < this.givenBytes) return () => this.attempt(() => this.writeBatch(sink));
    return state === "closing" ? () => this.attempt(() => this.closeSink(sink)) : undefined;
  }

  private async attempt(call: () => Promise<void>): Promise<void> {
    this.attempts++;
    this.watch();
    try {
      await call();
    } catch (error) {
      this.spoolRefused = false;
      // Whoever hears of the failure may be about to exit.
      while (this.canSpool()) await this.spool();
      this.fail(error, this.attempts);
      if (this.waiters.length === 0) this.retryLater();
      return;
    }
    this.retryMs = FIRST_RETRY_MS;
    this.inOutage = false;
    this.settle();
  }

  private async create(): Promise<void> {
    this.sink = await this.options.store.create(this.options.id);
    if (this.state === "dropped") this.sink.abandon?.();
  }

  /** Offers the head of the queue. It stays there if refused, so a retry has at least those bytes. */
  private async offer(
    take: (offset: number, bytes: Uint8Array) => Promise<unknown>,
  ): Promise<void> {
    let count = 1;
    for (let size = this.queue[0]?.length; count < this.queue.length; count++) {
      if ((size += this.queue[count].length) > BATCH_BYTES) break;
    }
    if (count > 1) this.queue.unshift(concatBytes(this.queue.splice(0, count)));
    const batch = this.queue.at(0);
    await take(this.takenBytes, batch ?? new Uint8Array(0));
    if (!batch) return;
    this.queue.shift();
    this.takenBytes += batch.length;
  }

  private async writeBatch(sink: TapeSink): Promise<void> {
    await this.offer((offset, bytes) => sink.write(offset, bytes));
    this.safeBytes = this.takenBytes;
    this.backlog.confirmed(this.safeBytes);
  }

  private canSpool(): boolean {
    return this.queue.length > 0 && this.sink?.spool !== undefined && !this.spoolRefused;
  }

  /** What the spool refuses waits in memory, as it would without one. */
  private spool(): Promise<void> {
    return this.offer(async (offset, bytes) => {
      if (!(await this.sink?.spool?.(offset, bytes))) throw new Error("There is no spool.");
    }).catch(() => void (this.spoolRefused = true));
  }

  private async closeSink(sink: TapeSink): Promise<void> {
    await sink.close();
    if (this.state !== "dropped") this.state = "closed";
    this.queue = [];
    this.backlog.clear();
    clearTimeout(this.closeTimer);
  }

  /** Tells whoever waits for bytes that are now safe. */
  private settle(): void {
    const passed = this.checkpoints.findLastIndex(({ bytes }) => bytes <= this.safeBytes);
    const reached = this.checkpoints.splice(0, passed + 1).at(-1);
    if (reached) this.guard(() => this.options.onDurable(reached.tick));
    const closed = this.state === "closed";
    this.waiters = this.waiters.filter((waiter) => {
      const until = closed ? Math.min(waiter.until, this.givenBytes) : waiter.until;
      if (this.sink && until <= this.safeBytes) waiter.resolve();
      else if (closed) waiter.reject(this.ended());
      else return true;
      return false;
    });
  }

  /** Reports an outage, and rejects those who came before the attempt that failed. */
  private fail(cause: unknown, attempt: number): void {
    if (this.state === "dropped") return;
    const taken = cause instanceof DoOverError && cause.code === "tape_exists";
    const reason = messageOf(cause).replace(/\.$/, "");
    const problem = `Tape ${this.options.id} is not being saved: ${reason}.`;
    const failure =
      cause instanceof LostTapeError
        ? new LostTapeError(`${problem} It cannot be finished. The next match is not affected.`)
        : new DoOverError("store_failed", `${problem} Writing is retried.`, { cause });
    const error = taken ? cause : failure;
    const isNews = !this.inOutage;
    this.inOutage = true;
    for (const waiter of this.waiters) if (waiter.attempts < attempt) waiter.reject(error);
    this.waiters = this.waiters.filter((waiter) => waiter.attempts >= attempt);
    if (isNews) this.guard(() => this.options.onError(error));
  }

  private retryNow(): void {
    clearTimeout(this.retryTimer);
    this.retryTimer = undefined;
    this.run();
  }

  private retryLater(): void {
    if (this.state === "dropped") return;
    this.retryTimer = setTimeout(() => this.retryNow(), this.retryMs).unref();
    this.retryMs = Math.min(this.retryMs * 2, LONGEST_RETRY_MS);
  }

  /** The timer keeps the process alive only while someone waits for its verdict. */
  private watch(): void {
    clearTimeout(this.stallTimer);
    this.stallTimer = setTimeout(() => {
      this.stallTimer = undefined;
      this.fail(new Error(NO_ANSWER), Infinity);
    }, STALL_MS);
    if (this.waiters.length === 0) this.stallTimer.unref();
  }

  /** A fault in a callback must not stop the writing. */
  private guard(call: () => void): void {
    try {
      call();
    } catch (error) {
      process.emitWarning(`A callback of tape ${this.options.id} threw: ${messageOf(error)}`);
    }
  }
}
