import { getHeapSpaceStatistics } from "node:v8";
import { startServer } from "../../support/rooms.js";
import { armed, cpuOf, median, saveAndProve, turn } from "../measure.js";
import "../methods.js";
import { atMost, printTable } from "../report.js";
import { bareRoom, recordedRoom, takeOver } from "../rooms.js";
import type { Context } from "../section.js";
import { copyOf, entities, grid } from "../worlds.js";

const BATCH = 60;
const BATCHES = 300;

const youngBytes = () =>
  getHeapSpaceStatistics().find((space) => space.space_name === "new_space")!.space_used_size;

/** Reading the heap's size makes garbage too, so an empty call is measured beside it and taken off. */
function garbageOf(work: () => void) {
  const grown = (work: () => void) => -youngBytes() + (work(), youngBytes());
  return grown(work) - grown(() => undefined);
}

/** Heap bytes and CPU per tick. The median leaves out a collection, a checksum, a seal, and a list that grows. */
async function idle(tick: () => void) {
  const batch = () => {
    for (let i = 0; i < BATCH; i++) tick();
  };
  const [bytes, us] = [[], []] as number[][];
  for (let i = 0; i < BATCHES; i++) {
    bytes.push(garbageOf(tick));
    us.push((await cpuOf(batch)) / BATCH);
    await turn();
  }
  return { garbage: Math.max(0, median(bytes.slice(BATCHES / 2))), us: median(us) };
}

export async function run({ dir }: Context) {
  const kept: unknown[] = [];
  if ((await idle(() => void (kept[0] = {}))).garbage < 16)
    throw new Error("The measure of garbage misses a new object.");
  const rows: [string, number, number, number][] = [];
  const add = async (name: string, doover: any, state: any, tick: () => void, base?: any) => {
    const before = doover.stats().tapeBytes;
    const { garbage, us } = await idle(tick);
    const { headTick } = doover.status();
    const { bytes } = await saveAndProve(doover, dir, [[headTick, copyOf(state)]]);
    rows.push([
      name,
      us - (base?.us ?? 0),
      Math.max(0, garbage - (base?.garbage ?? 0)),
      (bytes - before) / headTick,
    ]);
  };
  // Code that is not yet compiled boxes its numbers, so a match's first minutes are skipped.
  const warm = await armed({}, dir);
  for (let tick = 0; tick < 200_000; tick++) warm.capture(16);
  const still = entities("Schema", 1000, 0);
  const worlds = {
    "1,000 Schema entities": still,
    "1,000 plain entities": entities("plain", 1000, 0),
    "A million bytes": grid,
  };
  for (const [name, kind] of Object.entries(worlds)) {
    const { state } = kind.make();
    const recording = await armed(state, dir);
    await add(name, recording, state, () => recording.capture(16));
  }
  const { state } = entities("Schema", 10_000, 0).make();
  const recording = await armed(state, dir);
  recording.still(state.entities);
  await add("10,000 Schema entities, declared still", recording, state, () =>
    recording.capture(16),
  );

  const server = await startServer();
  const base = await idle(takeOver((await server.create(bareRoom(still))).room, 60));
  const { room, doover } = await server.create(recordedRoom(still, dir));
  room.clock.setInterval(() => undefined, 3_600_000);
  await add("A room of 1,000, with a timer pending", doover, room.state, takeOver(room, 60), base);

  printTable("A tick in which nothing changed", ["world", "µs", "heap bytes", "tape bytes"], rows);
  const most = (column: number, from = rows) =>
    Math.max(...from.map((row) => row[column] as number));
  return [
    atMost("Allocation in an idle tick, `Recording`", most(2, rows.slice(0, -1)), " bytes", 0),
    atMost("Allocation in an idle tick, room", most(2, rows.slice(-1)), " bytes", 0),
    atMost("Tape for an idle tick", most(3), " bytes", 2),
  ];
}
