import { MemoryTapeStore } from "doover";
import { pino } from "pino";
import { expect, test } from "vitest";
import { assertPicture, outline, picture } from "../../support/graphs.js";
import { seeded } from "../../support/random.js";
import { record } from "../../support/recording.js";
import { table } from "../control/table.js";
import { assertTidy } from "../graph/journal-check.js";
import { endScrub } from "../graph/scrub-round.js";

const SEEDS = Number(process.env.SEEDS ?? 8);
const STEP_MS = 20;
const WINDOW_BYTES = 400_000;

const partsOf = (recording: unknown) => (recording as any).parts.control;
const replacedIn = (recording: unknown) => partsOf(recording).live.journal.trackers.replaced;

/** Forty vectors are replaced at each tick, so the window has room for all of them for about 2.5 s. */
async function swarm(options: object = {}) {
  const logged: any[] = [];
  const write = (line: string) =>
    line.includes("a tenth of the tick") || logged.push(JSON.parse(line));
  const mobs = Array.from({ length: 40 }, () => ({ pos: { x: 0.5, y: 0.5 } }));
  const logger = pino({ level: "info" }, { write });
  const match = await record({ mobs }, { windowBytes: WINDOW_BYTES, logger, ...options });
  const { recording } = match;
  const vectors = [mobs[7].pos];
  const run = (ticks: number) => {
    for (let left = ticks; left > 0; left--) {
      const tick = recording.status().headTick + 1;
      for (const mob of mobs) mob.pos = { x: tick + 0.5, y: 0.5 };
      vectors[tick] = mobs[7].pos;
      recording.capture(STEP_MS);
    }
  };
  return { ...match, mobs, vectors, run, logged };
}

test("a window that cannot hold every replaced object keeps those of two ticks a second", async () => {
  const { recording, mobs, vectors, run, logged, errors } = await swarm();
  run(400);
  expect(recording.status().oldestTick).toBe(0);
  expect(recording.stats().windowBytes).toBeLessThanOrEqual(WINDOW_BYTES);
  expect(logged.filter(({ path }) => path)).toMatchObject([{ level: 30, path: "mobs.*.pos" }]);
  for (const [wanted, landed] of [
    [60, 50],
    [24, 0],
    [399, 399],
    [331, 331],
    [175, 175],
  ]) {
    expect((await recording.seek(wanted)).tick).toBe(landed);
    expect(mobs[7].pos).toBe(vectors[landed]);
  }
  expect([(await recording.step(1)).tick, (await recording.step(-1)).tick]).toEqual([200, 175]);
  await recording.commit();
  expect(vectors.map(({ x }) => x - 0.5)).toEqual([...vectors.keys()]);
  expect(errors).toEqual([]);
});

test("a thinned window keeps the ticks of markers, pauses and commits", async () => {
  const { recording, mobs, vectors, run } = await swarm();
  run(33);
  await recording.mark("goal");
  run(10);
  await recording.pause();
  await recording.resume();
  run(40);
  await recording.seek(57);
  await recording.mark("foul");
  await recording.seek(71);
  await recording.commit();
  await recording.resume();
  run(330);
  const landed = [];
  for (const tick of [34, 44, 59, 72]) {
    landed.push((await recording.seek(tick)).tick);
    expect(mobs[7].pos).toBe(vectors[landed.at(-1)!]);
  }
  expect(landed).toEqual([33, 43, 57, 71]);
});

test("a marker that is set between a commit and its redo keeps its tick", async () => {
  const { recording, run } = await swarm({ save: "never" });
  run(80);
  await recording.seek(61);
  await recording.commit();
  await recording.mark("here");
  await recording.redo();
  await recording.resume();
  run(300);
  expect([(await recording.to("here")).tick, (await recording.step(-1)).tick]).toEqual([61, 50]);
});

test("a vote is on the tick that it would commit, although its own pause thins the window", async () => {
  const playUntil = async (isDone: (recording: any, n: number) => boolean) => {
    const world = { n: 0, mobs: Array.from({ length: 40 }, () => ({ pos: { x: 0.5 } })) };
    const options = {
      world,
      windowBytes: WINDOW_BYTES,
      authorize: () => true,
      vote: { seconds: 30 },
    };
    const match = await table(options);
    const [ann] = [match.join("ann"), match.join("bob")];
    const change = () =>
      world.mobs.forEach((mob, i) => (mob.pos = { x: (i ? world.n : ++world.n) + 0.5 }));
    while (!isDone(match.recording, world.n)) {
      change();
      match.recording.capture(STEP_MS);
    }
    return { ...match, ann, change, world };
  };
  const { n } = (await playUntil((recording) => replacedIn(recording).kept.thinnedUntil > 0)).world;
  const { ann, change, status } = await playUntil((_, played) => played === n - 1);
  change();
  expect(await ann.run(`propose ${((n - 4) * STEP_MS) / 1000}`)).toBe("ok");
  // The table began with 100 ticks, so this asked for tick 103.
  expect([status().vote!.tick, status().tick]).toEqual([100, 100]);
});

