import type { History } from "../history/history.js";
import { start, wait, type Awaitable, type Task } from "../scheduling/task.js";
import type { Scrubber } from "./scrubber.js";

const FRAME_MS = 1000 / 30;
/** After a stall, play goes on from where it was rather than skip. */
const LONGEST_FRAME_MS = 250;

/** Moves the shown position by itself: an instant replay, or a tape being watched. */
export class Autoplay {
  speed = 1;
  private timer: NodeJS.Timeout | undefined;
  private timeMs = 0;
  /** The tick that playback last asked for. Any other position means that somebody has sought. */
  private tick = -1;
  private busy = false;

  /** `show` restores the requested tick and emits the status. */
  constructor(
    private readonly scrubber: Scrubber,
    private readonly show: () => Awaitable<void>,
    private readonly onError: (error: unknown) => void,
  ) {}

  get playing(): boolean {
    return this.timer !== undefined;
  }

  play(history: History): void {
    if (this.timer) return;
    let last = performance.now();
    this.tick = -1;
    this.timer = setInterval(() => {
      const now = performance.now();
      const passedMs = Math.min(now - last, LONGEST_FRAME_MS);
      last = now;
      if (!this.busy) void start(this.frame(history, passedMs));
    }, FRAME_MS);
  }

  halt(): void {
    clearInterval(this.timer);
    this.timer = undefined;
  }

  private *frame(history: History, passedMs: number): Task<void> {
    const { scrubber } = this;
    const from = scrubber.wantedTick;
    this.busy = true;
    try {
      if (from !== this.tick) this.timeMs = yield* wait(history.timeAt(from));
      this.timeMs += passedMs * this.speed;
      const tick = Math.max(from, yield* wait(history.tickAt(this.timeMs)));
      if (!this.playing || scrubber.wantedTick !== from) return;
      this.tick = tick;
      if (tick >= history.headTick) this.halt();
      if (tick !== from) scrubber.request(tick, true);
      yield* wait(this.show());
    } catch (error) {
      this.halt();
      this.onError(error);
    } finally {
      this.busy = false;
    }
  }
}
