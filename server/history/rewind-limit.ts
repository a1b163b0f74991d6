import type { Recorder } from "./segmenter.js";

/** The furthest rewind. It counts from the latest time played, so that do-overs do not add up. */
export class Reach {
  private latestMs = 0;

  oldestTick(recorder: Recorder, seconds: number | undefined): number {
    if (seconds === undefined) return recorder.oldestTick;
    this.latestMs = Math.max(this.latestMs, recorder.headMs);
    const timeMs = Math.min(recorder.headMs, this.latestMs - seconds * 1000);
    return Math.max(recorder.oldestTick, recorder.tickAt(timeMs));
  }
}
