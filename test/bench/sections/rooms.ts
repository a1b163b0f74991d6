import { setTimeout as sleep } from "node:timers/promises";
import { startServer } from "../../support/rooms.js";
import { cpuOf, median, saveAndProve } from "../measure.js";
import { atLeast, printTable } from "../report.js";
import { BareDemo, recordedDemo, startPlayers } from "../rooms.js";
import type { Context } from "../section.js";

const ROOMS = 30;
const PLAYERS = 2;
const HZ = 30;
const ROUNDS = 3;
/** One segment, so that every room seals once. */
const ROUND_MS = 4500;

export async function run({ dir }: Context) {
  const server = await startServer();
  const players = startPlayers(server.url);

  /** The share of a core that one room takes, in each round, all running in real time. */
  async function shares(RoomClass: unknown) {
    const rooms: any[] = [];
    for (let i = 0; i < ROOMS; i++) {
      rooms.push(await server.create(RoomClass));
      // Otherwise all the bare rooms would play the same match.
      if (!rooms[i].doover) rooms[i].room.seed = i + 1;
      await players.join(Array(PLAYERS).fill(rooms[i].room.roomId), true);
    }
    await sleep(ROUND_MS);
    // On a busy machine rooms drop ticks, so they are counted.
    const playedMs = () => rooms.reduce((sum, { room }) => sum + room.state.now, 0);
    const samples = [];
    for (let round = 0; round < ROUNDS; round++) {
      const before = playedMs();
      const us = await cpuOf(() => sleep(ROUND_MS));
      samples.push(us / 1000 / (playedMs() - before));
    }
    for (const { room, doover } of rooms) {
      if (doover) {
        const { headTick } = await doover.pause();
        await saveAndProve(doover, dir, [[headTick, room.state.toJSON()]]);
      }
      await room.disconnect();
    }
    return median(samples);
  }

  const bare = await shares(BareDemo);
  const recording = await shares(recordedDemo(dir));
  players.stop();
  const row = (name: string, share: number) => [name, (share * 1e6) / HZ, 1 / share];
  printTable(
    `${ROOMS} demo rooms in real time, each with 4 bots and ${PLAYERS} clients`,
    ["rooms", "µs per room and tick", "rooms per core"],
    [row("without DoOver", bare), row("recording", recording)],
  );
  return [
    atLeast("Demo rooms per core, recording against not", (bare / recording) * 100, "%", 80, 95),
  ];
}
