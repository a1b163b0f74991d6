import { MemoryTapeStore, Recording } from "doover";
import { expect, test } from "vitest";
import { verifyTape } from "../../../shared/tape/verify.js";
import { assertPicture, outline, picture } from "../../support/graphs.js";
import { seeded } from "../../support/random.js";
import { record } from "../../support/recording.js";
import { assertTidy } from "./journal-check.js";
import { endScrub } from "./scrub-round.js";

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
    const restorePointMs = [0, 200, 0, 700][seed % 4];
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
    const history = [copy()];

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
      await endScrub(recording, random, history, ({ objects }) => assertPicture(world, objects));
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

test("with restore points, the window keeps only the vectors that a commit can go back to", async () => {
  const keptBy = async (restorePointMs: number) => {
    const world = { pos: { x: 0 } };
    const { recording, play } = await record(world, { restorePointMs });
    const vectors = [world.pos];
    play(100, (x) => vectors.push((world.pos = { x })));
    const { bytes } = (recording as any).parts.control.live.journal.trackers.replaced;
    for (const tick of [90, 30, 80]) {
      await recording.seek(tick);
      expect(world.pos).toBe(vectors[tick]);
    }
    await recording.commit();
    expect(vectors.map(({ x }) => x)).toEqual([...vectors.keys()]);
    return bytes;
  };
  expect((await keptBy(0)) / (await keptBy(1000))).toBeGreaterThan(6);
});

