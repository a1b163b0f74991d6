import { openTape } from "doover/tape";
import { expect, test } from "vitest";
import { lookAtTape } from "../../../server/gateway/look.js";
import { table } from "../control/table.js";

async function look({ recording }: Awaited<ReturnType<typeof table>>, tick: number) {
  const tape = await openTape(await recording.parts.gateway.admin.look(tick, "full"));
  return { tape, ticks: [tape.info.firstTick, tape.info.headTick] };
}

test("a look at a live match is a minute around its tick, within the window", async () => {
  const match = await table({ windowSeconds: 200, maxRewindSeconds: 10 });
  match.play(290);
  expect((await look(match, Infinity)).ticks).toEqual([2400, 3000]);
  expect((await look(match, 2000)).ticks).toEqual([1700, 2300]);
  expect((await look(match, 0)).ticks).toEqual([1000, 1600]);
});

test("where ticks are minutes apart, a look still has those on either side", async () => {
  const match = await table({ windowSeconds: Infinity });
  for (let i = 0; i < 500; i++, match.world.count++) match.recording.capture(120_000);
  expect((await look(match, 350)).ticks).toEqual([150, 550]);
});

test("a look that has begun keeps its take through a do-over, and the next has the new one", async () => {
  const match = await table();
  const { recording, world } = match;
  const begun = look(match, Infinity);
  await Promise.all([recording.seek(40), recording.commit(), recording.resume()]);
  world.count += 1000;
  match.play(2);
  const [before, after] = [await begun, await look(match, Infinity)];
  const countAt = async ({ tape }, tick: number) => JSON.stringify(await tape.worldAt(tick));
  expect([before.ticks, after.ticks]).toEqual([
    [0, 100],
    [0, 60],
  ]);
  expect([await countAt(before, 50), await countAt(after, 50)]).toEqual([
    expect.stringContaining('"count":50'),
    expect.stringContaining('"count":1050'),
  ]);
});

test("only a few looks are made at once", async () => {
  const match = await table();
  const outcomes = await Promise.allSettled(Array.from({ length: 6 }, () => look(match, 0)));
  expect(outcomes.map((one: any) => one.reason?.code)).toEqual([
    ...Array(4),
    "rate_limited",
    "rate_limited",
  ]);
  expect((await look(match, 0)).ticks).toEqual([0, 100]);
});

test("a look at a tape is five minutes around its tick", async () => {
  const { recording, store, play } = await table();
  play(590);
  const { file } = await openTape(await store.open((await recording.save()).tapeId!));
  const { info } = await openTape(await lookAtTape(file, { tick: 2000 }, "full"));
  expect([info.firstTick, info.headTick]).toEqual([500, 3500]);
});
