import { replayRoom } from "../../server/testing/replay-room.js";
import { recordDemoMatch } from "../server/testing/demo-match.js";
import { LongArena } from "../server/testing/rooms/long-arena.js";

const RUNS = 5;

/** How many times faster than real time a five-minute demo match replays, comparing every tick: a median. */
export async function replaySpeed(): Promise<number> {
  const { bytes, tape } = await recordDemoMatch();
  const speeds: number[] = [];
  for (let run = 0; run < RUNS; run++) {
    const began = performance.now();
    const { result, dispose } = await replayRoom(LongArena, bytes);
    speeds.push(tape.info.durationMs / (performance.now() - began));
    await dispose();
    if (result.divergence || result.checked !== tape.info.headTick)
      throw new Error(`The replay was not exact: ${JSON.stringify(result)}`);
  }
  return speeds.sort((a, b) => a - b)[RUNS >> 1];
}
