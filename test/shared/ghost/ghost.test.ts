import { Readable } from "node:stream";
import { GhostManager, GhostPlayer, GhostRecorder, openTape } from "doover/tape";
import { encodeGhost, extractGhost, extractGhosts, openGhost } from "doover/tape";
import { describe, expect, test } from "vitest";
import { race, raceWithDoOver, record } from "../playback/tapes.js";

/** One entity each second, ten ticks apart. */
function ghostOf(...entities: (object | null)[]) {
  const recorder = new GhostRecorder({ intervalMs: 0, label: "best" });
  entities.forEach((entity, i) => recorder.record(entity, i * 1000, i * 10));
  return recorder.finish();
}

const lapAt = (ms: number) => ({
  x: Math.cos(ms / 3000) * 400,
  y: Math.sin(ms / 3000) * 400,
  angle: ((ms / 3000) % (Math.PI * 2)) - Math.PI,
});

function lap() {
  const recorder = new GhostRecorder({ label: "läp 🏁", metadata: { track: "oval" } });
  for (let tick = 0; tick <= 3600; tick++)
    recorder.record(lapAt((tick * 1000) / 60), (tick * 1000) / 60);
  return recorder.finish();
}

describe("recording a ghost", () => {
  test("downsamples, keeps the end, and measures distance at the full rate", () => {
    const recorder = new GhostRecorder();
    for (let tick = 0; tick <= 5; tick++)
      recorder.record({ x: (tick % 2) * 3, y: (tick % 2) * 4 }, tick * 50);
    const { frames, distance, durationMs } = recorder.finish();
    expect([frames.map(({ tick }) => tick), distance, durationMs]).toEqual([[0, 2, 4, 5], 25, 250]);
  });

  test("a standstill takes two frames, and the ghost does not drift through it", () => {
    const recorder = new GhostRecorder();
    for (let tick = 0; tick <= 101; tick++)
      recorder.record({ x: tick > 100 ? 9 : 0, y: 0 }, tick * 100);
    const ghost = recorder.finish();
    expect(ghost.frames.map(({ tick }) => tick)).toEqual([0, 100, 101]);
    expect(new GhostPlayer(ghost).update({ timeMs: 9000 }).position).toEqual([0, 0]);
  });

  test("a rewind drops what was undone", () => {
    const recorder = new GhostRecorder({ intervalMs: 0 });
    for (const [x, ms] of [
      [0, 0],
      [1, 100],
      [50, 200],
      [99, 300],
      [2, 200],
      [3, 300],
    ]) {
      recorder.record({ x, y: 0 }, ms);
    }
    expect(recorder.finish().frames.map(({ position }) => position[0])).toEqual([0, 1, 2, 3]);
    expect(recorder.finish().distance).toBe(3);
  });

  test("frames of different shapes are evened out", async () => {
    const ghost = ghostOf({ x: 0, y: 0 }, { x: 1, y: 0, z: 2, angle: 1 }, { x: 2, y: 0 });
    expect(ghost.frames[0]).toMatchObject({ position: [0, 0, 2], rotation: [1] });
    expect(await openGhost(encodeGhost(ghost))).toEqual(ghost);
  });

  test("bad input is refused", () => {
    expect(() => new GhostRecorder({ intervalMs: -1 })).toThrow("intervalMs");
    expect(() => new GhostRecorder().record({ x: NaN, y: 0 }, 0)).toThrow("no position");
    expect(() => new GhostRecorder().record({ x: 0, y: 0 }, NaN)).toThrow("milliseconds");
    expect(() => new GhostRecorder().finish()).toThrow("empty");
  });
});

describe("a ghost's file", () => {
  test("holds a minute in a few kilobytes, and plays close to the true path", async () => {
    const bytes = encodeGhost(lap());
    expect(bytes.length).toBeLessThan(3000);
    const ghost = await openGhost(Readable.from([bytes]));
    expect(ghost).toMatchObject({
      label: "läp 🏁",
      metadata: { track: "oval" },
      durationMs: 60_000,
    });
    expect(ghost.distance).toBeCloseTo(8000, 1);
    const player = new GhostPlayer(ghost);
    for (let timeMs = 0; timeMs <= 60_000; timeMs += 37) {
      const { position, rotation } = player.update({ timeMs });
      const { x, y, angle } = lapAt(timeMs);
      expect(Math.hypot(position[0] - x, position[1] - y)).toBeLessThan(0.1);
      expect(Math.cos(rotation![0] - angle)).toBeGreaterThan(0.9999);
    }
  });

  test("keeps tiny and huge coordinates", async () => {
    const tiny = ghostOf({ lng: 13.400001, lat: 52.5 }, { lng: 13.400009, lat: 52.5 });
    expect((await openGhost(encodeGhost(tiny))).frames[1].position).toEqual([13.400009, 52.5]);
    const huge = await openGhost(encodeGhost(ghostOf({ x: -1e30, y: 0 }, { x: 1e30, y: 1 })));
    expect(huge.frames[1].position[0] / 1e30).toBeCloseTo(1, 9);
  });

  test("is refused when cut or changed at any byte", async () => {
    const bytes = encodeGhost(ghostOf({ x: 0, y: 0 }, null, { x: 1.5, y: 2 }));
    for (let at = 0; at < bytes.length; at++) {
      for (const bad of [
        bytes.slice(0, at),
        bytes.map((byte, i) => (i === at ? byte ^ 16 : byte)),
      ]) {
        await expect(openGhost(bad)).rejects.toMatchObject({ name: "DoOverError" });
      }
    }
    await expect(openGhost(await race(1))).rejects.toThrow("not a DoOver ghost");
  });
});

