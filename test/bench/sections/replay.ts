import { replayRoom } from "doover/testing";
import { recordDemoMatch } from "../../server/testing/demo-match.js";
import { LongArena } from "../../server/testing/rooms/long-arena.js";
import { median } from "../measure.js";
import { atLeast, printTable } from "../report.js";

const RUNS = 5;

export async function run() {
  const { bytes, tape } = await recordDemoMatch();
  const speeds: number[] = [];
  while (speeds.length < RUNS) {
    const began = performance.now();
    const { result, dispose } = await replayRoom(LongArena, bytes);
    speeds.push(tape.info.durationMs / (performance.now() - began));
    await dispose();
    if (result.divergence || result.checked !== tape.info.headTick)
      throw new Error(`The replay was not exact: ${JSON.stringify(result)}`);
  }
  printTable(
    "Replaying inputs, comparing every tick",
    ["match", "times faster than real time", "in the first run"],
    [["5 minutes of the demo", median(speeds), speeds[0]]],
  );
  return [atLeast("Replay of the demo, against real time", median(speeds), "× faster", 100)];
}
