import type { MatchParts } from "../../api/assemble.js";
import { wrap, type Method } from "../../colyseus/driver/wrap.js";
import { onWallClock } from "../../time/globals.js";

const now = (): number => onWallClock(() => performance.now());
const median = (values: number[]): number =>
  values.toSorted((a, b) => a - b)[values.length >> 1] ?? 0;

/** Times the game's callbacks, and the captures that follow them, tick by tick. */
export class CostMeter {
  private readonly gameMs: number[] = [];
  private readonly captureMs: number[] = [];
  private tick = { allMs: 0, captureMs: 0 };
  private depth = 0;

  /** `notGameMs` counts the time that the check itself has taken inside the game's callbacks. */
  constructor({ match, lifecycle }: MatchParts, notGameMs: () => number) {
    wrap<Method>(match, "runAtomically", (run) => (...args) => {
      const began = now() - notGameMs();
      this.depth++;
      try {
        return run(...args);
      } finally {
        if (--this.depth === 0) this.tick.allMs += now() - notGameMs() - began;
      }
    });
    wrap<Method>(lifecycle, "capture", (capture) => (...args) => {
      const began = now();
      capture(...args);
      if (this.depth > 0) this.tick.captureMs += now() - began;
    });
  }

  /** Medians, over the ticks in which any of the game's code ran. */
  get cost(): { gameMs: number; captureMs: number } {
    return { gameMs: median(this.gameMs), captureMs: median(this.captureMs) };
  }

  /** A tick that is run again may be slowed by the check's own breakpoints, and is not `counted`. */
  endTick(counted: boolean): void {
    const { allMs, captureMs } = this.tick;
    this.tick = { allMs: 0, captureMs: 0 };
    if (!counted || captureMs === 0) return;
    this.gameMs.push(Math.max(0, allMs - captureMs));
    this.captureMs.push(captureMs);
  }
}
