import { DoOverError, MemoryTapeStore, Recording } from "doover";
import { openTape } from "doover/tape";
import { afterEach, describe, expect, test, vi } from "vitest";
import { counting, record } from "../../support/recording.js";

afterEach(() => void vi.useRealTimers());

const code = (promise: Promise<unknown>) =>
  promise.then(
    () => "ok",
    (error) => error.code,
  );

describe("seeking", () => {
  test("C1: a seek pauses first, and stops at either end", async () => {
    const { recording, world } = await counting();
    expect(await recording.back(2)).toMatchObject({
      state: "scrubbing",
      tick: 80,
      timeMs: 8000,
      headTick: 100,
      pausedBy: "server",
    });
    expect([world.n, recording.frozen]).toEqual([80, true]);
    expect((await recording.back(1.5)).tick).toBe(65);
    expect((await recording.step(-3)).tick).toBe(62);
    expect((await recording.back(999)).tick).toBe(0);
    expect((await recording.step(999)).tick).toBe(100);
    expect((await recording.to(4.25)).tick).toBe(42);
    expect((await recording.run("/rewind  TO 0:03")).tick).toBe(30);
  });

  test("a second at 60 Hz is sixty ticks, whatever the rounding", async () => {
    const { recording } = await record({});
    for (let i = 0; i < 1000; i++) recording.capture(1000 / 60);
    for (let second = 1; second < 16; second++)
      expect((await recording.to(second)).tick).toBe(second * 60);
    expect((await recording.back(1)).tick).toBe(840);
  });

  test("C1: pause captures what changed since the last tick, and only then", async () => {
    const { recording, world } = await counting();
    expect((await recording.pause()).headTick).toBe(100);
    world.n = -1;
    await recording.seek(5);
    expect(await recording.cancel()).toMatchObject({ state: "paused", tick: 101, timeMs: 10_000 });
    expect(world.n).toBe(-1);
  });

  test("a stray write during a scrub survives neither cancel nor commit", async () => {
    const { recording, world, play } = await record({ n: 0, still: { a: 1 } });
    play(5, () => world.n++);
    for (const end of ["cancel", "commit"]) {
      await recording.seek(2);
      world.still.a = 9;
      await recording.run(end);
      expect(world.still.a).toBe(1);
    }
  });

  test("S2: tick 0 is the world as it stands at arm", async () => {
    const world = { built: false };
    const recording = new Recording({ world, store: new MemoryTapeStore() });
    world.built = true;
    await recording.arm();
    world.built = false;
    recording.capture(10);
    await recording.seek(0);
    expect(world.built).toBe(true);
  });
});

describe("markers and takes", () => {
  test("to goes to the latest marker of a label, in any case and script", async () => {
    const { recording, count } = await counting();
    await recording.mark("Goal");
    count(10);
    await recording.run("mark  goal");
    count(10);
    await recording.run("mark 第一滴血 été");
    count(10);
    expect(await recording.run("to GOAL")).toMatchObject({ tick: 110, nearestMarker: "goal" });
    expect((await recording.run("to 第一滴血   ÉTÉ")).tick).toBe(120);
  });

  test("an unknown marker lists the others, and does not pause", async () => {
    const { recording } = await counting();
    await recording.mark("goal");
    await expect(recording.to("gaol")).rejects.toThrow(
      'No marker "gaol". Did you mean "goal"? Markers: goal.',
    );
    expect(recording.status().state).toBe("recording");
  });

  test("C3 S6: a commit drops later markers, events and timers, and the tape keeps the take", async () => {
    const world = {
      n: 0,
      rang: 0,
      ring() {
        this.rang++;
      },
    };
    const { recording, play, tape } = await record(world);
    play(10, () => world.n++);
    await recording.mark("kept");
    play(10, () => world.n++);
    await recording.mark("dropped");
    recording.event("boom");
    recording.after(1000, "ring");
    play(5, () => world.n++);
    await recording.seek(15);
    expect(await recording.commit()).toMatchObject({
      state: "paused",
      take: 2,
      headTick: 15,
      markers: [{ label: "kept", tick: 10, timeMs: 1000 }],
    });
    await recording.resume();
    play(50, () => world.n--);
    expect(world.rang).toBe(0);
    const saved = await tape();
    expect(saved.info.markers.map((marker) => marker.label)).toEqual(["kept"]);
    expect(saved.info.takes).toMatchObject([
      { take: 1, headTick: 25, discarded: { by: "server", toTick: 15 } },
      { take: 2, fromTick: 15, headTick: 65, discarded: null },
    ]);
    expect(await saved.stateAt(20)).toMatchObject({ n: 10 });
    expect(await saved.stateAt(20, { take: 1 })).toMatchObject({ n: 20 });
    expect(await saved.events()).toEqual([]);
    expect(await saved.events({ take: 1 })).toMatchObject([{ name: "boom", tick: 21 }]);
  });

  test("no commit crosses a barrier", async () => {
    const { recording, count } = await counting();
    await recording.barrier("payout");
    count(5);
    await recording.seek(99);
    expect(await code(recording.commit())).toBe("barrier");
    await recording.seek(100);
    expect((await recording.commit()).headTick).toBe(100);
  });
});

