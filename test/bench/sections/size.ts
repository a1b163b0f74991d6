import { turn } from "../measure.js";
import { doover, snapshots, type Run } from "../methods.js";
import { atLeast, printTable, type Target } from "../report.js";
import type { Context } from "../section.js";
import { entities, realWorlds, type WorldKind } from "../worlds.js";

async function wholeFile(run: Run, { hz, ticks }: WorldKind) {
  for (let tick = 1; tick <= ticks!; tick++) {
    run.step?.();
    run.record();
    await turn();
    if (tick % (hz * 5) !== 0 && tick !== ticks) continue;
    run.flush?.();
    run.check?.();
  }
  return run.finish();
}

export async function run({ dir, data }: Context) {
  const physics = { ...entities("Schema", 200, 1), title: "Straight lines", ticks: 1800 };
  const rows = [];
  const targets: Target[] = [];
  for (const kind of [...realWorlds(data, "Schema"), physics]) {
    const ours = await wholeFile(await doover(kind, dir), kind);
    const theirs = await wholeFile(snapshots(true)(kind, dir), kind);
    const [must, aim] = kind === physics ? [5, 20] : [2, 3];
    const what = `Whole tape, ${kind.title.toLowerCase()}, against deflated snapshots`;
    rows.push([kind.title, kind.ticks, ours, theirs]);
    targets.push(atLeast(what, theirs / ours, "× smaller", must, aim));
  }
  printTable("Whole files, in bytes", ["world", "ticks", "tape", "snapshots, deflated"], rows);
  return targets;
}