test.each<[string, (world: any, tick: number) => unknown]>([
  [
    "a vector that moves to a trail",
    (world, x) => (world.trail.push(world.it), (world.it = { x })),
  ],
  ["an instance", (world, x) => (world.it = new Vector(x))],
  ["bytes of another length", (world, tick) => (world.it = new Uint8Array(tick % 7).fill(tick))],
  ["a frozen list", (world, tick) => (world.it = Object.freeze([world.mobs[tick % 2]]))],
  ["a sealed object", (world, x) => (world.it = Object.seal(x % 2 ? { a: x } : { b: x }))],
])("play between restore points shows %s as it was", async (_, step) => {
  const world = { it: {}, trail: [], mobs: [{ hp: 1 }, { hp: 2 }] };
  const { recording, play } = await record(world, { restorePointMs: 500 });
  const history = [outline(world)];
  play(40, (tick) => (step(world, tick), history.push(outline(world))));
  await recording.seek(20);
  const { scrubber } = (recording as any).parts.control;
  for (const tick of [21, 22, 23, 24, 25, 26, 27, 30, 15, 18, 40]) {
    scrubber.request(tick, true);
    await scrubber.applyPending();
    expect(outline(world), `tick ${tick}`).toBe(history[tick]);
  }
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

test("a text that grows, or loses at one end what it gains at the other, costs what was added", async () => {
  const random = seeded(1);
  const line = () => `${random.next()} 🎲\n`;
  const world = () => ({ log: Array.from({ length: 400 }, line).join("") });
  const edits = [
    (log: string) => log + line(),
    (log: string) => line() + log,
    (log: string) => (log + line()).slice(-log.length),
    (log: string) => (line() + log).slice(0, log.length),
    (log: string) => log.slice(0, 4001) + line() + log.slice(4020),
  ];
  for (const edit of edits)
    expect(await costOf(world(), (one) => (one.log = edit(one.log)))).toBeLessThan(1500);
});

const noise = (random: ReturnType<typeof seeded>, length: number) =>
  Uint8Array.from({ length }, () => random.below(256));

test("a byte snapshot that changes its length costs what changed in it", async () => {
  const random = seeded(1);
  const bytes = await costOf({ snapshot: noise(random, 20_000) }, (world) => {
    const [old, at] = [world.snapshot, random.below(10_000)];
    const pieces = [old.subarray(0, at), noise(random, 9), old.subarray(at + random.below(9))];
    world.snapshot = new Uint8Array(Buffer.concat(pieces));
  });
  // The rest is one keyframe at most.
  expect(bytes).toBeLessThan(22_000 + 1500);
});

test.each(Array.from({ length: SEEDS }, (_, seed) => seed))(
  "W3 W6: replaced typed arrays, snapshots and edited texts are exact, live and from a tape (seed %i)",
  async (seed) => {
    const random = seeded(seed);
    const edited = (old: Uint8Array) => {
      const cut = () => random.below(old.length + 1);
      const piece = () =>
        random.pick([old.subarray(cut(), cut()), noise(random, random.below(900))]);
      const pieces = random.pick([[old], [old, piece()], [piece(), new Uint8Array(700), piece()]]);
      const bytes = new Uint8Array(Buffer.concat(pieces).subarray(0, 6000));
      return random.chance(0.2) ? bytes.map((byte) => byte + 1) : bytes;
    };
    const start = async (options: object) => {
      const world = { bytes: new Uint8Array(2000), floats: new Float32Array(500), text: "" };
      const engine = { memory: new Uint8Array(3000) as Uint8Array };
      const recording = new Recording({ world, resumeCountdownMs: 0, ...options });
      const restore = (memory: Uint8Array) => void (engine.memory = memory);
      recording.slice("engine", { capture: () => engine.memory, restore });
      recording.on("error", (error) => errors.push(error));
      const { tapeId } = await recording.arm();
      const look = () =>
        [world.bytes, world.floats, engine.memory, JSON.stringify(world.text)].join("|");
      return { world, engine, recording, tapeId: tapeId!, look };
    };
    const errors: unknown[] = [];
    const store = new MemoryTapeStore();
    const { world, engine, recording, tapeId, look } = await start({ store });
    const changes = [
      () => (world.bytes = edited(world.bytes)),
      () => (engine.memory = edited(engine.memory)),
      () => (engine.memory = edited(engine.memory)),
      () => (world.bytes[random.below(2000)] = engine.memory[random.below(2000)] = random.below(9)),
      () => (world.floats = new Float32Array(300 + random.below(2)).fill(random.next(), 100)),
      () => (world.text = world.text.slice(random.below(9)) + "é🎲ab".repeat(random.below(20))),
    ];
    const copy = () => ({ text: look(), bytes: world.bytes });
    const history = [copy()];
    for (let round = 0; round < 3; round++) {
      for (let ticks = 0; ticks < 25; ticks++) {
        for (let left = 3; left > 0; left--) random.pick(changes)();
        recording.capture(400);
        history.push(copy());
      }
      let { tick } = await recording.pause();
      for (let seeks = 0; seeks < 10; seeks++) {
        ({ tick } = await recording.seek(Math.max(0, tick + random.below(13) - 8)));
        expect([look() === history[tick].text, world.bytes === history[tick].bytes]).toEqual([
          true,
          true,
        ]);
      }
      await endScrub(recording, random, history, ({ text }) => expect(look()).toBe(text));
      await recording.resume();
    }
    await recording.stop();
    await recording.save();
    expect((await verifyTape(await store.open(tapeId))).ok).toBe(true);

    for (const other of [await start({ store }), { recording, look }]) {
      if (other.recording !== recording) await other.recording.pause();
      await other.recording.load(tapeId);
      for (let seeks = 0, tick = 20; seeks < 12; seeks++) {
        ({ tick } = await other.recording.seek(Math.max(0, tick + random.below(13) - 5)));
        expect(other.look()).toBe(history[tick].text);
      }
    }
    expect(errors).toEqual([]);
  },
);

test("the window keeps no buffer for each snapshot of a slice", async () => {
  let length = 100_000;
  const recording = new Recording({ world: {}, save: "never" });
  recording.slice("engine", { capture: () => new Uint8Array(length++), restore() {} });
  await recording.arm();
  for (let tick = 0; tick < 30; tick++) recording.capture(16);
  expect(recording.stats().windowBytes).toBeLessThan(200_000);
});