describe("states", () => {
  const REACH: Record<string, string[]> = {
    recording: [],
    paused: ["pause"],
    scrubbing: ["back 1"],
    ended: ["stop"],
    idle: ["stop", "save"],
    reviewing: ["stop", "save", "load ID"],
  };
  const COMMANDS = [
    "arm",
    "stop",
    "pause",
    "resume",
    "back 1",
    "step 1",
    "to 2",
    "seek 3",
    "commit",
    "cancel",
    "mark m",
    "status",
    "save",
    "discard",
    "list",
    "load ID",
    "play",
    "speed 2",
    "ready",
    "nonsense",
  ];
  const ONWARD: Record<string, string> = {
    paused: "resume",
    scrubbing: "cancel",
    reviewing: "cancel",
    ended: "save",
    idle: "arm",
  };

  test.each(Object.keys(REACH))(
    "S3: from %s every command works or is refused, and play can go on",
    async (state) => {
      for (const command of COMMANDS) {
        const { recording, world, tapeId, errors } = await counting();
        const run = (text: string) => recording.run(text.replace("ID", tapeId));
        for (const text of REACH[state]) await run(text);
        const before = { ...recording.status(), durableTick: 0, n: world.n };
        expect(before.state).toBe(state);
        await run(command).catch((error) => {
          expect(error).toBeInstanceOf(DoOverError);
          expect(["wrong_state", "unknown_command"]).toContain(error.code);
          expect({ ...recording.status(), durableTick: 0, n: world.n }).toEqual(before);
        });
        for (let i = 0; i < 4 && recording.status().state !== "recording"; i++)
          await run(ONWARD[recording.status().state]);
        expect([recording.status().state, recording.frozen, errors]).toEqual([
          "recording",
          false,
          [],
        ]);
        await recording.stop();
        await recording.discard();
      }
    },
  );

  test("C2: resume is refused in a scrub, and stop cancels it and unfreezes", async () => {
    const { recording, world } = await counting();
    await recording.seek(10);
    await expect(recording.resume()).rejects.toThrow("`commit` or `cancel` it first");
    expect(await recording.stop()).toMatchObject({ state: "ended", headTick: 100 });
    expect([world.n, recording.frozen]).toEqual([100, false]);
  });

  test("S5: after a commit nothing runs until the countdown is over", async () => {
    vi.useFakeTimers();
    const { recording, count } = await counting({ resumeCountdownMs: 3000 });
    await recording.seek(10);
    await recording.commit();
    const now = recording.now();
    await vi.advanceTimersByTimeAsync(60_000);
    expect(await recording.resume()).toMatchObject({ state: "paused", resumeInMs: 3000 });
    await vi.advanceTimersByTimeAsync(2999);
    recording.capture(100);
    expect([recording.frozen, recording.status().headTick, recording.now()]).toEqual([
      true,
      10,
      now,
    ]);
    await vi.advanceTimersByTimeAsync(1);
    count(1);
    expect(recording.status()).toMatchObject({
      state: "recording",
      headTick: 11,
      resumeInMs: null,
      pausedBy: null,
    });
  });

  test.each(["pause", "back 1"])("%s halts a countdown", async (command) => {
    vi.useFakeTimers();
    const { recording } = await counting({ resumeCountdownMs: 3000 });
    await recording.pause();
    await recording.resume();
    expect((await recording.run(command)).resumeInMs).toBeNull();
    await vi.advanceTimersByTimeAsync(10_000);
    expect(recording.frozen).toBe(true);
  });

  test("S9: a commit after the end is refused, and the tape is unchanged", async () => {
    const { recording, store, tapeId } = await counting();
    await recording.stop();
    await recording.save("final");
    const bytes = async () => store.open(tapeId).then((source) => source.read(0, source.size));
    const before = await bytes();
    expect(await code(recording.commit())).toBe("wrong_state");
    expect(await bytes()).toEqual(before);
    expect((await openTape(before)).info).toMatchObject({
      name: "final",
      complete: true,
      headTick: 100,
      durationMs: 10_000,
    });
  });

  test("events come in order, and C9: a listener that throws is only reported", async () => {
    const seen: string[] = [];
    const { recording, errors } = await counting();
    for (const name of [
      "paused",
      "rewindBegan",
      "rewindCancelled",
      "rewindCommitted",
      "resumed",
      "recordingStopped",
      "tapeSaved",
      "recordingStarted",
    ] as const) {
      recording.on(name, () => seen.push(name));
    }
    recording.on("paused", () => {
      throw new Error("oops");
    });
    recording.on("resumed", () => Promise.reject(new Error("later")));
    for (const text of ["back 1", "cancel", "back 1", "commit", "resume", "stop", "save", "arm"])
      await recording.run(text);
    expect(seen.join(" ")).toBe(
      "paused rewindBegan rewindCancelled rewindBegan rewindCommitted resumed recordingStopped tapeSaved recordingStarted",
    );
    expect(errors.map((error) => error.code)).toEqual(["listener_failed", "listener_failed"]);
  });

  test("C6: commands that are not awaited run in order", async () => {
    const { recording, world } = await counting();
    const results = await Promise.all([
      recording.back(1),
      recording.step(-1),
      recording.commit(),
      recording.resume(),
    ]);
    expect(results.map(({ state, tick }) => `${state} ${tick}`)).toEqual([
      "scrubbing 90",
      "scrubbing 89",
      "paused 89",
      "recording 89",
    ]);
    expect(world.n).toBe(89);
  });
});

