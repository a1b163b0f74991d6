import { DoOverError } from "../errors.js";
import { lastWhere } from "../timeline/timeline.js";
import type { Pose } from "../playback/positions.js";
import { blendRotation, lerp, lerpAll } from "./blend.js";
import type { Ghost, GhostFrame } from "./ghost.js";

/** What a ghost keeps pace with. With `"free"` it runs on its own, from its first frame. */
export type GhostSync = "time" | "tick" | "distance" | "free";

/** Where the live game is. A ghost reads only the field that it is synced by. */
export interface GhostClock {
  timeMs?: number;
  tick?: number;
  /** How far the live player has travelled. */
  distance?: number;
  /** Real time since the last update, for a free ghost. */
  deltaMs?: number;
}

export interface GhostOptions {
  /** `"time"` unless told. */
  sync?: GhostSync;
  /** How far ahead of the clock the ghost runs, in the unit that it is synced by. */
  offset?: number;
  /** For a free ghost. */
  speed?: number;
  loop?: boolean;
  /** The ghost's own label unless told. */
  label?: string;
  /** Any CSS colour. */
  tint?: string;
  /** From 0 to 1; 0.5 unless told. */
  opacity?: number;
}

/** A ghost at one moment, ready to draw. */
export interface GhostPose extends Pose {
  /** The ghost's own tick, time and distance here. They may be fractions. */
  tick: number;
  timeMs: number;
  distance: number;
  /** False before its first frame, after its last and while it was absent. It then does not move. */
  visible: boolean;
  label: string;
  tint: string;
  opacity: number;
}

const READS = { time: "timeMs", tick: "tick", distance: "distance", free: "deltaMs" } as const;
/** Files keep time to the microsecond, which must not hide a ghost at its own first tick. */
const SLACK = 1e-3;

/** Plays one ghost, interpolating its position, rotation and scale. */
export class GhostPlayer {
  readonly sync: GhostSync;
  offset: number;
  speed: number;
  loop: boolean;
  label: string;
  tint: string;
  opacity: number;
  private elapsedMs = 0;
  private readonly turn: number;

  constructor(
    readonly ghost: Ghost,
    options: GhostOptions = {},
  ) {
    this.sync = options.sync ?? "time";
    this.offset = options.offset ?? 0;
    this.speed = options.speed ?? 1;
    this.loop = options.loop ?? false;
    this.label = options.label ?? ghost.label;
    this.tint = options.tint ?? "#7dd3fc";
    this.opacity = options.opacity ?? 0.5;
    const refuse = (message: string): never => {
      throw new DoOverError("bad_option", message);
    };
    if (!(ghost?.frames?.length > 0)) refuse("That is not a ghost. Await openGhost(source) first.");
    if (!Object.hasOwn(READS, this.sync)) {
      refuse(`sync is "time", "tick", "distance" or "free", not "${this.sync}".`);
    }
    if (!(this.opacity >= 0 && this.opacity <= 1)) {
      refuse(`opacity is a number from 0 to 1, not ${this.opacity}.`);
    }
    for (const name of ["offset", "speed"] as const) {
      if (!Number.isFinite(this[name])) refuse(`${name} is a number, not ${this[name]}.`);
    }
    // Radians pass a full turn only when they never wrap, and then either unit blends them rightly.
    const wide = ghost.frames.some((frame) => frame.rotation?.some((n) => Math.abs(n) > 6.3));
    this.turn = wide ? 360 : Math.PI * 2;
  }

  /** The pose for this frame of the live game. */
  update(clock: GhostClock): GhostPose {
    const field = READS[this.sync];
    const value = clock?.[field] as number;
    if (!Number.isFinite(value)) {
      const message = `A ghost synced by "${this.sync}" needs { ${field} } as a number, not ${value}.`;
      throw new DoOverError("bad_argument", message);
    }
    if (field !== "deltaMs") return this.at(field, value + this.offset);
    this.elapsedMs += value * this.speed;
    return this.at("timeMs", this.ghost.frames[0].timeMs + this.elapsedMs + this.offset);
  }

  /** Sends a free ghost back to its first frame. */
  restart(): void {
    this.elapsedMs = 0;
  }

  /** The pose at one of the ghost's own times, ticks or distances, whatever it is synced by. */
  at(field: "timeMs" | "tick" | "distance", value: number): GhostPose {
    const { frames } = this.ghost;
    const [start, end] = [frames[0][field], frames[frames.length - 1][field]];
    if (this.loop && end > start && value > end) value = start + ((value - start) % (end - start));
    // The first frame that has come this far, so that a standstill is met at its beginning.
    const next = lastWhere(frames, (frame) => frame[field] < value) + 1;
    const b = frames[Math.min(next, frames.length - 1)];
    const a = frames[next - 1] ?? b;
    const inside = value >= start - SLACK && value <= end + SLACK;
    if (a === b || b[field] - value < (b.gap ? SLACK : 1e-9)) return this.between(b, b, 0, inside);
    if (b.gap) return this.between(a, a, 0, value - a[field] < SLACK);
    return this.between(a, b, (value - a[field]) / (b[field] - a[field]), true);
  }

  private between(a: GhostFrame, b: GhostFrame, t: number, visible: boolean): GhostPose {
    const { label, tint, opacity } = this;
    const pose: GhostPose = {
      position: lerpAll(a.position, b.position, t),
      tick: lerp(a.tick, b.tick, t),
      timeMs: lerp(a.timeMs, b.timeMs, t),
      distance: lerp(a.distance, b.distance, t),
      visible,
      label,
      tint,
      opacity,
    };
    if (a.rotation && b.rotation)
      pose.rotation = blendRotation(a.rotation, b.rotation, t, this.turn);
    if (a.scale && b.scale) pose.scale = lerpAll(a.scale, b.scale, t);
    return pose;
  }
}
