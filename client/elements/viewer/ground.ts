import { findPositions, groundAxes, type Pose, type Tape } from "doover/tape";
import type { Bounds, Point } from "./camera.js";

const SAMPLES = 8;

/** The floor of a world: which two axes it has, and how far things have been seen to go on it. */
export class Ground {
  private low = [Infinity, Infinity, Infinity];
  private high = [-Infinity, -Infinity, -Infinity];
  private axes = [0, 1];

  get bounds(): Bounds {
    const [x, y] = this.axes.map((axis) => this.low[axis]);
    if (x === Infinity) return { x: -5, y: -5, width: 10, height: 10 };
    const [width, height] = this.axes.map((axis) => this.high[axis] - this.low[axis]);
    // One thing alone, or a row of them, has no extent of its own.
    const least = Math.max(width, height) / 20 || 10;
    const [wide, tall] = [Math.max(width, least), Math.max(height, least)];
    return { x: x - (wide - width) / 2, y: y - (tall - height) / 2, width: wide, height: tall };
  }

  flat({ position }: Pose): Point {
    return [position[this.axes[0]], position[this.axes[1]] ?? 0];
  }

  include(poses: Pose[]): void {
    if (poses.length === 0) return;
    for (const { position } of poses) {
      for (const axis of [0, 1, 2]) {
        this.low[axis] = Math.min(this.low[axis], position[axis] ?? 0);
        this.high[axis] = Math.max(this.high[axis], position[axis] ?? 0);
      }
    }
    this.axes = groundAxes([{ position: this.low }, { position: this.high }]);
  }

  /** Looks at a few ticks from all over a tape, so that the picture holds still as it plays. */
  async survey(tape: Tape): Promise<void> {
    const { firstTick, headTick } = tape.info;
    const poses: Pose[][] = [];
    for (let sample = 1; sample <= SAMPLES; sample++) {
      const tick = Math.round(firstTick + ((headTick - firstTick) * sample) / SAMPLES);
      // A tick that cannot be read is reported when someone asks for it.
      poses.push(findPositions(await tape.stateAt(tick).catch(() => null)));
    }
    this.include(poses.flat());
  }
}
