/** Turns a drag into seeks: one in flight at a time, and then only the latest position. */
export class Seeker {
  readonly #send: (tick: number) => Promise<boolean>;
  readonly #changed: () => void;
  readonly #isHeard: () => boolean;
  #wanted: number | undefined;
  #dragging = false;
  #flight: Promise<boolean> | undefined;

  /** `send` resolves false if the seek was refused. The handle moves only while the server `isHeard`. */
  constructor(
    send: (tick: number) => Promise<boolean>,
    changed: () => void,
    isHeard: () => boolean,
  ) {
    this.#isHeard = isHeard;
    this.#send = send;
    this.#changed = changed;
  }

  /** Where the user has put the handle, for as long as the server's word on it may be stale. */
  get heldTick(): number | undefined {
    return this.#wanted;
  }

  /** While seeks are on their way: resolves with whether the last of them landed. */
  get flight(): Promise<boolean> | undefined {
    return this.#flight;
  }

  seek(tick: number): void {
    if (!this.#isHeard()) return this.#changed();
    this.#wanted = tick;
    this.#flight ??= this.#fly();
    this.#changed();
  }

  drag(dragging: boolean): void {
    this.#dragging = dragging;
    this.#release();
  }

  async #fly(): Promise<boolean> {
    let sent: number | undefined;
    let landed = true;
    while (this.#wanted !== undefined && this.#wanted !== sent) {
      sent = this.#wanted;
      landed = await this.#send(sent);
    }
    this.#flight = undefined;
    this.#release();
    return landed;
  }

  #release(): void {
    if (!this.#dragging && !this.#flight) this.#wanted = undefined;
    this.#changed();
  }
}
