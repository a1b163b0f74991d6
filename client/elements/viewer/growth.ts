import type { Tape } from "doover/tape";

const POLL_MS = 1500;
/** A match writes at least every 5 s while anything happens in it. After this long it is paused, or its server has gone. */
const QUIET_MS = 30_000;

export interface GrowthListener {
  /** The tape has more in it, or has just gone quiet. */
  onChange(isLive: boolean): void;
  signal: AbortSignal;
}

/** Keeps a tape that is still being written up to date with its URL, until it is complete. */
export async function followGrowth(
  tape: Tape,
  url: string | URL,
  { onChange, signal }: GrowthListener,
): Promise<void> {
  let grewAt = performance.now();
  let isLive = false;
  while (!tape.info.complete) {
    const isQuiet = performance.now() - grewAt > QUIET_MS;
    if (isQuiet && isLive) onChange((isLive = false));
    await new Promise((resolve) => setTimeout(resolve, isQuiet ? POLL_MS * 4 : POLL_MS));
    if (signal.aborted) return;
    // A server that is restarting is asked again, and what has been read stays good.
    const hasGrown = !document.hidden && (await tape.grow(url).catch(() => false));
    if (signal.aborted) return;
    if (!hasGrown) continue;
    grewAt = performance.now();
    onChange((isLive = !tape.info.complete));
  }
}
