import { openTape } from "doover/tape";
import { describe, expect, test } from "vitest";
import { bytesSource } from "../../../shared/tape/sources.js";
import { verifyTape } from "../../../shared/tape/verify.js";
import { event, marker, race, raceWithDoOver, record } from "./tapes.js";

const all = async <T>(items: AsyncIterable<T>) => {
  const list: T[] = [];
  for await (const item of items) list.push(item);
  return list;
};

/** Maps, lists and typed arrays that are edited at random, with awkward values. */
function churn(seed: number) {
  const pick = (n: number) => (seed = (seed * 48271) % 2147483647) % n;
  const value = () =>
    [pick(9), pick(1e6) / 7, NaN, -0, `t${pick(5)}`, null, undefined, 5n, { n: pick(3) }][pick(9)];
  const world = {
    map: new Map<unknown, unknown>(),
    list: [] as unknown[],
    cells: new Float32Array(4),
    noise: Array.from({ length: 40 }, () => 0),
  };
  const step = () => {
    for (let edits = pick(4); edits > 0; edits--) {
      const key = pick(2) ? `k${pick(12)}` : pick(4);
      if (pick(3) === 0) world.map.delete(key);
      if (pick(3) > 0) world.map.set(key, value());
      if (pick(2)) world.list.splice(pick(9), pick(3), ...Array.from({ length: pick(3) }, value));
      world.cells[pick(4)] = pick(100) / 3;
    }
    world.noise.forEach((_, i) => (world.noise[i] = pick(1e9) / 3));
  };
  return { world, step };
}

describe("the world writer", () => {
  test.each([1, 2, 3])(
    "W2 S14 keeps every tick exactly, across keyframes (seed %i)",
    async (seed) => {
      const { world, step } = churn(seed);
      const expected = [structuredClone(world)];
      const bytes = await record({
        ticks: 700,
        root: { world },
        step: () => (step(), expected.push(structuredClone(world))),
      });
      const tape = await openTape(bytes);
      expect(tape.keyframes().length).toBeGreaterThan(1);
      for await (const { tick, state } of tape.frames<typeof world>()) {
        expect(state).toEqual(expected[tick]);
        expect([...state.map.keys()]).toEqual([...expected[tick].map.keys()]);
      }
      for (const tick of [699, 257, 256, 255, 3, 512]) {
        expect(await tape.stateAt(tick)).toEqual(expected[tick]);
      }
      expect(await verifyTape(bytesSource(bytes))).toMatchObject({ ok: true, problems: [] });
      const noise = await tape.history("noise[7]");
      expect(noise.map((sample) => sample.value)).toEqual(expected.map((state) => state.noise[7]));
      const sparse = await tape.history("noise.7", { step: 300 });
      expect(sparse.map(({ tick, value }) => [tick, value])).toEqual(
        [0, 300, 600, 700].map((tick) => [tick, expected[tick].noise[7]]),
      );
    },
  );
});

describe("clips", () => {
  test("a clip is a tape of its own, with the ticks, times, events and markers of its range", async () => {
    const tape = await openTape(
      await race(600, {
        deltaMs: (tick) => 16 + (tick % 3) / 3,
        notes: [event("before", 200), event("in", 201), event("last", 500), event("after", 501)],
        facts: [marker("early", 5), marker("mid", 300)],
        header: { metadata: { map: "oval" } },
      }),
    );
    const bytes = await tape.copy({ fromTick: 200, toTick: 500 });
    const clip = await openTape(bytes);
    expect(clip.info).toMatchObject({
      firstTick: 200,
      headTick: 500,
      complete: true,
      public: false,
      metadata: { map: "oval" },
      parent: { id: "match", tick: 200 },
      markers: [{ label: "mid", tick: 300 }],
    });
    expect(await all(clip.frames())).toEqual(
      await all(tape.frames({ fromTick: 200, toTick: 500 })),
    );
    expect((await clip.events()).map(({ name }) => name)).toEqual(["in", "last"]);
    expect((await verifyTape(bytesSource(bytes))).ok).toBe(true);
  });

  test("C3 a clip follows the surviving take, or the one asked for", async () => {
    const tape = await openTape(await raceWithDoOver());
    for (const take of [undefined, 1]) {
      const clip = await openTape(await tape.copy({ fromTick: 50, take }));
      expect(clip.info.takes).toHaveLength(1);
      expect(await all(clip.frames())).toEqual(await all(tape.frames({ fromTick: 50, take })));
      expect(await clip.events()).toEqual(await tape.events({ fromTick: 51, take }));
      expect(clip.info.markers.map(({ label }) => label)).toEqual(take ? ["wreck"] : []);
    }
  });

  test("lost ticks stay lost, and one tick is enough for a clip", async () => {
    const tape = await openTape(await race(100, { lost: (tick) => tick > 20 && tick < 50 }));
    expect((await openTape(await tape.copy())).info.lost).toEqual([[21, 49]]);
    const one = await openTape(await tape.copy({ fromTick: 30, toTick: 50 }));
    expect(one.info).toMatchObject({ firstTick: 50, headTick: 50 });
    await expect(tape.copy({ fromTick: 30, toTick: 40 })).rejects.toThrow(
      "There are no ticks from 30 to 40. Ticks: 0 to 20, 50 to 100.",
    );
    await expect(tape.copy({ fromTick: 9, toTick: 2 })).rejects.toMatchObject({
      code: "bad_argument",
    });
  });

  test("a long copy lets other work run", async () => {
    const tape = await openTape(await race(20_000));
    let turns = 0;
    let running = true;
    const spin = () => running && (turns++, setImmediate(spin));
    setImmediate(spin);
    await tape.copy();
    running = false;
    expect(turns).toBeGreaterThan(0);
  });
});
