import { onWallClock } from "../time/globals.js";

/** Writes this close together share a time, so that a long outage keeps few. */
const GRAIN_MS = 1000;

const behind = new Set<Backlog>();

const now = (): number => onWallClock(() => performance.now());

/** The bytes of one tape that its store has yet to confirm, and since when. */
export class Backlog {
  private safeBytes = 0;
  private writes: { end: number; at: number }[] = [];

  /** Over every tape of the process, also those whose matches have ended. */
  static total(): { bytes: number; oldestMs: number } {
    const total = { bytes: 0, oldestMs: 0 };
    for (const { writes, safeBytes } of behind) {
      total.bytes += writes[writes.length - 1].end - safeBytes;
      total.oldestMs = Math.max(total.oldestMs, now() - writes[0].at);
    }
    return total;
  }

  given(end: number): void {
    const [last, at] = [this.writes.at(-1), now()];
    if (last && at - last.at < GRAIN_MS) last.end = end;
    else this.writes.push({ end, at });
    behind.add(this);
  }

  confirmed(safeBytes: number): void {
    this.safeBytes = safeBytes;
    this.writes = this.writes.filter(({ end }) => end > safeBytes);
    if (this.writes.length === 0) behind.delete(this);
  }

  clear(): void {
    this.confirmed(Infinity);
  }
}
