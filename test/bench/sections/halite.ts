import { cpuOf, median, timed, turn } from "../measure.js";
import { doover, snapshots, type Run } from "../methods.js";
import { atMost, printTable } from "../report.js";
import type { Context } from "../section.js";
import { realWorlds } from "../worlds.js";

/** V8 is still compiling until then. */
const WARM_UP_ROUNDS = 6;
const ROUNDS = 7;

/** CPU per tick over the whole match, there and back, less the steps. Its size changes as it goes. */
async function round(run: Run, ticks: number, hz: number) {
  const steps: number[] = [];
  const timedStep = timed(() => run.step!(), steps);
  const us = await cpuOf(async () => {
    for (let tick = 1; tick <= ticks; tick++) {
      timedStep();
      run.record();
      if (tick % 10 === 0) await turn();
      if (tick % (hz * 5) === 0 || tick === ticks) run.flush?.();
    }
  });
  run.check?.();
  return (us - steps.reduce((sum, step) => sum + step)) / ticks;
}

export async function run({ dir, data }: Context) {
  const [halite] = realWorlds(data, "Schema");
  if (!halite) throw new Error("This section needs --data.");
  const ways = [await doover(halite, dir), snapshots(false)(halite, dir)];
  const [ours, theirs] = [[], []] as number[][];
  for (let i = -WARM_UP_ROUNDS; i < ROUNDS; i++) {
    for (const [at, costs] of [ours, theirs].entries()) {
      const us = await round(ways[at], halite.ticks * 2, halite.hz);
      if (i >= 0) costs.push(us);
    }
  }
  await ways[0].finish();
  printTable(
    "The whole Halite match in Schema, with the ways taking turns",
    ["recorded by", "µs per tick"],
    [
      ["DoOver", median(ours)],
      ["snapshots", median(theirs)],
    ],
  );
  const ratio = median(ours.map((us, i) => us / theirs[i]));
  return [atMost("Halite in Schema, CPU against snapshots", ratio, "×", 1, 0.5)];
}
