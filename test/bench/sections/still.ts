import { armed, cpuOf, median, mustEqual } from "../measure.js";
import { printTable } from "../report.js";
import type { Context } from "../section.js";

const TILES = 400_000;
const ROUNDS = 3;

export async function run({ dir }: Context) {
  const world = { n: 0, tiles: Array.from({ length: TILES }, (_, x) => ({ kind: x % 7, x })) };
  const recording = await armed(world, dir, { still: ["tiles"], resumeCountdownMs: 0 });
  const commands = {
    "`pause`, which compares it all": () => recording.pause(),
    "The first seek, `back 10`, with its own pause": () => recording.back(10),
    "A further seek": () => recording.step(-3),
    "`commit`": () => recording.commit(),
  };
  const costs = Object.entries(commands).map(([name, run]) => ({ name, run, ms: [] as number[] }));
  for (let round = 0; round < ROUNDS; round++) {
    for (let ticks = 0; ticks < 900; ticks++) {
      world.n++;
      recording.capture(1000 / 60);
    }
    for (const { run, ms } of costs) ms.push((await cpuOf(run)) / 1000);
    mustEqual(world.n, recording.status().headTick, "the committed tick");
    await recording.resume();
  }
  await recording.stop();
  await recording.discard();
  printTable(
    "400,000 objects, declared still",
    ["command", "CPU, ms", "against `pause`"],
    costs.map(({ name, ms }) => [name, median(ms), median(ms) / median(costs[0].ms)]),
  );
  return [];
}
