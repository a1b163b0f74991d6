import { armed, memoryInUse, mustEqual, turn } from "../measure.js";
import { atMost, printTable } from "../report.js";
import type { Context } from "../section.js";

const MiB = 2 ** 20;
const WINDOW_BYTES = 16 * MiB;
const HZ = 60;

const range = (length: number) => Array.from({ length }, (_, i) => i);

/** Worlds that leave much behind. Each step puts the tick in `world.tick`. */
const CHURNS: Record<string, () => [world: any, step: (world: any, tick: number) => unknown]> = {
  "A new text of 50 kB each tick": () => [
    { last: {} },
    (world, t) => (world.last = { t, json: Buffer.alloc(50_000, `${t} `).toString("latin1") }),
  ],
  "300 replaced vectors": () => [
    { mobs: range(300).map((x) => ({ pos: { x, y: 0 } })) },
    ({ mobs }, t) => mobs.forEach((mob: any) => (mob.pos = { x: mob.pos.x + 0.25, y: t / 8 })),
  ],
  "50 new bullets each tick": () => [
    { bullets: range(500).map((x) => ({ x, y: 0.5, hits: [] })) },
    ({ bullets }, t) => {
      bullets.splice(0, 50);
      bullets.push(...range(50).map((i) => ({ x: t + i / 64, y: 0.5, hits: [] })));
    },
  ],
  "1,000 bullets, filtered each tick": () => [
    { bullets: range(1000).map((x) => ({ x })) },
    (world) => (world.bullets = world.bullets.filter(() => true)),
  ],
};

/** Plays on for half as long again as it takes to fill the window. */
async function fill(name: string, dir: string) {
  const [world, step] = CHURNS[name]();
  const recording = await armed(world, dir, { windowBytes: WINDOW_BYTES, save: "never" });
  const before = await memoryInUse();
  for (let tick = 1, end = Infinity; tick < end; tick++) {
    step(world, (world.tick = tick));
    recording.capture(1000 / HZ);
    if (tick % 10 > 0) continue;
    await turn();
    if (end === Infinity && recording.status().oldestTick > 0) end = tick * 1.5;
  }
  const held = (await memoryInUse()) - before;
  const { tick, headTick } = await recording.seek(0);
  mustEqual(world.tick, tick, `the oldest tick of "${name}"`);
  await recording.stop();
  return [name, (headTick - tick) / HZ, held / MiB, held / WINDOW_BYTES] as const;
}

export async function run({ dir }: Context) {
  const rows = [];
  for (const name of Object.keys(CHURNS)) rows.push([...(await fill(name, dir))]);
  printTable(
    "A full window of 16 MiB",
    ["world", "reach, s", "growth of heap and buffers, MiB", "against `windowBytes`"],
    rows,
  );
  const worst = Math.max(...rows.map((row) => row[3] as number));
  return [atMost("Memory of a full window, against `windowBytes`", worst, "×", 2, 1.2)];
}
