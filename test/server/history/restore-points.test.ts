import { Room } from "@colyseus/core";
import { schema, t } from "@colyseus/schema";
import { openTape } from "doover/tape";
import { replayRoom } from "doover/testing";
import { describe, expect, test, vi } from "vitest";
import { bytesSource } from "../../../shared/tape/sources.js";
import { verifyTape } from "../../../shared/tape/verify.js";
import { assertPicture, mutate, outline, picture } from "../../support/graphs.js";
import { seeded } from "../../support/random.js";
import { record } from "../../support/recording.js";
import { assertTidy } from "../graph/journal-check.js";
import { doOver, record as recordRoom } from "../testing/recorded.js";

const SEEDS = Number(process.env.SEEDS ?? 12);

test.each(Array.from({ length: SEEDS }, (_, seed) => seed))(
  "a seek lands on the restore point at or before it, where a random world is exact (seed %i)",
  async (seed) => {
    const random = seeded(seed);
    const world = { list: [], map: new Map(), nested: { deeper: { x: 0.5 } } };
    const spare: object[] = [];
    const { recording, play, tape, errors } = await record(world, { restorePointMs: 400 });
    const copy = () => ({ objects: picture(world), text: outline(world) });
    const points: (ReturnType<typeof copy> | undefined)[] = [copy()];
    const pointBefore = (tick: number) => points.slice(0, tick + 1).findLastIndex(Boolean);

    for (let round = 0; round < 6; round++) {
      for (let ticks = random.below(40); ticks > 0; ticks--) {
        play(1, () => {
          for (let changes = random.below(4); changes > 0; changes--) mutate(world, random, spare);
        });
        const isDue = points.length - pointBefore(points.length) === 4;
        points.push(isDue ? copy() : undefined);
        if (isDue) assertTidy(recording);
      }
      if (!points.at(-1)) points.push(copy());
      expect((await recording.pause()).headTick).toBe(points.length - 1);
      let tick = 0;
      for (let seeks = 1 + random.below(5); seeks > 0; seeks--) {
        const wanted = random.below(points.length);
        tick = pointBefore(wanted);
        expect((await recording.seek(wanted)).tick).toBe(tick);
        assertPicture(world, points[tick]!.objects);
      }
      if (random.chance(0.4)) {
        await recording.commit();
        points.length = tick + 1;
      } else await recording.cancel();
      assertPicture(world, points.at(-1)!.objects);
      await recording.resume();
    }

    await recording.stop();
    const saved = await tape();
    for (let tick = 0; tick < points.length; tick++) {
      expect(await saved.restorePoint(tick)).toBe(pointBefore(tick));
      expect(outline(await saved.worldAt<object>(tick))).toBe(points[pointBefore(tick)]!.text);
    }
    expect(await verifyTape(saved.file.source)).toMatchObject({ ok: true });
    expect(errors).toEqual([]);
  },
);

/** Ticks of 100 ms, and a restore point at every fifth. */
async function level(options = {}) {
  const world = { n: 0, level: { tiles: [{ hp: 0 }] } };
  const match = await record(world, { restorePointMs: 500, ...options });
  const count = (ticks: number) =>
    match.play(ticks, (tick) => (world.n++, tick % 7 || (world.level.tiles[0].hp = world.n)));
  return { ...match, count };
}

test("between restore points, neither slices nor resting objects are read", async () => {
  const { recording, play, world } = await level();
  const capture = vi.fn(() => 0);
  recording.slice("engine", { capture, restore() {} });
  play(20);
  let reads = 0;
  Object.defineProperty(world.level.tiles[0], "hp", { get: () => (reads++, 0) });
  play(4);
  expect([capture.mock.calls.length, reads]).toEqual([4, 0]);
  play(1);
  expect([capture.mock.calls.length, reads]).toEqual([5, 1]);
});

test("a marker and a barrier are restore points, and a step goes from one to the next", async () => {
  const { recording, world, count } = await level();
  count(7);
  await recording.mark("goal");
  count(7);
  await recording.to("goal");
  expect(world).toEqual({ n: 7, level: { tiles: [{ hp: 7 }] } });
  expect((await recording.step(1)).tick).toBe(13);
  expect((await recording.step(-1)).tick).toBe(8);
  await recording.cancel();
  await recording.resume();
  count(2);
  await recording.barrier("paid");
  count(2);
  await recording.to("paid");
  await recording.commit();
  expect(world.n).toBe(16);
});

