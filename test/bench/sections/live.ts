import { median, percentile } from "../measure.js";
import { atLeast, atMost, printTable } from "../report.js";
import type { Context } from "../section.js";
import { sideBySide } from "../side-by-side.js";

/** Two processes that run the same room can differ by half of what DoOver adds, so each way has several. */
const PROCESSES = 3;

const together = (runs: { us: number[]; holds: number[] }[]) => ({
  us: runs[0].us.map((_, round) => median(runs.map(({ us }) => us[round]))),
  holds: runs.flatMap(({ holds }) => holds),
});

export async function run({ dir }: Context) {
  const ways = ["bare", "doover"].flatMap((way) => Array(PROCESSES).fill(way));
  const [theirs, ...runs] = await sideBySide(["snapshots", ...ways], dir, true);
  const [bare, ours] = [runs.slice(0, PROCESSES), runs.slice(PROCESSES)].map(together);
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
