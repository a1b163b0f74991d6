import RAPIER from "@dimforge/rapier2d-compat";
import { afterEach, expect, test, vi } from "vitest";
import { counting, record } from "../../support/recording.js";

afterEach(() => void vi.useRealTimers());

/** A match of 20 ticks with a closure variable that counts them, as a slice with `extra` on it. */
async function withSlice(extra: object = {}) {
  const match = await record({ n: 0 });
  const hidden = { value: 0, restores: [] as number[] };
  const restore = ({ value }: { value: number }) =>
    void hidden.restores.push((hidden.value = value));
  match.recording.slice("hidden", { capture: () => ({ value: hidden.value }), restore, ...extra });
  match.play(20, () => (match.world.n++, hidden.value++));
  return { ...match, hidden };
}

test("W6: a slice is restored with the world, and adds no tick when it has not changed", async () => {
  const { recording, hidden } = await withSlice();
  expect((await recording.seek(7)).headTick).toBe(20);
  expect(hidden.value).toBe(7);
  await recording.cancel();
  expect(hidden.value).toBe(20);
});

test("W6: a Rapier world is rewound, and runs again identically", async () => {
  await RAPIER.init();
  let physics = new RAPIER.World({ x: 0, y: -9.81 });
  physics.createCollider(RAPIER.ColliderDesc.cuboid(20, 0.5));
  const handles = Array.from({ length: 12 }, (_, i) => {
    const body = physics.createRigidBody(
      RAPIER.RigidBodyDesc.dynamic().setTranslation(i * 0.13, 2 + i),
    );
    physics.createCollider(RAPIER.ColliderDesc.ball(0.5).setRestitution(0.6), body);
    return body.handle;
  });
  const { recording, world, play } = await record({ at: [] as number[] });
  recording.slice("physics", {
    capture: () => physics.takeSnapshot(),
    restore(snapshot) {
      physics.free();
      physics = RAPIER.World.restoreSnapshot(snapshot);
    },
  });
  const run = (ticks: number) => {
    const trace: number[][] = [];
    play(ticks, () => {
      physics.step();
      trace.push(
        (world.at = handles.flatMap((handle) =>
          Object.values(physics.getRigidBody(handle).translation()),
        )),
      );
    });
    return trace;
  };
  const first = run(200);
  expect(first[199]).not.toEqual(first[60]);
  for (const tick of [150, 61, 1]) {
    await recording.seek(tick);
    await recording.commit();
    await recording.resume();
    expect(run(200 - tick)).toEqual(first.slice(tick));
  }
});

test("W7: targets that pile up behind prepare give way to the latest, and commit waits", async () => {
  const asked: number[] = [];
  const loads: (() => void)[] = [];
  const prepare = ({ value }: { value: number }) =>
    asked.includes(value)
      ? undefined
      : (asked.push(value), new Promise<void>((resolve) => loads.push(resolve)));
  const { recording, world, hidden } = await withSlice({ prepare });
  const done = [
    recording.seek(10),
    recording.seek(9),
    recording.step(-4),
    recording.commit(),
    recording.resume(),
  ];
  expect([recording.status().loading, world.n, recording.frozen]).toEqual([true, 20, true]);
  loads[0]();
  await vi.waitFor(() => expect(asked).toEqual([10, 5]));
  expect([world.n, recording.frozen]).toEqual([20, true]);
  loads[1]();
  expect((await Promise.all(done)).at(-1)).toMatchObject({
    state: "recording",
    headTick: 5,
    loading: false,
  });
  expect([world.n, new Set(hidden.restores)]).toEqual([5, new Set([5])]);
});

test("W7: with nothing to load the restore is immediate", async () => {
  const { recording, world } = await withSlice({ prepare: () => undefined });
  void recording.seek(3);
  expect(world.n).toBe(3);
});

test("W7: after 15 s the restore goes ahead with a warning", async () => {
  vi.useFakeTimers();
  const { recording, world, errors } = await withSlice({
    prepare: () => new Promise(() => undefined),
  });
  const seeking = recording.seek(3);
  await vi.advanceTimersByTimeAsync(14_999);
  expect(world.n).toBe(20);
  await vi.advanceTimersByTimeAsync(1);
  expect([(await seeking).tick, world.n, errors[0].code]).toEqual([3, 3, "timeout"]);
});

test("W8: a restore that throws rolls back, is reported once, and leaves the match paused", async () => {
  const { recording, world, hidden, errors } = await withSlice();
  recording.slice("picky", {
    capture: () => world.n,
    restore: (n) => {
      if (n === 22) throw new Error("no");
    },
  });
  for (let i = 0; i < 5; i++) {
    world.n = ++hidden.value;
    recording.capture(100);
  }
  await recording.seek(24);
  await expect(recording.seek(22)).rejects.toMatchObject({
    code: "restore_failed",
    message: expect.stringContaining('"picky"'),
  });
  expect([world.n, hidden.value, recording.status().tick, recording.frozen, errors.length]).toEqual(
    [24, 24, 24, true, 1],
  );
  await recording.step(-1);
  expect([world.n, hidden.value]).toEqual([23, 23]);
});

test("C9: a slice that cannot capture ends the recording, not the match", async () => {
  const { recording, errors, count } = await counting();
  recording.slice("broken", {
    capture: () => {
      throw new Error("no");
    },
    restore() {},
  });
  count(2);
  expect([recording.status().state, errors.map((error) => error.code)]).toEqual([
    "ended",
    ["capture_failed"],
  ]);
});

test("W6: a slice tells apart two objects of the world that hold the same", async () => {
  const world = { teams: [{ score: 0 }, { score: 0 }] };
  let turn = { team: world.teams[0] };
  const { recording, play } = await record(world);
  recording.slice("turn", { capture: () => ({ ...turn }), restore: (value) => (turn = value) });
  play(3, (tick) => (turn = { team: world.teams[tick % 2] }));
  for (const tick of [2, 1]) {
    await recording.seek(tick);
    expect(turn.team).toBe(world.teams[tick % 2]);
  }
});