test("play shows every tick, and a commit then goes back to the restore point", async () => {
  vi.useFakeTimers({ toFake: ["setInterval", "clearInterval", "performance"] });
  try {
    const { recording, world, count } = await level();
    count(20);
    await recording.seek(5);
    await recording.play();
    await vi.advanceTimersByTimeAsync(340);
    expect([recording.status().tick, world.n]).toEqual([8, 8]);
    expect((await recording.commit()).tick).toBe(5);
    expect(world).toEqual({ n: 5, level: { tiles: [{ hp: 0 }] } });
  } finally {
    vi.useRealTimers();
  }
});

test.each([
  [{ windowSeconds: 1.2 }, 85],
  [{ maxRewindSeconds: 1.2 }, 90],
])("with %j, the oldest tick is a restore point", async (options, oldest) => {
  const { recording, world, count } = await level(options);
  count(100);
  expect(await recording.seek(0)).toMatchObject({ tick: oldest, oldestTick: oldest });
  expect(world.level.tiles[0].hp).toBe(84);
});

test("a clip of a tape with restore points is of format 2, and begins at one", async () => {
  const sparse = await level();
  sparse.count(20);
  const clip = await (await sparse.tape()).copy({ fromTick: 8, toTick: 16 });
  expect(clip[8]).toBe(2);
  expect((await verifyTape(bytesSource(clip))).ok).toBe(true);
  const clipped = await openTape(clip);
  expect(clipped.info).toMatchObject({ firstTick: 5, restorePointMs: 500 });
  const ticks: number[] = [];
  for await (const { tick } of clipped.frames({ world: true })) ticks.push(tick);
  expect(ticks).toEqual([5, 10, 15]);
});

test("a match goes on from a tape at a restore point", async () => {
  const first = await level();
  first.count(20);
  await first.recording.stop();
  await first.recording.save();
  const { recording, world } = await level({ store: first.store });
  await recording.pause();
  await recording.load(first.tapeId);
  expect((await recording.seek(9)).tick).toBe(5);
  expect((await recording.step(1)).tick).toBe(10);
  await recording.commit();
  expect(world).toEqual({ n: 10, level: { tiles: [{ hp: 7 }] } });
});

describe("in a room", () => {
  const State = schema({ n: t.int32().default(0), doors: t.array("int32") }, "State");
  const game = (offAt = -1) =>
    class Game extends Room {
      state = new State();
      level = { tiles: [{ hp: 0, visitors: 0 }] };
      onCreate() {
        this.setTimestep(() => {
          if (++this.state.n % 13 === 0) this.state.doors.push((this.level.tiles[0].hp += 1));
          if (this.state.n === offAt) this.state.doors.push(0);
        }, 50);
      }
      onJoin() {
        this.level.tiles[0].visitors++;
      }
      onLeave() {
        this.level.tiles[0].visitors--;
      }
    };
  const played = () =>
    recordRoom(
      game(),
      async (match) => {
        const advance = (ticks: number) => Array.from({ length: ticks }, () => match.advance(50));
        advance(2);
        const player = await match.join();
        advance(14);
        await player.leave();
        advance(30);
        await doOver(match, 5);
        advance(7);
      },
      { restorePointMs: 500 },
    );

  test("the synced state is on the tape at every tick, and a join or a leave makes a restore point", async () => {
    const { tape } = await played();
    const copy = await tape.copy({ public: true });
    const shown = await openTape(copy);
    for (let n = 0; n < 37; n++) {
      const state = { n, doors: [1, 2].slice(0, n / 13) };
      expect([await tape.stateAt(n), await shown.stateAt(n)]).toEqual([state, state]);
    }
    expect(copy[8]).toBe(1);
    const visitors = async (tick: number) =>
      (await tape.worldAt<any>(tick)).level.tiles[0].visitors;
    expect(await Promise.all([2, 3, 16, 17].map(visitors))).toEqual([0, 1, 1, 0]);
  });

  test("a replay trusts only the synced state between restore points", async () => {
    const { tape } = await played();
    const replayed = async (Game: any) => {
      const { result, dispose } = await replayRoom(Game, tape);
      await dispose();
      return result;
    };
    expect(await replayed(game())).toMatchObject({ divergedAt: null, endMatches: true });
    expect(await replayed(game(20))).toMatchObject({
      divergedAt: 20,
      divergence: { path: "state.doors[1]" },
    });
  });
});
