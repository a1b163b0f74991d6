// The soak's rooms with no sockets, on simulated time, so that a slow leak shows soon.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setImmediate as turn } from "node:timers/promises";
import { parseArgs } from "node:util";
import { getHeapCodeStatistics } from "node:v8";
import { FileTapeStore, recordings } from "doover";
import { arenaWith } from "../../server/demo/arena.js";
import { HeadlessRoom } from "../../server/replay/headless/room.js";
import { seeded } from "../support/random.js";
import { heldMiB, percentile } from "./watch.js";

/** For each room. The process's own bounded caches, which are still filling, take about half of it. */
const MOST_BYTES_A_MINUTE = 8192;

const { values } = parseArgs({
  options: { minutes: { type: "string", default: "40" }, rooms: { type: "string", default: "3" } },
});
const [minutes, count] = [Number(values.minutes), Number(values.rooms)];
if (!(Number.isInteger(minutes) && minutes >= 40 && Number.isInteger(count) && count > 0)) {
  console.error(
    "Give whole numbers, and 40 minutes or more, as the first 20 are warm-up: --minutes 40 --rooms 3",
  );
  process.exit(2);
}

process.env.DOOVER_LOG_LEVEL ??= "error";
const folder = mkdtempSync(join(tmpdir(), "doover-soak-"));
const Arena = arenaWith({
  store: new FileTapeStore(folder),
  windowSeconds: 20,
  resumeCountdownMs: 0,
});

async function table(seed: number) {
  const random = seeded(seed);
  const headless = await HeadlessRoom.create(Arena, { roomId: `room${seed}` });
  const { doover, players } = headless;
  let joins = 0;
  const comeOrGo = async () => {
    if (players.size < 2 || (players.size < 3 && random.chance(0.2)))
      return headless.join({}, `${seed}-${joins++}`);
    const player = random.pick([...players.values()]);
    players.delete(player.sessionId);
    return player.leave();
  };
  const rewind = async () => {
    await doover.back(0.5 + random.below(40) / 10);
    for (let seeks = random.below(6); seeks > 0; seeks--) await doover.step(random.below(60) - 30);
    if (random.chance(0.15)) await comeOrGo();
    await (random.chance(0.6) ? doover.commit() : doover.cancel());
    await doover.resume();
  };
  await comeOrGo();
  async function playASecond() {
    const input = { x: random.next() * 2 - 1, y: random.next() * 2 - 1, fire: random.chance(0.5) };
    random.pick([...players.values()]).send("input", input);
    const roll = random.next();
    if (roll < 0.04 && doover.status().state === "recording") await rewind();
    else if (roll < 0.08) await comeOrGo();
    for (let step = 0; step < 30; step++) {
      headless.step();
      await turn();
    }
  }
  /** Schema keeps a count of 0 for every object that has left the state, with or without DoOver. The demo puts none back. */
  function dropSchemasDeadCounts() {
    const { root } = (headless.room as any)._serializer.encoder;
    const counts = Object.entries(root.refCount);
    const alive = counts.filter(([, references]) => references !== 0);
    root.refCount = Object.fromEntries(alive);
    return counts.length - alive.length;
  }
  return { playASecond, dropSchemasDeadCounts };
}

/** Less the windows, which come and go with the rounds, and the code that V8 goes on compiling. */
async function otherMiB() {
  const held = await heldMiB(2);
  const code = getHeapCodeStatistics();
  const apart =
    recordings.stats().windowBytes + code.code_and_metadata_size + code.bytecode_and_metadata_size;
  return held - apart / 2 ** 20;
}

const tables = await Promise.all(Array.from({ length: count }, (_, seed) => table(seed + 1)));
const held: number[] = [];
let deadCounts = 0;
for (let second = 1; second <= minutes * 60; second++) {
  await Promise.all(tables.map(({ playASecond }) => playASecond()));
  if (second % 30 !== 0) continue;
  for (const { dropSchemasDeadCounts } of tables) deadCounts += dropSchemasDeadCounts();
  held.push(await otherMiB());
}
rmSync(folder, { recursive: true });
const quarters = [1, 2, 3].map((n) =>
  percentile(held.slice((held.length * n) / 4, (held.length * (n + 1)) / 4), 0.5),
);
const growth = ((quarters[2] - quarters[0]) * 2 ** 20) / (minutes / 2) / count;
console.log(
  `Schema kept ${Math.round(deadCounts / minutes / count)} dead counts a minute in each room.`,
);
console.log(
  `Other memory in the last three quarters: ${quarters.map((miB) => miB.toFixed(2)).join(", ")} MiB.`,
);
console.log(
  `That is ${Math.round(growth)} bytes a minute in each room, where ${MOST_BYTES_A_MINUTE} are allowed.`,
);
process.exit(growth > MOST_BYTES_A_MINUTE ? 1 : 0);
