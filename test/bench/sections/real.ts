import { startServer, type TestServer } from "../../support/rooms.js";
import { cpuOf, cpuUs, median, mustEqual, saveAndProve, seeded, turn } from "../measure.js";
import { printTable } from "../report.js";
import { recordedRoom, takeOver } from "../rooms.js";
import type { Context } from "../section.js";
import { realWorlds } from "../worlds.js";

const SEEKS = 200;

async function play(server: TestServer, kind: ReturnType<typeof realWorlds>[number], dir: string) {
  const { frames, ticks, title } = kind;
  const { room, doover, join, settle } = await server.create(recordedRoom(kind, dir));
  const step = takeOver(room, kind.hz);
  // The first patch, which a room sends by itself before anyone has had time to join.
  room.broadcastPatch();
  const player = await join();
  const check = async (tick: number) => {
    await settle();
    mustEqual(doover.status().tick, tick, `${title}: the position`);
    mustEqual(room.state.toJSON(), frames[tick], `${title}: tick ${tick} on the server`);
    mustEqual(player.room.state.toJSON(), frames[tick], `${title}: tick ${tick} on the client`);
  };

  let us = 0;
  const { lifecycle, control } = doover.parts;
  for (const [owner, name] of [
    [lifecycle, "capture"],
    [control.live.segmenter.sealQueue, "step"],
  ]) {
    const work = owner[name].bind(owner);
    owner[name] = (...args: unknown[]) => {
      const began = cpuUs();
      work(...args);
      us += cpuUs() - began;
    };
  }
  while (doover.status().headTick < ticks) {
    step();
    await turn();
    await check(doover.status().headTick);
  }
  const recordingUs = us;

  const random = seeded(13);
  const seeks = [];
  for (let i = 0; i < SEEKS; i++) {
    const tick = Math.floor(random() * frames.length);
    seeks.push(await cpuOf(() => doover.seek(tick)));
    await check(tick);
  }
  await doover.cancel();
  await check(ticks);
  const { bytes } = await saveAndProve(doover, dir, frames.entries());
  return [
    title,
    frames.length,
    recordingUs / ticks,
    bytes / ticks,
    `${SEEKS}, all equal`,
    median(seeks),
    "all equal",
  ];
}

export async function run({ dir, data }: Context) {
  if (!data) throw new Error("The real worlds need --data DIR.");
  const server = await startServer();
  const rows = [];
  for (const kind of realWorlds(data, "Schema")) rows.push(await play(server, kind, dir));
  printTable(
    "Real matches, through a live room with a client",
    ["match", "ticks", "µs per tick", "bytes per tick", "seeks", "µs per seek", "ticks read back"],
    rows,
  );
  return [];
}