test("when a thinned window is full too, it is cut at a tick that has its objects, and says so once", async () => {
  const { recording, mobs, vectors, run, logged } = await swarm();
  run(1500);
  const { tick, oldestTick, headTick } = await recording.seek(0);
  expect([tick, tick % 25, mobs[7].pos === vectors[tick]]).toEqual([oldestTick, 0, true]);
  expect(tick).toBeGreaterThan(0);
  const warnings = logged.filter(({ level }) => level === 40);
  expect(warnings).toMatchObject([{ path: "mobs.*.pos" }]);
  expect(warnings[0].reachSeconds / ((headTick - tick) * (STEP_MS / 1000))).toBeCloseTo(1, 0);
});

test("play shows each thinned tick, and a commit from there goes back to a kept one", async () => {
  const { recording, mobs, vectors, run } = await swarm();
  run(400);
  await recording.seek(50);
  const { scrubber } = partsOf(recording);
  for (let tick = 51; tick < 90; tick++) {
    scrubber.request(tick, true);
    await scrubber.applyPending();
    expect(mobs[7].pos).toEqual({ x: tick + 0.5, y: 0.5 });
  }
  expect((await recording.commit()).tick).toBe(75);
  expect(mobs[7].pos).toBe(vectors[75]);
  expect(vectors.map(({ x }) => x - 0.5)).toEqual([...vectors.keys()]);
});

test("the tape of a thinned match has every tick, and goes on from any", async () => {
  const store = new MemoryTapeStore();
  const first = await swarm({ store });
  first.run(400);
  await first.recording.stop();
  await first.recording.save();
  const { recording, mobs } = await swarm({ store });
  await recording.pause();
  await recording.load(first.tapeId);
  await recording.seek(61);
  expect([(await recording.commit()).state, mobs[7].pos.x]).toEqual(["paused", 61.5]);
});

test.each(Array.from({ length: SEEDS }, (_, seed) => seed))(
  "W3 W10: a thinned window puts back the very objects, and counts what it keeps (seed %i)",
  async (seed) => {
    const random = seeded(seed);
    const mobs: any[] = Array.from({ length: 30 }, () => ({ pos: { x: 0 }, old: null, list: [] }));
    const world = { mobs, bytes: new Uint8Array(1) };
    const { recording, errors } = await record(world, {
      windowBytes: 300_000,
      windowSeconds: random.pick([4, 600]),
    });
    const rare = [
      (mob: any) => ((mob.old = mob.pos), (mob.pos = { x: random.next() })),
      (mob: any) => (mob.pos.x = random.next()),
      (mob: any) => (mob.list = [...mob.list.slice(-2), random.pick([mob.pos, 7])]),
      () => (world.bytes = new Uint8Array(random.below(4)).fill(7)),
      () => (mobs[random.below(30)] = { pos: { x: 1 }, old: null, list: [] }),
    ];
    const copy = () => ({ objects: picture(world), text: outline(world) });
    const history = [copy()];
    let thinned = 0;

    for (let round = 0; round < 6; round++) {
      for (let ticks = 100 + random.below(200); ticks > 0; ticks--) {
        for (const mob of mobs) if (random.chance(0.9)) mob.pos = { x: random.next() };
        if (random.chance(0.2)) random.pick(rare)(random.pick(mobs));
        recording.capture(STEP_MS);
        history.push(copy());
      }
      // Each object takes 40 bytes at the least, and three places in the log.
      const { log, bytes } = replacedIn(recording);
      const places = log.flatMap((one: any) => [...one.lasting, ...one.passing]).length;
      expect(bytes).toBeGreaterThan(places * 21);
      const { oldestTick, headTick } = await recording.pause();
      const { scrubber } = partsOf(recording);
      const anyTick = () => oldestTick + random.below(headTick - oldestTick);
      for (let seeks = 0; seeks < 8; seeks++) {
        const wanted = anyTick();
        const { tick } = await recording.seek(wanted);
        expect((wanted - tick) * STEP_MS).toBeLessThan(500);
        thinned += Number(tick < wanted);
        if (random.chance(0.2)) await recording.mark("here");
        scrubber.request(anyTick(), true);
        await scrubber.applyPending();
        expect(outline(world)).toBe(history[scrubber.tick].text);
        await recording.seek(tick);
        assertPicture(world, history[tick].objects);
      }
      await endScrub(recording, random, history, ({ objects }) => assertPicture(world, objects));
      assertTidy(recording);
      await recording.resume();
    }
    expect([thinned > 0, errors]).toEqual([true, []]);
  },
);
