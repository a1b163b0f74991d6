import { expect, test } from "vitest";
import { verifyTape } from "../../../shared/tape/verify.js";
import { assertPicture, outline, picture } from "../../support/graphs.js";
import { seeded } from "../../support/random.js";
import { record } from "../../support/recording.js";
import { assertTidy } from "./journal-check.js";

const SEEDS = Number(process.env.SEEDS ?? 10);

class Vector {
  constructor(public x: unknown) {}
}

test.each(Array.from({ length: SEEDS }, (_, seed) => seed))(
  "W3: a rewind puts back the very vectors and lists that were replaced (seed %i)",
  async (seed) => {
    const random = seeded(seed);
    const spawn = Object.seal({ x: -1 });
    const mobs: any[] = Array.from({ length: 4 }, () => ({ pos: { x: 0 }, old: null, list: [] }));
    const world = { mobs };
    const restorePointMs = seed % 3 === 2 ? 200 : 0;
    const { recording, play, tape, errors } = await record(world, { restorePointMs });
    const outside: any[] = [];
    const changes = [
      (mob: any) => (mob.pos = { x: random.below(3) }),
      (mob: any) => (mob.pos = { x: random.next() }),
      (mob: any) => (mob.pos = { x: random.next() }),
      (mob: any) => (mob.pos = random.pick([spawn, new Vector(1), { y: 1 }, { x: { deep: 1 } }])),
      (mob: any) => ((mob.old = mob.pos), (mob.pos = { x: random.next() })),
      (mob: any) => ([mob.pos, mob.old] = [mob.old ?? spawn, mob.pos]),
      (mob: any) => mob.pos !== spawn && (mob.pos.x = random.next()),
      (mob: any) => (outside.push(mob.pos), (mob.pos = random.pick(outside))),
      (mob: any) => (mob.list = mob.list.filter(() => random.chance(0.8))),
      (mob: any) => (mob.list = [...mob.list, random.pick([{ n: 1 }, mob.pos, 7])]),
      (mob: any) => (mob.list = random.pick(mobs).list.slice()),
      () => (mobs[random.below(4)] = { pos: { x: 1 }, old: null, list: [] }),
    ];
    const copy = () => ({ objects: picture(world), text: outline(world) });
    let history = [copy()];

    for (let round = 0; round < 6; round++) {
      for (let ticks = 5 + random.below(30); ticks > 0; ticks--) {
        play(1, () => mobs.forEach((mob) => random.pick(changes)(mob)));
        history.push(copy());
      }
      if ((await recording.pause()).headTick === history.length) history.push(copy());
      assertTidy(recording);
      let tick = history.length - 1;
      for (let seeks = 0; seeks < 8; seeks++) {
        ({ tick } = await recording.seek(Math.max(0, tick + random.below(9) - 6)));
        assertPicture(world, history[tick].objects);
      }
      if (random.chance(0.7)) {
        await recording.commit();
        assertPicture(world, history[tick].objects);
        if (random.chance(0.4)) await recording.redo();
        else history = history.slice(0, tick + 1);
      } else await recording.cancel();
      assertPicture(world, history.at(-1)!.objects);
      await recording.resume();
    }

    await recording.stop();
    const saved = await tape();
    for (let tick = 0; tick < history.length; tick++) {
      const { text } = history[await saved.restorePoint(tick)];
      expect(outline(await saved.worldAt<object>(tick))).toBe(text);
    }
    expect((await verifyTape(saved.file.source)).ok).toBe(true);
    expect([spawn, errors]).toEqual([{ x: -1 }, []]);
  },
);

test("a vector that is replaced by an equal one makes a tick, and a scrub leaves the old one as it was", async () => {
  const world = { pos: { x: 0 } };
  const { recording, play } = await record(world);
  play(3, (x) => (world.pos = { x }));
  const third = world.pos;
  const fourth = (world.pos = { x: 3 });
  third.x = 99;
  expect((await recording.pause()).headTick).toBe(4);
  await recording.seek(3);
  expect([world.pos === third, third.x]).toEqual([true, 3]);
  await recording.cancel();
  expect([world.pos === fourth, third.x]).toEqual([true, 99]);
});

/** The bytes that 40 ticks add to a tape, and the world in the middle of them. */
async function costOf<World extends object>(world: World, step: (world: World) => unknown) {
  const { recording, play } = await record(world);
  play(2, () => step(world));
  await recording.save();
  const before = recording.stats().tapeBytes;
  play(20, () => step(world));
  const middle = structuredClone(world);
  play(20, () => step(world));
  await recording.save();
  await recording.seek(22);
  expect(world).toEqual(middle);
  return recording.stats().tapeBytes - before;
}

test("a queue of numbers costs what went in and out of it", async () => {
  const random = seeded(1);
  const world = () => ({ queue: Array.from({ length: 2000 }, () => random.next()) });
  const forward = await costOf(world(), ({ queue }) => (queue.shift(), queue.push(random.next())));
  const back = await costOf(world(), ({ queue }) => (queue.pop(), queue.unshift(random.next())));
  expect(Math.max(forward, back)).toBeLessThan(1500);
});

test("a filtered list costs what was filtered out", async () => {
  const random = seeded(1);
  const all = Array.from({ length: 1000 }, () => ({ live: true }));
  const shuffled = all.map((one) => [random.next(), one] as const).sort(([a], [b]) => a - b);
  const bytes = await costOf({ all, bullets: shuffled.map(([, one]) => one) }, (world) => {
    random.pick(world.bullets).live = false;
    world.bullets = world.bullets.filter(({ live }) => live);
  });
  expect(bytes).toBeLessThan(1500);
});

test("replaced vectors cost a tape what vectors that are written in place do", async () => {
  const world = () => ({ mobs: Array.from({ length: 100 }, (_, x) => ({ pos: { x } })) });
  const written = await costOf(world(), ({ mobs }) => mobs.forEach(({ pos }) => pos.x++));
  const replaced = await costOf(world(), ({ mobs }) =>
    mobs.forEach((mob) => (mob.pos = { x: mob.pos.x + 1 })),
  );
  expect(replaced).toBeLessThan(written * 1.5);
});
