import { growingLog, matterLevel, rapierPile, vectors, type Game } from "../games.js";
import { armed, cpuOf, median, mustEqual, timed, turn } from "../measure.js";
import { atLeast, atMost, printTable } from "../report.js";
import type { Context } from "../section.js";

const HZ = 60;
/** One segment, so that every way seals once in a round. */
const ROUND_TICKS = 270;
const WARM_UP_ROUNDS = 3;
const ROUNDS = 3;
const MiB = 2 ** 20;

const sumOf = (values: number[]) => values.reduce((sum, value) => sum + value);

/** Plays a round at a time. CPU is per tick, less the steps. */
async function start(game: Game, dir: string, restorePointMs: number) {
  const { world, step, attach, digest } = await game.make();
  const recording = await armed(world, dir, { restorePointMs }, attach);
  const { sealQueue } = (recording as any).parts.control.live.segmenter;
  const steps: number[] = [];
  const rounds: number[] = [];
  const captures: number[] = [];
  const timedStep = timed(step, steps);
  const timedCapture = timed(() => recording.capture(1000 / HZ), captures);
  const round = async () => {
    steps.length = 0;
    const us = await cpuOf(async () => {
      for (let tick = 1; tick <= ROUND_TICKS; tick++) {
        timedStep();
        timedCapture();
        // In real time, there is most of a tick for this.
        while (sealQueue.jobs.length > 0) await turn();
        if (tick % 10 === 0) await turn();
      }
    });
    rounds.push((us - sumOf(steps)) / ROUND_TICKS);
  };
  const finish = async () => {
    const { headTick } = await recording.pause();
    const atHead = digest();
    await recording.back(2);
    await recording.seek(headTick);
    mustEqual(digest(), atHead, `the head of ${game.name}`);
    const { objects, windowBytes, tapeBytes } = recording.stats();
    const seconds = (headTick - recording.status().oldestTick) / HZ;
    await recording.stop();

    await recording.save();
    return {
      name: game.name + (restorePointMs ? `, \`restorePointMs: ${restorePointMs}\`` : ""),
      objects,
      stepUs: median(steps),
      captureUs: sumOf(captures.slice(WARM_UP_ROUNDS * ROUND_TICKS)) / (ROUNDS * ROUND_TICKS),
      us: median(rounds.slice(WARM_UP_ROUNDS)),
      mibPerMinute: ((tapeBytes / headTick) * HZ * 60) / MiB,
      reach: Math.min(600, (seconds * 64 * MiB) / windowBytes),
    };
  };
  return { round, finish };
}

/** The ways take turns, so that a machine's changes of speed fall on them alike. */
async function compare(dir: string, ...ways: [Game, number][]) {
  const runs = [];
  for (const [game, restorePointMs] of ways) runs.push(await start(game, dir, restorePointMs));
  for (let i = 0; i < WARM_UP_ROUNDS + ROUNDS; i++) for (const run of runs) await run.round();
  const results = [];
  for (const run of runs) results.push(await run.finish());
  return results;
}

/** Plays until the default window is cut. Gives how far back it then goes, in all and with every tick. */
async function reachOf(game: Game, dir: string) {
  const { world, step, digest } = await game.make();
  const recording = await armed(world, dir);
  const digests = [];
  for (let tick = 1; recording.status().oldestTick === 0; tick++) {
    step();
    recording.capture(1000 / HZ);
    if (tick % (HZ * 5) === 0) digests[tick] = digest();
    if (tick % 10 === 0) await turn();
  }
  const { oldestTick, headTick } = await recording.pause();
  const { tick } = await recording.seek(Math.ceil(oldestTick / (HZ * 5)) * HZ * 5);
  mustEqual(digest(), digests[tick], `the oldest part of ${game.name}`);
  const { kept } = (recording as any).parts.control.live.journal.trackers.replaced;
  await recording.stop();
  return { all: (headTick - oldestTick) / HZ, everyTick: (headTick - kept.thinnedUntil) / HZ };
}

export async function run({ dir }: Context) {
  const [written, replaced, sparseReplaced] = await compare(
    dir,
    [vectors(false), 0],
    [vectors(true), 0],
    [vectors(true), 250],
  );
  const reach = await reachOf(vectors(true), dir);
  replaced.reach = reach.all;
  const [level, sparseLevel] = await compare(dir, [matterLevel, 0], [matterLevel, 250]);
  const [pile] = await compare(dir, [rapierPile, 250]);
  const [log] = await compare(dir, [growingLog, 0]);
  printTable(
    "Physics engines, replaced vectors and a log, at 60 Hz",
    [
      "world",
      "objects",
      "step, µs",
      "capture, µs",
      "all recording, µs",
      "tape, MiB a minute",
      "reach, s",
    ],
    [level, sparseLevel, pile, written, replaced, sparseReplaced, log].map((one) =>
      Object.values(one),
    ),
  );
  console.log(`Replaced vectors keep every tick for the last ${reach.everyTick.toFixed(1)} s.\n`);
  const sparse = "`restorePointMs: 250`";
  return [
    atMost(`Rapier with ${sparse}, tape a minute`, pile.mibPerMinute, " MiB", 10, 2),
    atLeast("The same, reach", pile.reach, " s", 60, 600),
    atMost("Replaced vectors, CPU against writing in place", replaced.us / written.us, "×", 5, 2),
    atLeast("The same, reach", replaced.reach, " s", 30, 600),
  ];
}
