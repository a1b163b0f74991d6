import { startServer } from "../../support/rooms.js";
import { memoryInUse, saveAndProve, turn } from "../measure.js";
import { atMost, printTable } from "../report.js";
import { BareDemo, recordedDemo, takeOver } from "../rooms.js";
import type { Context } from "../section.js";

const HZ = 30;
const MiB = 2 ** 20;

export async function run({ dir }: Context) {
  const server = await startServer();

  /** How much memory has grown since before the room was made, at each of these minutes. */
  async function play(RoomClass: unknown, minutes: number[]) {
    const before = await memoryInUse();
    const { room, doover } = await server.create(RoomClass);
    const step = takeOver(room, HZ);
    const samples = [];
    let tick = 0;
    for (const minute of minutes) {
      for (; tick < minute * 60 * HZ; tick++) {
        step();
        room._serializer.encoder.discardChanges();
        await turn();
      }
      samples.push({ bytes: (await memoryInUse()) - before, stats: doover?.stats() });
    }
    if (doover) await saveAndProve(doover, dir, [[doover.status().headTick, room.state.toJSON()]]);
    return samples;
  }

  const Recorded = recordedDemo(dir, { seed: 1 });
  // Compiled code is paid for once in a process, not by each room.
  await play(Recorded, [5]);
  await play(BareDemo, [5]);
  const minutes = [1, 10, 20, 30];
  const bare = await play(BareDemo, minutes);
  const samples = await play(Recorded, minutes);
  const added = samples.map(({ bytes }, i) => (bytes - Math.max(0, bare[i].bytes)) / MiB);
  printTable(
    "Memory that recording adds to a demo room, in MiB",
    ["minutes played", "heap and buffers", "`stats().windowBytes`", "tape file"],
    samples.map(({ stats }, i) => [
      minutes[i],
      added[i],
      stats.windowBytes / MiB,
      stats.tapeBytes / MiB,
    ]),
  );
  return [
    atMost("Memory for a 10-minute window of the demo", added[1], " MiB", 16, 4),
    atMost("Memory after 30 minutes, against 20", added[3] / added[2], "×", 1.1),
  ];
}
