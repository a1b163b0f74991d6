/** A timer on match time. It stands still in a pause, and a rewind brings it back. */
export class MatchTimer {
  /** @internal */
  dueMs: number;
  /** @internal */
  active = true;

  /** @internal */
  constructor(
    /** @internal */ readonly clock: TimerHome,
    /** @internal */ readonly id: number,
    /** @internal A function, or the name of one of the room's methods. */
    readonly callback: string | ((...args: unknown[]) => unknown),
    /** @internal */ readonly args: unknown[],
    /** @internal */ readonly delayMs: number,
    /** @internal */ readonly repeats: boolean,
  ) {
    this.dueMs = clock.elapsedMs + delayMs;
  }

  /** Stops it from firing. */
  clear(): void {
    this.active = false;
    this.clock.forget(this);
  }

  // The rest is what Node's own handles offer, for code that runs under `captureGlobals`.

  /** @internal */
  close(): this {
    this.clear();
    return this;
  }

  /** @internal */
  refresh(): this {
    this.dueMs = this.clock.elapsedMs + this.delayMs;
    if (this.active) this.clock.keep(this);
    return this;
  }

  /** @internal */
  ref(): this {
    return this;
  }

  /** @internal */
  unref(): this {
    return this;
  }

  /** @internal */
  hasRef(): boolean {
    return true;
  }

  // Node's own `clearTimeout`, which a module may have kept from before the globals were captured, sets
  // `_onTimeout` to null on any handle that has one, and then leaves a `_destroyed` one alone.

  /** @internal */
  get _onTimeout(): unknown {
    return this.callback;
  }

  /** @internal */
  set _onTimeout(_cleared: unknown) {
    this.clear();
  }

  /** @internal */
  get _destroyed(): boolean {
    return !this.active;
  }

  /** @internal */
  [Symbol.toPrimitive](): number {
    return this.id;
  }
}

/** @internal */
export interface TimerHome {
  readonly elapsedMs: number;
  keep(timer: MatchTimer): void;
  forget(timer: MatchTimer): void;
}
