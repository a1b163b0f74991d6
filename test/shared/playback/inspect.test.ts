import { openTape } from "doover/tape";
import { describe, expect, test } from "vitest";
import { cardGame } from "./cards.js";
import { event, marker, race, raceWithDoOver, record } from "./tapes.js";

const span = (name: string, tick: number, data: number) => ({
  kind: "span" as const,
  name,
  tick,
  data,
});
const noted = async () =>
  openTape(
    await race(50, {
      deltaMs: (tick) => (tick === 10 ? 70 : 50),
      notes: [
        { kind: "input", name: "message", tick: 10, data: { type: "boost" } },
        event("coin", 10, { worth: 5 }),
        span("physics", 10, 0.5),
        span("physics", 10, 0.25),
        span("step", 10, 1.5),
        span("step", 11, 4),
        event("__proto__", 12),
        event("late", 51),
      ],
      facts: [marker("Goal", 5), marker("round 2", 20), marker("goal", 30)],
    }),
  );

describe("inspection", () => {
  test("a tick's time, changes, events, inputs and timings", async () => {
    const tape = await noted();
    expect(await tape.inspect(10)).toEqual({
      tick: 10,
      timeMs: 520,
      deltaMs: 70,
      changes: [
        { op: "change", path: ["cars", "ana", "x"], from: 9, to: 10 },
        { op: "change", path: ["cars", "bo", "x"], from: -18, to: -20 },
        { op: "add", path: ["coin"], to: { worth: 5 } },
      ],
      events: [{ tick: 10, name: "coin", data: { worth: 5 } }],
      inputs: [{ tick: 10, name: "message", data: { type: "boost" } }],
      stepMs: 1.5,
      spans: { physics: 0.75 },
    });
    expect(await tape.inspect(0)).toMatchObject({ deltaMs: 0, changes: [], stepMs: 0 });
    await expect(tape.inspect(51)).rejects.toMatchObject({ code: "no_tick" });
  });

  test("events are found by range and name, and those after the last tick are at the head", async () => {
    const tape = await noted();
    expect(await tape.events({ fromTick: 13 })).toEqual([{ tick: 50, name: "late" }]);
    expect(await tape.events({ fromTick: 13, toTick: 49 })).toEqual([]);
    expect(await tape.events({ fromTick: 51 })).toEqual([]);
    expect(await tape.events({ name: "coin" })).toHaveLength(1);
    expect(await tape.events({ limit: 2 })).toHaveLength(2);
    const stats = await tape.stats();
    expect(Object.entries(stats.events)).toEqual([
      ["coin", 1],
      ["__proto__", 1],
      ["late", 1],
    ]);
    expect(stats).toMatchObject({ durationMs: 2520, inputs: { message: 1 } });
    expect(stats.spans.step).toEqual({ count: 2, totalMs: 5.5, maxMs: 4, maxTick: 11 });
  });

  test("C3 everything is of the surviving take unless another is asked for", async () => {
    const tape = await openTape(await raceWithDoOver());
    const names = async (take?: number) => (await tape.events({ take })).map(({ name }) => name);
    expect(await names()).toEqual(["start", "bump", "win"]);
    expect(await names(1)).toEqual(["start", "bump", "crash"]);
    expect((await tape.stats()).events.crash).toBeUndefined();
    expect(tape.markers({ take: 1 }).map(({ label }) => label)).toEqual(["bend", "wreck"]);
    expect([tape.keyframes(), tape.keyframes({ take: 1 })]).toEqual([[0, 60], [0]]);
    expect([30, 31, 500, -4].map((tick) => tape.nearestKeyframe(tick))).toEqual([0, 60, 60, 0]);
    expect(await tape.inspect(60)).toMatchObject({ deltaMs: 50, events: [{ name: "bump" }] });
    const xs = async (take?: number) =>
      (await tape.history("cars.ana.x", { fromTick: 59, toTick: 62, take })).map((s) => s.value);
    expect([await xs(), await xs(1)]).toEqual([
      [59, 60, 70, 80],
      [59, 60, 61, 62],
    ]);
    await expect(tape.events({ take: 3 })).rejects.toThrow("There is no take 3");
  });

  test("ticks, times and markers name the same places", async () => {
    const tape = await noted();
    expect([await tape.timeAt(11), await tape.tickAt(570), await tape.tickAt(569)]).toEqual([
      570, 11, 10,
    ]);
    expect([await tape.tickOf(" GOAL "), await tape.tickOf({ timeMs: 1e9 })]).toEqual([30, 50]);
    await expect(tape.tickOf("rond 2")).rejects.toThrow(
      'No marker "rond 2". Markers: round 2, Goal, goal.',
    );
    await expect(tape.tickOf(NaN)).rejects.toMatchObject({ code: "bad_argument" });
  });
});

describe("history", () => {
  test("gives the first value and each change, with undefined while absent", async () => {
    const tape = await openTape(await race(250));
    expect(await tape.history(["lap"])).toEqual([
      { tick: 0, timeMs: 0, value: 0 },
      { tick: 100, timeMs: 5000, value: 1 },
      { tick: 200, timeMs: 10_000, value: 2 },
    ]);
    const coin = [
      [0, undefined],
      [10, { worth: 5 }],
      [13, undefined],
    ];
    for (const step of [1, 100]) {
      const samples = await tape.history("coin", { step });
      expect(samples.map(({ tick, value }) => [tick, value])).toEqual(coin);
    }
  });

  test("an unknown path lists the near ones, even those that have gone", async () => {
    const tape = await openTape(await race(60));
    await expect(tape.history("cars.bo.nmae")).rejects.toThrow(
      "No field cars.bo.nmae. Near it: cars.bo.name.",
    );
    await expect(tape.history("zebra")).rejects.toThrow("Near it: lap, cars, coin.");
    await expect(tape.history("cars.constructor")).rejects.toMatchObject({ code: "no_path" });
    await expect(tape.history("lap", { step: 0 })).rejects.toMatchObject({ code: "bad_argument" });
    await expect(tape.history("lap", { signal: AbortSignal.abort() })).rejects.toThrow("abort");
  });

  test("follows number keys, sets and typed arrays, and unsynced fields only with `world`", async () => {
    const world = { byId: new Map([[7, new Set(["a", "b"])]]), cells: Float32Array.of(1, 2.5) };
    const tape = await openTape(await record({ ticks: 0, root: { world } }));
    expect((await tape.history("byId.7[1]"))[0].value).toBe("b");
    expect((await tape.history(["cells", 1]))[0].value).toBe(2.5);
    await expect(tape.history("cells.length")).rejects.toMatchObject({ code: "no_path" });
    const room = await openTape(await cardGame(3));
    await expect(room.history("players.ana.tell")).rejects.toMatchObject({ code: "no_path" });
    expect(await room.history("state.players.ana.tell", { world: true })).toHaveLength(1);
  });
});