describe("what becomes of the tape", () => {
  test("discard removes it", async () => {
    const { recording, store } = await counting();
    await recording.stop();
    expect((await recording.discard()).state).toBe("idle");
    expect(await store.list()).toEqual([]);
  });

  test('"always" saves it unasked, and "never" writes none', async () => {
    const always = await counting({ save: "always" });
    await always.recording.stop();
    await vi.waitFor(() => expect(always.recording.status().state).toBe("idle"));
    expect(await always.store.list()).toMatchObject([{ complete: true, headTick: 100 }]);
    const never = await counting({ save: "never" });
    expect((await never.recording.back(1)).tick).toBe(90);
    expect(await code(never.recording.save())).toBe("wrong_state");
    expect((await never.recording.stop()).state).toBe("idle");
    expect(await never.store.list()).toEqual([]);
  });

  test.each(["save final", "arm"])(
    'under "always", `%s` works straight after stop',
    async (text) => {
      const { recording, store, tapeId } = await counting({ save: "always" });
      await recording.stop();
      await recording.run(text);
      const name = text === "arm" ? null : "final";
      await vi.waitFor(async () =>
        expect((await store.list()).find(({ id }) => id === tapeId)).toMatchObject({
          complete: true,
          name,
        }),
      );
    },
  );

  test("a question that nobody answers ends in a saved tape", async () => {
    vi.useFakeTimers();
    const { recording, store } = await counting();
    await recording.stop();
    await vi.advanceTimersByTimeAsync(5 * 60_000);
    expect(recording.status().state).toBe("idle");
    expect(await store.list()).toMatchObject([{ complete: true }]);
  });

  test("P3: a failing store stops no rewind, and save succeeds only once the bytes are safe", async () => {
    const memory = new MemoryTapeStore();
    let broken = true;
    const store = {
      create: async (id: string) => {
        const sink = await memory.create(id);
        return {
          close: () => sink.close(),
          write: async (at: number, bytes: Uint8Array) => {
            if (broken) throw new Error("disk full");
            return sink.write(at, bytes);
          },
        };
      },
      open: (id: string) => memory.open(id),
      list: () => memory.list(),
      remove: (id: string) => memory.remove(id),
    };
    const { recording, errors } = await counting({ store });
    await recording.seek(50);
    expect(await recording.commit()).toMatchObject({ headTick: 50, durableTick: -1 });
    await recording.stop();
    expect(await code(recording.save())).toBe("store_failed");
    expect([recording.status().state, errors[0].code]).toEqual(["ended", "store_failed"]);
    broken = false;
    await recording.save("late");
    expect(await memory.list()).toMatchObject([{ name: "late", headTick: 50, complete: true }]);
  });

  test("P3: it is written at once on a pause or a marker", async () => {
    const { recording, count } = await counting();
    await recording.mark("here");
    await vi.waitFor(() => expect(recording.status().durableTick).toBe(100));
    count(1);
    await recording.pause();
    await vi.waitFor(() => expect(recording.status().durableTick).toBe(101));
  });
});

