import { findPositions, groundAxes, type Pose, type Tape } from "doover/tape";
import type { Bounds, Point } from "./camera.js";

const SAMPLES = 8;

export type Axes = [across: number, down: number];

/** How far the middle of some poses is spread along an axis. The few that have fallen out of the world do not count. */
function spreadOf(poses: Pose[], axis: number): number {
  const sorted = poses.map(({ position }) => position[axis] ?? 0).sort((a, b) => a - b);
  const skipped = Math.floor(sorted.length / 4);
  return sorted[sorted.length - 1 - skipped] - sorted[skipped];
}

/** A floor is about as deep as it is wide, whereas height is either flat or, in a fall, endless. */
function floorOf(poses: Pose[]): Axes {
  const [x, y, z] = [0, 1, 2].map((axis) => spreadOf(poses, axis));
  if (x === 0 || y + z === 0) return groundAxes(poses);
  const unlike = (spread: number): number => Math.abs(Math.log(spread / x));
  return unlike(z) < unlike(y) ? [0, 2] : [0, 1];
}

/** The floor of a world: which two axes it has, and how far things have been seen to go on it. */
export class Ground {
  /** Those that were chosen by hand. */
  chosen: Axes | undefined;
  /** Every coordinate so far has been a whole number, as on a board. */
  isWhole = true;
  is3d = false;
  private readonly low = [Infinity, Infinity, Infinity];
  private readonly high = [-Infinity, -Infinity, -Infinity];
  /** Found from the first things that are seen, and again from the survey. Play never changes them. */
  private found: Axes | undefined;

  get axes(): Axes {
    return this.chosen ?? this.found ?? [0, 1];
  }

  /** What takes in all that has been seen, and `also`. */
  boundsWith(also: Bounds | undefined): Bounds {
    const corners = also
      ? [
          [also.x, also.y],
          [also.x + also.width, also.y + also.height],
        ]
      : [];
    const [x, y] = this.axes.map((axis, i) =>
      Math.min(this.low[axis], corners[0]?.[i] ?? Infinity),
    );
    if (x === Infinity) return { x: -5, y: -5, width: 10, height: 10 };
    const [right, bottom] = this.axes.map((axis, i) =>
      Math.max(this.high[axis], corners[1]?.[i] ?? -Infinity),
    );
    const [width, height] = [right - x, bottom - y];
    // One thing alone, or a row of them, has no extent of its own.
    const least = Math.max(width, height) / 20 || 10;
    const [wide, tall] = [Math.max(width, least), Math.max(height, least)];
    return { x: x - (wide - width) / 2, y: y - (tall - height) / 2, width: wide, height: tall };
  }

  flat({ position }: Pose): Point {
    const [across, down] = this.axes;
    return [position[across] ?? 0, position[down] ?? 0];
  }

  include(poses: Pose[]): void {
    if (poses.length === 0) return;
    for (const { position } of poses) {
      this.is3d ||= position.length > 2;
      this.isWhole &&= position.every(Number.isInteger);
      for (const axis of [0, 1, 2]) {
        this.low[axis] = Math.min(this.low[axis], position[axis] ?? 0);
        this.high[axis] = Math.max(this.high[axis], position[axis] ?? 0);
      }
    }
    this.found ??= floorOf(poses);
  }

  /** Looks at a few ticks from all over a tape, so that the picture holds still as it plays. */
  async survey(tape: Tape, coordinates: string): Promise<void> {
    const { firstTick, headTick } = tape.info;
    const samples: Pose[][] = [];
    for (let sample = 0; sample <= SAMPLES; sample++) {
      const tick = Math.round(firstTick + ((headTick - firstTick) * sample) / SAMPLES);
      // A tick that cannot be read is reported when someone asks for it.
      const state = await tape.stateAt(tick).catch(() => null);
      samples.push(findPositions(state, undefined, coordinates));
    }
    const poses = samples.flat();
    this.include(poses);
    if (poses.length > 0) this.found = floorOf(poses);
  }
}
