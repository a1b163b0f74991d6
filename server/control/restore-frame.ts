import { applyWrites, undoWrites, type Write } from "../graph/restore.js";
import type { MatchClock } from "../time/clock.js";
import type { MatchContext } from "./match-context.js";

/**
 * Writes a recorded tick into the live objects, the slices and the clock: all of it, or nothing (W8).
 * `written` is called once that has worked, before the clients are sent the change.
 */
export function restoreFrame(
  { clock, slices, runtime }: MatchContext,
  writes: readonly Write[],
  time: Pick<MatchClock, "tickMs" | "pendingMs">,
  written?: () => void,
): void {
  const { tickMs, pendingMs } = clock;
  runtime.restore(writes, () => {
    try {
      applyWrites(writes);
      Object.assign(clock, { tickMs: time.tickMs, pendingMs: time.pendingMs });
      slices.restore(false, writes);
    } catch (error) {
      undoWrites(writes);
      Object.assign(clock, { tickMs, pendingMs });
      slices.restore(true);
      throw error;
    }
    written?.();
  });
}
