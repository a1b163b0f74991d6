/** A writer touches its tape this often, so that other processes can tell a pause from a crash. */
export const HEARTBEAT_MS = 60_000;
/** A tape that nothing has touched for this long has no writer. */
const ORPHANED_AFTER_MS = 10 * HEARTBEAT_MS;

const clockOffset = (): number => Date.now() - performance.now();

/** Judges other processes' heartbeats by this one's clock. */
export class Heartbeats {
  private offset = clockOffset();
  private jumpedAt = -Infinity;

  isRecent(touchedAt: number): boolean {
    return Date.now() - touchedAt < ORPHANED_AFTER_MS;
  }

  /** The wall clock has jumped, or the machine has slept, and writers may not have touched their tapes since. */
  get inDoubt(): boolean {
    const offset = clockOffset();
    if (offset - this.offset > HEARTBEAT_MS) this.jumpedAt = performance.now();
    this.offset = offset;
    return performance.now() - this.jumpedAt < 2 * HEARTBEAT_MS;
  }
}
