// One server with rooms that run in real time. side-by-side.ts starts it, and asks what they cost.
import { pack } from "msgpackr";
import { startServer, type TestRoom } from "../support/rooms.js";
import { cpuUs, saveAndProve, timed } from "./measure.js";
import { output } from "./methods.js";
import { BareDemo, DEMO, bareRoom, recordedDemo, recordedRoom, startPlayers } from "./rooms.js";
import { entities } from "./worlds.js";

const [way, dir] = process.argv.slice(2);
const server = await startServer();
const players = startPlayers(server.url);
const rooms: TestRoom[] = [];
const holds: number[] = [];
let timesStalls = false;
const out = output(dir);
// On a busy machine a room drops ticks, so they are counted.
let steps = 0;
let ticks = () => steps;

function stalling(work: (...args: any[]) => void) {
  const timedWork = timed(work, holds);
  return (argument?: unknown) => (timesStalls ? timedWork : work)(argument);
}

const moving = entities("Schema", 1000, 1);
const counted = {
  ...moving,
  make() {
    const { state, step } = moving.make();
    return { state, step: () => (steps++, step(state)) };
  },
};

async function open(RoomClass: unknown) {
  rooms.push(await server.create(RoomClass));
  await players.join([rooms[0].room.roomId]);
}

async function openDemos(RoomClass: unknown) {
  for (let i = 0; i < DEMO.rooms; i++) {
    rooms.push(await server.create(RoomClass));
    // Otherwise all the bare rooms would play the same match.
    if (!rooms[i].doover) rooms[i].room.seed = i + 1;
    await players.join(Array(DEMO.players).fill(rooms[i].room.roomId), true);
  }
  ticks = () => (rooms.reduce((sum, { room }) => sum + room.state.now, 0) * DEMO.hz) / 1000;
}

const WAYS: Record<string, () => Promise<void>> = {
  bare: () => open(bareRoom(counted)),
  snapshots() {
    const snapshot = stalling((state) => out.add(pack(state.toJSON())));
    return open(bareRoom(counted, snapshot));
  },
  async doover() {
    await open(recordedRoom(counted, dir));
    const { lifecycle, control } = rooms[0].doover.parts;
    const { sealQueue: pipeline } = control.live.segmenter;
    lifecycle.capture = stalling(lifecycle.capture.bind(lifecycle));
    pipeline.step = stalling(pipeline.step.bind(pipeline));
  },
  bareDemos: () => openDemos(BareDemo),
  recordedDemos: () => openDemos(recordedDemo(dir)),
};

let last = { us: 0, ticks: 0 };

function round() {
  if (way === "snapshots") out.flush();
  const before = last;
  last = { us: cpuUs(), ticks: ticks() };
  return (last.us - before.us) / (last.ticks - before.ticks);
}

async function finish() {
  const measured = [...holds];
  for (const { room, doover } of rooms) {
    if (!doover) continue;
    const { headTick } = await doover.pause();
    await saveAndProve(doover, dir, [[headTick, room.state.toJSON()]]);
  }
  return measured;
}

const ANSWERS: Record<string, () => unknown> = {
  begin: () => (round(), 0),
  timeStalls: () => (timesStalls = true),
  round,
  finish,
};

process.on("disconnect", () => process.exit(0));
process.on("message", async (question: string) => {
  try {
    process.send!((await ANSWERS[question]()) as number);
  } catch (error) {
    console.error(error);
    process.exit(1);
  }
});
await WAYS[way]();
process.send!("ready");
