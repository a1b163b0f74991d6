/** The clock of a 0.18 SDK room whose server calls `defineInput`. */
interface SyncedClock {
  serverNow(): number;
  lastServerTime(): number;
  smoothedRtt(): number;
  sample(serverMs: number, rttMs: number): void;
  reset(): void;
  setRenderTau(ms: number): void;
  _renderTau: number;
}

interface InputHandle {
  /** An input that the server has yet to confirm. A reconciler predicts what this gives. */
  at(seq: number): unknown;
  /** When it changes, reconcilers start again from the state. `reset()` would also break the stream. */
  _epoch: number;
}

interface Decoded {
  refs: Map<number, Record<string, unknown>>;
  callbacks: Record<number, Record<string, ((value: unknown) => void)[]>>;
}

/** What prediction uses of a room. Older SDKs and other transports have only some of it. */
interface SdkRoom {
  clock?: Partial<SyncedClock>;
  serializer?: { decoder?: { root: Decoded } };
  input(): InputHandle;
  onStateChange?(callback: () => void): unknown;
}

/** How many samples `Predict` keeps of each field. */
const SAMPLES = 16;
/** The SDK takes a server time of 0 to mean that it has none. */
const EARLIEST_MS = 1e-3;
/** The SDK corrects a smaller error than this by itself. */
const CLOCK_ERROR_MS = 50;

const byRoom = new WeakMap<object, Prediction>();

/** A room does not lead to its `Predict` objects, so their listeners are known by a member they use. */
const takesSamples = (listener: unknown): boolean => String(listener).includes(".slotBuf");

/**
 * Keeps the SDK's `Predict` on the shown position while the match is frozen. Left alone it assumes
 * that server time always runs forward, and draws from samples of a future that was discarded.
 */
export class Prediction {
  readonly #room: SdkRoom;
  readonly #clock: SyncedClock | undefined;
  #input: InputHandle | undefined;
  #frozen = false;
  #renderTau = 0;
  /** Play has resumed, and no patch has come since. */
  #resuming = false;

  /** One for each room, however many remotes it has. */
  static of(room: object): Prediction {
    const prediction = byRoom.get(room) ?? new Prediction(room as SdkRoom);
    byRoom.set(room, prediction);
    return prediction;
  }

  private constructor(room: SdkRoom) {
    this.#room = room;
    room.onStateChange?.(() => this.#onPatch());
    if (!room.clock?.setRenderTau) return;
    const clock = (this.#clock = room.clock as SyncedClock);
    const running = clock.serverNow.bind(clock);
    clock.serverNow = () => (this.#frozen ? clock.lastServerTime() : running());
  }

  setFrozen(frozen: boolean): void {
    if (frozen === this.#frozen) return;
    this.#frozen = frozen;
    this.#resuming = !frozen;
    if (frozen) this.#stopClock();
    else this.#startClock();
    this.#showState();
  }

  #onPatch(): void {
    const clock = this.#resuming ? this.#clock : undefined;
    this.#resuming = false;
    // If play went on straight after a seek, only this patch has the time that it went on from.
    const isOff =
      clock &&
      Math.abs(clock.serverNow() - clock.lastServerTime()) > CLOCK_ERROR_MS + clock.smoothedRtt();
    if (isOff) this.#startClock();
    if (isOff || this.#frozen) this.#showState();
  }

  #stopClock(): void {
    if (!this.#clock) return;
    // With no smoothing, `renderNow` is `serverNow`.
    this.#renderTau = this.#clock._renderTau;
    this.#clock.setRenderTau(0);
  }

  #startClock(): void {
    const clock = this.#clock;
    // A clock of the game's own can at least forget that it ran on through the pause.
    if (!clock) return this.#room.clock?.reset?.();
    const [shownMs, rttMs] = [clock.lastServerTime(), clock.smoothedRtt()];
    clock.reset();
    clock.sample(Math.max(shownMs, EARLIEST_MS), rttMs || -1);
    clock.setRenderTau(this.#renderTau);
  }

  /** Replaces every sample and every prediction with the state as it is now. */
  #showState(): void {
    const decoded = this.#room.serializer?.decoder?.root;
    for (const [refId, fields] of Object.entries(decoded?.callbacks ?? {})) {
      for (const [field, listeners] of Object.entries(fields)) {
        const value = decoded?.refs.get(Number(refId))?.[field];
        if (typeof value !== "number") continue;
        for (const sample of listeners.filter(takesSamples)) {
          for (let i = 0; i < SAMPLES; i++) sample(value);
        }
      }
    }
    this.#input ??= this.#findInput();
    if (this.#input) this.#input._epoch++;
  }

  /** The first call of `input()` fixes its options, so this waits for a round trip to show that the game has made it. */
  #findInput(): InputHandle | undefined {
    if (!this.#clock?.smoothedRtt()) return undefined;
    const input = this.#room.input();
    const at = input.at.bind(input);
    // The server drops what is sent while frozen, so none of it is predicted.
    input.at = (seq) => (this.#frozen ? undefined : at(seq));
    return input;
  }
}
