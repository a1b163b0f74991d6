import v8 from "node:v8";
import { pino } from "pino";
import { afterEach, expect, test, vi } from "vitest";
import { seeded } from "../../support/random.js";
import { record } from "../../support/recording.js";

const MiB = 1024 * 1024;

afterEach(() => vi.restoreAllMocks());

async function warned<World extends object>(world: World, options: object) {
  const warnings: any[] = [];
  // On a busy machine, captures may be slow enough for a warning of their own.
  const write = (line: string) =>
    line.includes("a tenth of the tick") || warnings.push(JSON.parse(line));
  const logger = pino({ level: "warn" }, { write });
  return { ...(await record(world, { logger, ...options })), warnings };
}

test.each([130, 135, 136, 160, 180, 181])(
  "a seek past the start of a full window stops at its oldest tick (%i ticks in)",
  async (ticks) => {
    const things = Array.from({ length: 30 }, () => ({ pos: { x: 0, trail: [0] } }));
    const { recording, play, errors } = await record({ things }, { windowBytes: 600_000 });
    play(ticks, (x) => things.forEach((thing) => (thing.pos = { x, trail: [x] })));
    const { tick, oldestTick } = await recording.back(30);
    expect(oldestTick).toBeGreaterThan(0);
    expect([tick, things[29].pos.x, errors]).toEqual([oldestTick, oldestTick, []]);
  },
);

test.each([
  ["a text", 50_000, (t: number) => `${t}`.padEnd(50_000, "x")],
  ["a text of wide characters", 100_000, (t: number) => `${t}`.padEnd(50_000, "日")],
  ["a small view of a large buffer", 50_000, () => new Uint8Array(50_000).subarray(0, 4)],
  ["a map's key", 50_000, (t: number) => new Map([[`${t}`.padEnd(50_000, "x"), 1]])],
])(
  "windowBytes counts %s that a removed object holds, and says so once",
  async (_, bytes, make) => {
    const world = { last: {}, n: 0 };
    const { recording, play, warnings } = await warned(world, { windowBytes: MiB });
    play(120, (t) => (world.last = { t, data: make(t) }));
    const { headTick, oldestTick } = recording.status();
    expect((headTick - oldestTick) * bytes).toBeLessThan(MiB);
    expect((headTick - oldestTick) * bytes).toBeGreaterThan(MiB * 0.6);
    expect(warnings).toMatchObject([{ path: expect.stringMatching(/^last/), windowBytes: MiB }]);
    expect(warnings[0].reachSeconds).toBeCloseTo((headTick - oldestTick) / 10, 0);
    await recording.seek(0);
    expect(world.last).toEqual({ t: oldestTick, data: make(oldestTick) });
  },
);

test("a text or a buffer that removed objects share counts once", async () => {
  const [rules, heap] = ["x".repeat(20_000), new Uint8Array(200_000)];
  const world = { last: {} };
  const { recording, play, warnings } = await warned(world, { windowBytes: MiB });
  play(120, (t) => (world.last = { rules, view: heap.subarray(t, t + 4) }));
  expect([recording.status().oldestTick, warnings]).toEqual([0, []]);
});

test("when changes fill the window, the warning names what changes most", async () => {
  const random = seeded(1);
  const world = { clock: { n: 0 }, sparks: Array.from({ length: 40 }, () => ({ x: 0 })) };
  const { play, warnings } = await warned(world, { windowBytes: 100_000 });
  play(600, () => (world.clock.n++, world.sparks.forEach((spark) => (spark.x = random.next()))));
  expect(warnings).toMatchObject([{ path: "sparks.*" }]);
});

test("a window that is only as old as windowSeconds gives no warning", async () => {
  const world = { last: {} };
  const { play, warnings } = await warned(world, { windowSeconds: 2, windowBytes: 50_000 });
  play(600, (t) => (world.last = { t }));
  expect(warnings).toEqual([]);
});

test("closures, which cannot be sized, are let go when the heap runs short", async () => {
  const closures = await warned({ onHit: () => 0 }, {});
  const numbers = await warned({ n: 0 }, {});
  const play = (ticks: number) => {
    closures.play(ticks, (t) => (closures.world.onHit = () => t));
    numbers.play(ticks, () => numbers.world.n++);
  };
  play(96);
  expect(closures.recording.status().oldestTick).toBe(0);
  const heap = v8.getHeapStatistics();
  vi.spyOn(v8, "getHeapStatistics").mockReturnValue({
    ...heap,
    external_memory: heap.heap_size_limit,
  });
  play(16);
  expect(closures.warnings).toMatchObject([{ path: "onHit", reachSeconds: 5.6 }]);
  await closures.recording.seek(0);
  expect(closures.world.onHit()).toBe(56);
  expect([numbers.recording.status().oldestTick, numbers.warnings]).toEqual([0, []]);
});
