// Plays a match until it is killed, and logs the truth about each tick. Arguments: a folder, a seed.
import { openSync, writeSync } from "node:fs";
import { join } from "node:path";
import process from "node:process";
import { setTimeout as sleep } from "node:timers/promises";
import { FileTapeStore, Recording } from "doover";

const TICK_MS = 50;
const [dir, seed] = process.argv.slice(2);
const truth = openSync(join(dir, "truth.jsonl"), "w");
let writing;

class WatchedStore extends FileTapeStore {
  async create(id) {
    const sink = await super.create(id);
    const write = (offset, bytes) =>
      (writing = sink.write(offset, bytes).finally(() => (writing = undefined)));
    return { ...sink, write };
  }
}

const world = { tick: 0, ships: {}, chat: [] };
const store = new WatchedStore(dir);
const recording = new Recording({ world, store, seed: Number(seed), resumeCountdownMs: 0 });
let take = 1;
const log = () => writeSync(truth, `${JSON.stringify({ take, world })}\n`);

function step() {
  world.tick++;
  const id = `s${Math.floor(recording.random() * 12)}`;
  if (recording.random() < 0.1) delete world.ships[id];
  else world.ships[id] ??= { x: take, speed: recording.random() };
  for (const ship of Object.values(world.ships)) ship.x += ship.speed;
  if (world.tick % 7 === 0) world.chat = [...world.chat.slice(-2), `${id} in take ${take}`];
}

process.on("disconnect", () => process.exit());
log();
await recording.arm();
while (recording.status().durableTick < 0) await sleep(1);
process.send("recording");

for (let played = 1; ; played++) {
  step();
  log();
  recording.capture(TICK_MS);
  if (played % 233 === 0) await recording.mark("goal");
  if (played % 350 === 0) {
    await recording.back(3);
    take++;
    log();
    await recording.commit();
    await recording.resume();
  }
  // Match time races only while the disk is idle. During a write it keeps to the wall's pace.
  await (writing ? Promise.race([writing, sleep(TICK_MS)]) : sleep(1));
}
