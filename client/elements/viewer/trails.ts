import { findPositions, type Pose, type Positioned } from "doover/tape";
import type { ViewerModel } from "./model.js";

interface Sample {
  tick: number;
  poses: Map<string, Pose>;
}

const TRAIL_MS = 1500;
const MOST_SAMPLES = 24;
const MOST_THINGS = 1000;
/** A drag along the timeline must not wait on the trails of ticks that it only passes. */
const SETTLE_MS = 150;

const sampleOf = (tick: number, things: Positioned[]): Sample => ({
  tick,
  poses: new Map(things.slice(0, MOST_THINGS).map(({ key, position }) => [key, { position }])),
});

/** Where things were just before the shown tick: remembered in play, and read again after a seek. */
export class Trails {
  private samples: Sample[] = [];
  private tick = -1;
  private timer: ReturnType<typeof setTimeout> | undefined;

  constructor(private readonly model: ViewerModel) {
    for (const signal of ["take", "coordinates"] as const) {
      model.on(signal, () => {
        this.samples = [];
        this.tick = -1;
      });
    }
  }

  /** Oldest first. */
  of(key: string): Pose[] {
    return this.samples.flatMap(({ poses }) => poses.get(key) ?? []);
  }

  update(tick: number, things: Positioned[]): void {
    if (tick === this.tick) return;
    const { durationMs = 0, headTick = 0, firstTick = 0 } = this.model.tape?.info ?? {};
    const ticks = Math.max(4, Math.round((TRAIL_MS * (headTick - firstTick)) / durationMs) || 0);
    const reach = Math.min(240, ticks);
    const step = Math.ceil(reach / MOST_SAMPLES);
    const playing = this.model.player.status === "playing";
    const follows = tick === this.tick + 1 && this.timer === undefined;
    this.tick = tick;
    this.samples = this.samples.filter((old) => old.tick < tick && old.tick >= tick - reach);
    const newest = this.samples.at(-1)?.tick ?? -Infinity;
    if (tick - newest >= step) this.samples.push(sampleOf(tick, things));
    clearTimeout(this.timer);
    this.timer = undefined;
    if (playing || follows) return;
    // Trails are a nicety, and do without ticks that cannot be read.
    const refill = (): void => void this.refill(tick, reach, step).catch(() => undefined);
    this.timer = setTimeout(refill, SETTLE_MS);
  }

  private async refill(toTick: number, reach: number, step: number): Promise<void> {
    const { tape, signal, player } = this.model;
    const samples: Sample[] = [];
    const range = { fromTick: toTick - reach, toTick, step, take: player.take };
    for await (const { tick, state } of tape?.frames(range) ?? []) {
      if (signal.aborted || this.tick !== toTick) return;
      samples.push(sampleOf(tick, findPositions(state, MOST_THINGS, this.model.coordinates)));
    }
    this.samples = samples;
    this.timer = undefined;
    this.model.wake();
  }
}
