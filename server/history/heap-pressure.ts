import v8 from "node:v8";

const MiB = 1024 * 1024;
/** The part of V8's limit that only young objects can use. */
const YOUNG_BYTES = (Number.parseInt(process.versions.node) >= 24 ? 192 : 48) * MiB;
/** Shares of the limit: for what outlived a collection, and for all that is in use, garbage too. */
const MOST_SURVIVING = 0.6;
const MOST_IN_USE = 0.85;
/** What was let go is freed only at the next collection, so a further alarm waits for this much growth. */
const GROWTH_BETWEEN_ALARMS = 0.03;

let alarms = 0;
let lastOldBytes = 0;
let alarmedAtShare = 0;

/** Looks at the heap, and says how many times the process has been found short of memory so far. */
export function heapAlarms(): number {
  // Bun has no V8, and no heap limit to measure against.
  if (process.versions.bun) return alarms;
  const { heap_size_limit: limit, external_memory: buffers } = v8.getHeapStatistics();
  let oldBytes = 0;
  for (const space of v8.getHeapSpaceStatistics()) {
    if (!space.space_name.startsWith("new_")) oldBytes += space.space_used_size;
  }
  const share = (oldBytes + buffers) / Math.max(limit - YOUNG_BYTES, limit * 0.4);
  const collected = oldBytes < lastOldBytes;
  lastOldBytes = oldBytes;
  if (collected) alarmedAtShare = 0;
  const isShort = share > (collected ? MOST_SURVIVING : MOST_IN_USE);
  if (isShort && share > alarmedAtShare + GROWTH_BETWEEN_ALARMS) {
    alarms++;
    alarmedAtShare = share;
  }
  return alarms;
}
