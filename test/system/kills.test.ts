import { fork } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { openTape } from "doover/tape";
import { FileTapeStore } from "../../server/stores/file.js";
import { mapPooled } from "../../server/stores/pool.js";
import { doover } from "../server/cli/doover.js";
import { tempDir } from "../server/stores/temp.js";

const TICK_MS = 50;

/** Sends a signal some time into a match, and checks the tape against the truth that was logged. */
async function signalled(signal: NodeJS.Signals, afterMs: number) {
  const dir = tempDir();
  const child = fork(new URL("killed-match.mjs", import.meta.url), [dir, String(afterMs)], {
    execArgv: [],
  });
  onTestFinished(() => void child.kill("SIGKILL"));
  const exited = once(child, "exit");
  await Promise.race([once(child, "message"), exited]);
  await sleep(afterMs);
  child.kill(signal);
  expect(await exited).toEqual([null, signal]);

  const [{ id }] = await new FileTapeStore(dir).list();
  const file = join(dir, `${id}.tape`);
  const tape = await openTape(file);
  const { take } = tape.info.takes.at(-1);
  const lines = readFileSync(join(dir, "truth.jsonl"), "utf8").split("\n").slice(0, -1);
  const log = lines.map((line) => JSON.parse(line));
  const reached = log.findIndex((it) => it.take === take && it.world.tick === tape.info.headTick);
  const history = [];
  for (const { world } of log.slice(0, reached + 1)) history.splice(world.tick, Infinity, world);
  const states = [];
  for await (const { state } of tape.frames()) states.push(state);
  expect(JSON.stringify(states)).toBe(JSON.stringify(history));
  return { file, info: tape.info, shortMs: (log.length - 1 - reached) * TICK_MS };
}

test("P3 each of 50 kills leaves a true tape that is short by no more than 5 s", async () => {
  const moments = fc.sample(fc.noBias(fc.integer({ min: 0, max: 1500 })), { seed: 5, numRuns: 50 });
  const results = await mapPooled(
    moments,
    async (afterMs) => {
      const result = await signalled("SIGKILL", afterMs);
      expect(result.info.complete).toBe(false);
      const out = `${result.file}.recovered`;
      expect([0, 3]).toContain((await doover(["recover", result.file, "--out", out])).code);
      expect(await doover(["verify", out])).toMatchObject({ code: 0 });
      expect((await openTape(out)).info.headTick).toBe(result.info.headTick);
      return result;
    },
    2,
  );
  const shortest = Math.max(...results.map(({ shortMs }) => shortMs));
  const rewound = results.filter(({ info }) => info.takes.length > 1).length;
  console.log(`The most that a kill lost was ${shortest} ms. ${rewound} tapes had a commit.`);
  expect(shortest).toBeLessThanOrEqual(5000);
  expect(Math.max(...results.map(({ info }) => info.durationMs))).toBeGreaterThan(5000);
});

test("P3 SIGTERM leaves a complete tape", async () => {
  for (const afterMs of [0, 130, 260, 390]) {
    const { file, info } = await signalled("SIGTERM", afterMs);
    expect(info.complete).toBe(true);
    expect(await doover(["verify", file])).toMatchObject({ code: 0 });
  }
});
