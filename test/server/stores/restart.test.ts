import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, expect, test, vi } from "vitest";
import { FileTapeStore, Recording } from "doover";
import { doover } from "../cli/doover.js";
import { tempDir } from "./temp.js";

afterEach(() => void vi.useRealTimers());

/** A match as a server that has just started would play it: with a new store on the same folder. */
async function playFinal(dir, ticks) {
  const world = { score: 0, password: "kept off the tape" };
  const recording = new Recording({ world, store: new FileTapeStore(dir), resumeCountdownMs: 0 });
  const { tapeId } = await recording.arm();
  const play = (count) => {
    for (let i = 0; i < count; i++, recording.capture(1000 / 60)) world.score += recording.random();
  };
  play(ticks);
  await recording.step(-10);
  await recording.commit();
  await recording.resume();
  play(10);
  await recording.stop();
  await recording.save("final");
  return join(dir, `${tapeId}.tape`);
}

test("S7 a match with the same name, begun at the same instant, leaves the older tape untouched", async () => {
  vi.setSystemTime(1_800_000_000_000);
  const dir = tempDir();
  const older = await playFinal(dir, 700);
  const bytes = readFileSync(older);
  const newer = await playFinal(dir, 30);
  expect(readFileSync(older).equals(bytes)).toBe(true);
  const listed = (await new FileTapeStore(dir).list()).map((it) => [
    it.name,
    it.headTick,
    it.complete,
  ]);
  expect(listed.sort()).toEqual([
    ["final", 30, true],
    ["final", 700, true],
  ]);
  for (const file of [older, newer])
    expect(await doover(["verify", file])).toMatchObject({ code: 0 });
});
