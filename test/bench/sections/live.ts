import { median, percentile } from "../measure.js";
import { atLeast, atMost, printTable } from "../report.js";
import type { Context } from "../section.js";
import { sideBySide } from "../side-by-side.js";

export async function run({ dir }: Context) {
  const [bare, ours, theirs] = await sideBySide(["bare", "doover", "snapshots"], dir, true);
  const added = (way: typeof bare) => median(way.us.map((us, round) => us - bare.us[round]));
  const row = (name: string, way: typeof bare) => [
    name,
    median(way.us),
    added(way),
    median(way.holds),
    percentile(way.holds, 0.999),
  ];
  printTable(
    "A live 60 Hz room of 1,000 moving entities, in microseconds",
    ["recorded by", "process CPU per tick", "added", "median stall", "99.9th percentile stall"],
    [["nothing", median(bare.us), "", "", ""], row("DoOver", ours), row("snapshots", theirs)],
  );
  const cpu = "Live 60 Hz room of 1,000 entities, process CPU against snapshots";
  const longest = "Longest stall of the event loop there (99.9th percentile)";
  const hold = percentile(ours.holds, 0.999) / median(theirs.holds);
  return [
    atLeast(cpu, added(theirs) / added(ours), "× less", 15, 30),
    atMost(longest, hold, " of a snapshot", 1, 0.2),
  ];
}
