import { DoOverError } from "../errors.js";
import { limits } from "../limits.js";
import { TIME_SLACK_MS, lastWhere } from "../timeline/timeline.js";
import { poseOf, type Pose } from "../playback/positions.js";
import { ghostOf, type Ghost, type GhostFrame } from "./ghost.js";

export interface GhostSampling {
  /** Keep one frame in this much match time: 100 unless told, and 0 for every one. */
  intervalMs?: number;
}

export interface GhostRecorderOptions extends GhostSampling {
  label?: string;
  metadata?: unknown;
}

const same = (a: number[] = [], b: number[] = []): boolean => a.every((n, i) => n === b[i]);
const still = (a: Pose, b: Pose): boolean =>
  same(a.position, b.position) && same(a.rotation, b.rotation) && same(a.scale, b.scale);

/** Gives every frame the widest shape that any has, filling in from the nearest that has it. */
function evenOut(frames: GhostFrame[]): void {
  for (const channel of ["position", "rotation", "scale"] as const) {
    const width = frames.reduce((most, frame) => Math.max(most, frame[channel]?.length ?? 0), 0);
    let known = frames.find((frame) => frame[channel]?.length === width)?.[channel];
    for (const frame of frames) {
      if (!known) break;
      const own = channel === "rotation" && frame.rotation?.length !== width ? [] : frame[channel];
      frame[channel] = known = known.map((value, i) => own?.[i] ?? value);
    }
  }
}

/** Records one thing's path as a ghost, with no recording of the match. */
export class GhostRecorder {
  private readonly frames: GhostFrame[] = [];
  private readonly intervalMs: number;
  private latest: GhostFrame | undefined;
  /** Calls with no entity since the latest frame. */
  private absent = 0;

  constructor(private readonly options: GhostRecorderOptions = {}) {
    const { intervalMs = 100 } = options;
    if (!(Number.isFinite(intervalMs) && intervalMs >= 0)) {
      throw new DoOverError(
        "bad_option",
        `intervalMs is a number of 0 or more, not ${intervalMs}.`,
      );
    }
    this.intervalMs = intervalMs;
  }

  /** How many frames have been kept. */
  get size(): number {
    return this.frames.length;
  }

  /**
   * Call it every tick with an entity that has a position, or a `Pose`, or null while there is none.
   * Without `tick`, calls are counted. After a rewind, what was recorded from `timeMs` on is dropped.
   */
  record(entity: object | null | undefined, timeMs: number, tick?: number): void {
    if (!Number.isFinite(timeMs) || !(tick === undefined || Number.isSafeInteger(tick))) {
      const message = `A ghost needs a time in milliseconds and a whole tick, not ${timeMs} and ${tick}.`;
      throw new DoOverError("bad_argument", message);
    }
    const pose = poseOf(entity);
    if (entity != null && !pose) {
      const message = "That has no position. Give an object with finite x and y, or a position.";
      throw new DoOverError("bad_argument", message);
    }
    const { latest, frames } = this;
    const repeats = (frame: GhostFrame): boolean => tick !== undefined && frame.tick >= tick;
    if (latest && (latest.timeMs > timeMs || repeats(latest))) {
      frames.length = lastWhere(frames, (frame) => frame.timeMs < timeMs && !repeats(frame)) + 1;
      this.latest = this.frames.at(-1);
      this.absent = 0;
    }
    if (pose) this.add(pose, timeMs, tick ?? (this.latest?.tick ?? -1) + 1 + this.absent);
    else this.absent++;
  }

  /** The ghost so far. Recording may go on afterwards. */
  finish(): Ghost {
    const { latest, options } = this;
    if (!latest) throw new DoOverError("wrong_state", "This ghost is empty. Call record first.");
    const kept = this.frames.at(-1) === latest ? this.frames : [...this.frames, latest];
    const frames = kept.map((frame) => ({ ...frame }));
    evenOut(frames);
    const { label = "ghost", metadata = null } = options;
    return ghostOf({ label, metadata, source: null }, frames);
  }

  private add(pose: Pose, timeMs: number, tick: number): void {
    const { latest, frames } = this;
    const frame: GhostFrame = { tick, timeMs, distance: latest?.distance ?? 0, ...pose };
    if (latest && this.absent > 0) {
      frame.gap = true;
      if (frames.at(-1) !== latest) this.keep(latest);
    } else if (latest) {
      frame.distance += Math.hypot(...pose.position.map((n, i) => n - (latest.position[i] ?? n)));
    }
    const last = frames.at(-1);
    if (!last || frame.gap || timeMs - last.timeMs >= this.intervalMs - TIME_SLACK_MS) {
      this.keep(frame);
    }
    this.latest = frame;
    this.absent = 0;
  }

  private keep(frame: GhostFrame): void {
    const [before, last] = [this.frames.at(-2), this.frames.at(-1)];
    // The two ends of a standstill say all there is to say about it.
    if (before && last && !last.gap && !frame.gap && before.distance === frame.distance) {
      if (this.intervalMs > 0 && still(before, last) && still(last, frame)) this.frames.pop();
    }
    if (this.frames.length >= limits.ghostFrames) {
      const message = `A ghost holds at most ${limits.ghostFrames} frames. Raise intervalMs.`;
      throw new DoOverError("limit", message);
    }
    this.frames.push(frame);
  }
}
