import { readFileSync } from "node:fs";
import { join } from "node:path";
import { openTape } from "doover/tape";
import { HeadlessRoom } from "../../../server/replay/headless/room.js";
import { cpuOf, cpuUs, median, mustEqual, turn } from "../measure.js";
import { atMost, printTable } from "../report.js";

import type { Context } from "../section.js";
import { CLIENTS, HZ, roomClass } from "./views.js";

const TICKS = 20 * HZ;
const ROUNDS = 3;

/** The CPU that `work` takes, and the most that it takes between two turns of the event loop. */
async function costOf(work: () => unknown) {
  let [longestUs, isOver] = [0, false];
  const watching = (async () => {
    while (!isOver) {
      const [cpu, wall] = [cpuUs(), performance.now()];
      await turn();
      longestUs = Math.max(longestUs, Math.min(cpuUs() - cpu, (performance.now() - wall) * 1000));
    }
  })();
  const us = await cpuOf(work);
  isOver = true;
  await watching;
  return { us, longestUs };
}

/** Plays the same ticks in a room that records and in one that does not, and then copies the match. */
async function measure(dir: string, share?: number) {
  const rooms = [];
  for (const isRecorded of [false, true]) {
    const headless = await HeadlessRoom.create<any>(roomClass(dir, share));
    const { room, doover } = headless;
    room.patchRate = null;
    for (let i = 0; i < CLIENTS; i++) await headless.join();
    if (isRecorded) await doover.arm();
    rooms.push({ headless, room, doover, us: 0 });
  }
  for (let i = 0; i < TICKS; i++) {
    for (const one of rooms) {
      // Segments are sealed between turns. Patches cost the same in both rooms, and far more.
      one.us += await cpuOf(() => (one.headless.step(), turn()));
      if (i % 10 === 0) one.headless.patch();
    }
  }
  const [bare, { room, doover, us }] = rooms;
  const clients = [...room.clients];
  await doover.killcam(clients[0]);
  const one = await costOf(() => doover.killcam(clients[1]));
  const all = await costOf(() => Promise.all(clients.map((client) => doover.killcam(client))));
  const { tapeId } = await doover.save();
  const bytes = readFileSync(join(dir, `${tapeId}.tape`));
  const { sessionId, view } = clients[0];
  const copies = [];
  let copy = new Uint8Array();
  for (let i = 0; i < ROUNDS; i++) {
    const audience = share ? { player: sessionId } : { public: true };
    copies.push(await costOf(async () => (copy = await (await openTape(bytes)).copy(audience))));
  }
  const seen = [...room.state.entities].filter(([, entity]) => !share || view.has(entity));
  const { entities } = await (await openTape(copy)).stateAt<any>(TICKS);
  mustEqual(
    Object.keys(entities),
    seen.map(([key]) => key),
    "the copy's last tick",
  );
  for (const { headless } of rooms) await headless.dispose();
  const longestUs = Math.max(all.longestUs, ...copies.map((cost) => cost.longestUs));
  return {
    recordingUs: us - bare.us,
    copyUs: median(copies.map((cost) => cost.us)),
    one,
    all,
    longestUs,
  };
}

export async function run({ dir }: Context) {
  const rows = [];
  for (const [name, share] of [
    ["None", undefined],
    ["Each sees half", 0.5],
  ] as const)
    rows.push({ name, ...(await measure(dir, share)) });

  printTable(
    "Copies of 20 s with 64 clients and 1,000 entities that come and go, in ms of CPU",
    [
      "views",
      "recording",
      "one copy",
      "against recording",
      "one killcam",
      "64 killcams",
      "longest hold",
    ],
    rows.map(({ name, recordingUs, copyUs, one, all, longestUs }) => [
      name,
      recordingUs / 1000,
      copyUs / 1000,
      copyUs / recordingUs,
      one.us / 1000,
      all.us / 1000,
      longestUs / 1000,
    ]),
  );
  const worst = Math.max(...rows.map(({ copyUs, recordingUs }) => copyUs / recordingUs));
  return [atMost("A public copy, against recording that match", worst, "×", 2, 1)];
}
