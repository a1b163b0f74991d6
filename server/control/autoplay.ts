import type { SentMessage } from "../../shared/playback/messages.js";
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
  /** How many of the messages on the way to the next tick have been delivered. */
  private delivered = 0;

  /** `show` restores the requested tick and emits the status. `deliver` sends a recorded message again. */
  constructor(
    private readonly scrubber: Scrubber,
    private readonly show: () => Awaitable<void>,
    private readonly onError: (error: unknown) => void,
    private readonly deliver: (message: SentMessage) => void,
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
      if (from !== this.tick) {
        this.timeMs = yield* wait(history.timeAt(from));
        this.delivered = 0;
      }
      this.timeMs += passedMs * this.speed;
      const tick = Math.max(from, yield* wait(history.tickAt(this.timeMs)));
      const { due, early } = yield* this.messagesUpTo(history, from, tick);
      if (!this.playing || scrubber.wantedTick !== from) return;
      const unsent = due.slice(this.delivered);
      this.tick = tick;
      this.delivered = early;
      // Once one has had to wait for the patch, those of later ticks wait too, and stay in order.
      const waitsFrom = unsent.find(({ afterPatch }) => afterPatch)?.tick ?? tick;
      const waits = (sent: SentMessage): boolean =>
        sent.afterPatch === true || sent.tick > waitsFrom;
      for (const sent of unsent) if (!waits(sent)) this.deliver(sent);
      if (tick >= history.headTick) this.halt();
      if (tick !== from) scrubber.request(tick, true);
      yield* wait(this.show());
      if (scrubber.wantedTick === tick)
        for (const sent of unsent) if (waits(sent)) this.deliver(sent);
    } catch (error) {
      this.halt();
      this.onError(error);
    } finally {
      this.busy = false;
    }
  }

  /**
   * The messages after the tick `from` that play has reached. In a room with no step loop, the last
   * `early` of them are on the way to the tick after `tick`, which may still be far off.
   */
  private *messagesUpTo(
    history: History,
    from: number,
    tick: number,
  ): Task<{ due: SentMessage[]; early: number }> {
    const next = Math.min(tick + 1, history.headTick);
    const all = from < next ? yield* wait(history.messagesIn?.(from + 1, next) ?? []) : [];
    if (all.length === 0) return { due: all, early: 0 };
    const sinceTickMs = this.timeMs - (yield* wait(history.timeAt(tick)));
    const end = all.findIndex((sent) => sent.tick > tick && (sent.ms ?? Infinity) > sinceTickMs);
    const due = end < 0 ? all : all.slice(0, end);
    return { due, early: due.filter((sent) => sent.tick > tick).length };
  }
}
