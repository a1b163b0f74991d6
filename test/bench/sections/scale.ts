import { startServer } from "../../support/rooms.js";
import {
  armed,
  cpuOf,
  median,
  memoryInUse,
  mustEqual,
  saveAndProve,
  seeded,
  turn,
} from "../measure.js";
import "../methods.js";
import { atMost, printTable } from "../report.js";
import { recordedRoom, takeOver } from "../rooms.js";
import type { Context } from "../section.js";
import { copyOf, entities } from "../worlds.js";

/** CPU and memory for a whole recording. The step of plain entities costs little beside it. */
async function cost(count: number, seconds: number, dir: string) {
  const { state, step } = entities("plain", count, 1).make();
  const before = await memoryInUse();
  const recording = await armed(state, dir);
  const us = await cpuOf(async () => {
    for (let tick = 0; tick < seconds * 60; tick++) {
      step(state);
      recording.capture(1000 / 60);
      await turn();
    }
  });
  const bytes = (await memoryInUse()) - before;
  await saveAndProve(recording, dir, [[seconds * 60, copyOf(state)]]);
  return [us / 1000, bytes / 2 ** 20];
}

/** Drags the bar of a room of 1,000 entities, and counts what its client is sent. */
async function drag(server: any, share: number, dir: string) {
  const kind = entities("Schema", 1000, share);
  const { room, doover, join, settle } = await server.create(recordedRoom(kind, dir));
  const step = takeOver(room, 60);
  const player = await join();
  const states = new Map();
  for (let tick = 0; tick < 1800; tick++) {
    step();
    if (doover.status().headTick === 900) states.set(900, room.state.toJSON());
    await turn();
  }
  await settle();
  const random = seeded(5);
  const move = async (to: () => number) => {
    const [us, bytes] = [[], []] as number[][];
    for (let i = 0; i < 100; i++) {
      player.frames.length = 0;
      us.push(await cpuOf(async () => (await doover.seek(to()), room.broadcastPatch())));
      await settle();
      bytes.push(player.frames.reduce((sum: number, frame: any) => sum + frame.length, 0));
    }
    return [median(us), median(bytes)];
  };
  const small = await move(() => doover.status().tick - 3);
  const far = await move(() => Math.floor(random() * 1800));
  await doover.seek(900);
  await settle();
  mustEqual(player.room.state.toJSON(), states.get(900), "the client at tick 900");
  await saveAndProve(doover, dir, states);
  return [kind.name, ...small, ...far];
}

export async function run({ dir }: Context) {
  await cost(1000, 20, dir);
  const [base, wide, long] = [
    await cost(1000, 20, dir),
    await cost(10_000, 20, dir),
    await cost(1000, 200, dir),
  ];
  printTable(
    "Ten times the entities, and ten times the length",
    ["moving plain entities", "seconds at 60 Hz", "CPU, ms", "memory, MiB"],
    [
      [1000, 20, ...base],
      [10_000, 20, ...wide],
      [1000, 200, ...long],
    ],
  );
  const server = await startServer();
  printTable(
    "Dragging the bar in a room with a client",
    ["world", "3 ticks back, µs", "bytes sent", "anywhere in 30 s, µs", "bytes sent"],
    [await drag(server, 1, dir), await drag(server, 0.01, dir)],
  );
  const worst = (other: number[]) => Math.max(other[0] / base[0], other[1] / base[1]);
  return [
    atMost("Time or memory for ten times the entities", worst(wide), "×", 12, 10),
    atMost("Time or memory for ten times the length", worst(long), "×", 12, 10),
  ];
}