describe("time and chance", () => {
  test.each([
    ["restore", true],
    ["reseed", false],
  ])("S18: with %s, the same roll again is %s", async (random, same) => {
    const { recording, world, play, store, tapeId } = await record(
      { roll: 0 },
      { random, seed: 7 },
    );
    play(4, () => (world.roll = recording.random()));
    const first = world.roll;
    await recording.seek(3);
    await recording.commit();
    await recording.resume();
    play(1, () => (world.roll = recording.random()));
    expect(world.roll === first).toBe(same);
    await recording.save();
    const { facts } = (await openTape(await store.open(tapeId))).file.contents;
    expect(typeof (facts.find((fact) => fact.kind === "take") as any).seed).toBe(
      same ? "undefined" : "number",
    );
  });

  test("a seed gives its own even spread of numbers", () => {
    const rolls = (seed: number | string) => {
      const recording = new Recording({ world: {}, seed });
      return Array.from({ length: 20_000 }, () => recording.random());
    };
    expect(rolls("cup")).toEqual(rolls("cup"));
    expect(new Set([...rolls(1), ...rolls(2)]).size).toBe(40_000);
    const tenths = new Array(10).fill(0);
    for (const roll of rolls(1)) tenths[Math.floor(roll * 10)]++;
    for (const count of tenths) expect(Math.abs(count - 2000)).toBeLessThan(170);
  });

  test("play moves the position at its speed, and halts at the head", async () => {
    vi.useFakeTimers();
    const { recording, world } = await counting();
    await recording.seek(0);
    await recording.speed(2);
    expect((await recording.play()).playing).toBe(true);
    await vi.advanceTimersByTimeAsync(1030);
    expect((await recording.pause()).playing).toBe(false);
    expect(world.n).toBe(20);
    await recording.play();
    await vi.advanceTimersByTimeAsync(10_000);
    expect(recording.status()).toMatchObject({ state: "scrubbing", tick: 100, playing: false });
  });
});

test("bad options and arguments name their cause", async () => {
  expect(() => new Recording({ world: {}, windowSecond: 5 } as any)).toThrow(
    'Did you mean "windowSeconds"?',
  );
  expect(() => new Recording({ world: {}, windowSeconds: -1 })).toThrow(
    '"windowSeconds" cannot be -1',
  );
  expect(() => new Recording({} as any)).toThrow('"world" cannot be undefined');
  const { recording } = await counting();
  expect(() => recording.capture(NaN)).toThrow("cannot last NaN");
  expect(() => recording.after(5, "missing")).toThrow('no method "missing"');
  expect(await code(recording.seek(1.5))).toBe("bad_argument");
  expect(await code(recording.mark("x".repeat(500)))).toBe("too_long");
});