describe("playing ghosts", () => {
  const line = ghostOf(
    { x: 0, y: 0, scale: 1 },
    { x: 10, y: 0, scale: 3 },
    { x: 10, y: 30, scale: 3 },
  );

  test("by time, tick and distance, with an offset", () => {
    const clock = { timeMs: 500, tick: 15, distance: 13 };
    const at = (options: object) => new GhostPlayer(line, options).update(clock);
    expect(at({})).toMatchObject({
      position: [5, 0],
      scale: [2],
      tick: 5,
      distance: 5,
      visible: true,
    });
    expect(at({ sync: "tick" }).position).toEqual([10, 15]);
    expect(at({ sync: "distance" })).toMatchObject({ position: [10, 3], timeMs: 1100 });
    expect(at({ offset: 1500 })).toMatchObject({ position: [10, 30], visible: true });
    expect(at({ offset: 1501 })).toMatchObject({ position: [10, 30], visible: false });
    expect(at({ offset: -501 })).toMatchObject({ position: [0, 0], visible: false });
  });

  test("on its own, at its speed, in a loop", () => {
    const player = new GhostPlayer(line, { sync: "free", speed: 2, loop: true });
    const times = [250, 500, 500].map((deltaMs) => player.update({ deltaMs }).timeMs);
    player.restart();
    expect([...times, player.update({ deltaMs: 0 }).timeMs]).toEqual([500, 1500, 500, 0]);
    expect(() => player.update({ timeMs: 5 })).toThrow("needs { deltaMs }");
  });

  test("turns the short way in radians, degrees and quaternions", () => {
    const half = (a: unknown, b: unknown) =>
      new GhostPlayer(ghostOf({ x: 0, y: 0, rotation: a }, { x: 0, y: 0, rotation: b })).update({
        timeMs: 500,
      }).rotation!;
    expect(half(3, -3)[0]).toBeCloseTo(Math.PI);
    expect(half(350, 20)[0]).toBeCloseTo(365);
    const turned = half([0, 0, 0, 1], [0, -Math.SQRT1_2, 0, -Math.SQRT1_2]);
    [0, Math.sin(Math.PI / 8), 0, Math.cos(Math.PI / 8)].forEach((n, i) =>
      expect(turned[i]).toBeCloseTo(n),
    );
  });

  test("is hidden while it was absent, and the jump is no distance", async () => {
    const ghost = await openGhost(encodeGhost(ghostOf({ x: 0, y: 0 }, null, { x: 50, y: 0 })));
    const player = new GhostPlayer(ghost);
    expect([0, 1000, 2000].map((timeMs) => player.update({ timeMs }).visible)).toEqual([
      true,
      false,
      true,
    ]);
    expect(ghost.distance).toBe(0);
  });

  test("a manager runs several, each with its look", () => {
    const manager = new GhostManager({ opacity: 0.3 });
    const first = manager.add(line);
    manager.add(line, { label: "rival", tint: "red", opacity: 1, offset: 1000 });
    expect(manager.update({ timeMs: 500 })).toMatchObject([
      { label: "best", opacity: 0.3, position: [5, 0] },
      { label: "rival", tint: "red", opacity: 1, position: [10, 15] },
    ]);
    expect(manager.update({ timeMs: 1500 })).toHaveLength(1);
    expect(manager.add(line).tint).not.toBe(first.tint);
    manager.remove(first);
    expect(manager.players).toHaveLength(2);
    expect(() => manager.add(line, { opacity: 2 })).toThrow("from 0 to 1");
    expect(() => manager.add(line, { sync: "toString" as never })).toThrow("sync is");
  });
});

describe("extracting ghosts", () => {
  test("all, one by path or label, and from a discarded take", async () => {
    const tape = await openTape(await raceWithDoOver());
    expect(await extractGhosts(tape)).toMatchObject([
      {
        label: "Ana",
        distance: 260,
        durationMs: 4000,
        source: { tapeId: "match", key: "cars.ana" },
      },
      { label: "Bo", distance: 78, durationMs: 1950 },
    ]);
    const undone = await extractGhost(tape, "cars.ana", { take: 1, fromTick: 60, intervalMs: 500 });
    expect(undone.frames.map(({ position }) => position[0])).toEqual([60, 70, 80, 90, 100]);
    expect((await extractGhost(tape, "BO")).source?.key).toBe("cars.bo");
    await expect(extractGhost(tape, "cars.anna")).rejects.toThrow("Try cars.ana.");
    await expect(extractGhost(tape, "cars")).rejects.toThrow("could be any of 2 things");
  });

  test("a thing that leaves and comes back has a gap", async () => {
    const world: any = { list: [{ id: "a", x: 0, y: 0 }] };
    const step = (tick: number) => (world.list = tick === 2 ? [] : [{ id: "a", x: tick, y: 0 }]);
    const tape = await openTape(await record({ ticks: 4, root: { world }, step }));
    const { frames } = await extractGhost(tape, "list.a");
    expect(frames.map(({ tick, gap }) => [tick, gap])).toEqual([
      [0, undefined],
      [1, undefined],
      [3, true],
      [4, undefined],
    ]);
  });

  test("a tape with no positions says so", async () => {
    const tape = await openTape(await record({ ticks: 1, root: { world: { n: 1 } } }));
    await expect(extractGhosts(tape)).rejects.toThrow("Nothing in these ticks has a position");
  });
});
