import type { Segmenter } from "./segmenter.js";

/** The furthest rewind. It counts from the latest time played, so that do-overs do not add up. */
export class RewindLimit {
  private latestMs = 0;

  oldestTick(segmenter: Segmenter, seconds: number | undefined): number {
    if (seconds === undefined) return segmenter.oldestTick;
    this.latestMs = Math.max(this.latestMs, segmenter.headMs);
    const timeMs = Math.min(segmenter.headMs, this.latestMs - seconds * 1000);
    const tick = Math.max(segmenter.oldestTick, segmenter.tickAt(timeMs));
    // With no restore point since then, the pause that comes before any seek will make one.
    const point = segmenter.restorePointAfter(tick);
    return point < tick ? segmenter.headTick : point;
  }
}
