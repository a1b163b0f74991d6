import { TapePlayer, openTape, type PlayerOptions } from "doover/tape";
import { describe, expect, test } from "vitest";
import { event, marker, race, raceWithDoOver, record } from "./tapes.js";

const NAMES = ["started", "paused", "stopped", "ended", "looped", "desync", "error"] as const;

async function watch(source: any, options?: PlayerOptions) {
  const player = new TapePlayer<any>(options);
  await player.load(source);
  const seen = { log: [] as string[], ticks: [] as number[], events: [] as string[] };
  for (const name of NAMES)
    player.on(name, (what: any) => seen.log.push(`${name} ${what.code ?? what.tick}`));
  player.on("tick", ({ tick }) => seen.ticks.push(tick));
  player.on("event", ({ name }) => seen.events.push(`${name} at x ${player.state.cars.ana.x}`));
  return { player, ...seen };
}

/** A source that counts what is read, and answers only in a later turn. */
function slow(bytes: Uint8Array) {
  const source = {
    size: bytes.length,
    reads: 0,
    bytes: 0,
    failing: false,
    async read(offset: number, length: number) {
      source.reads++;
      source.bytes += length;
      await new Promise(setImmediate);
      if (source.failing) throw new Error("offline");
      return bytes.subarray(offset, offset + length);
    },
  };
  return source;
}

function noisy(ticks: number) {
  const world = { n: 0, cells: Array.from({ length: 50 }, () => 0) };
  const step = (tick: number) => {
    world.n = tick;
    world.cells.forEach((_, i) => (world.cells[i] = Math.sin(tick * 50 + i)));
  };
  return record({ ticks, root: { world }, step });
}

const upTo = (last: number, first = 1) =>
  Array.from({ length: last - first + 1 }, (_, i) => first + i);

describe("TapePlayer", () => {
  test("plays, pauses, ends, starts again and stops", async () => {
    const { player, log, ticks } = await watch(await race(10));
    await player.update(500);
    expect([player.status, player.tick]).toEqual(["stopped", 0]);
    player.play();
    await player.update(120);
    expect([player.tick, player.timeMs, player.playheadMs]).toEqual([2, 100, 120]);
    await player.update(30);
    player.pause();
    await player.update(500);
    expect(player.state.cars.ana.x).toBe(3);
    player.play();
    await player.update(9000);
    expect(ticks).toEqual(upTo(10));
    player.play();
    await player.update(50);
    expect(player.tick).toBe(1);
    await player.stop();
    expect(log.join(", ")).toBe("started 0, paused 3, started 3, ended 10, started 0, stopped 0");
  });

  test.each([0.25, 1, 4])("keeps time at speed %d, across segments", async (speed) => {
    const { player, ticks } = await watch(slow(await race(900, { deltaMs: () => 1000 / 60 })), {
      speed,
    });
    player.play();
    for (let frame = 0; frame < 600 / speed; frame++) await player.update(1000 / 60);
    expect(ticks).toEqual(upTo(600));
  });

  test("does not wait, once it has read ahead", async () => {
    const { player } = await watch(await race(600));
    player.play();
    await player.update(50);
    for (let tick = 2; tick <= 600; tick++) {
      void player.update(50);
      expect(player.tick).toBe(tick);
      if (tick % 100 === 0) await new Promise(setImmediate);
    }
  });

  test("handlers get each event once, at its tick, in play and in a step but not in a seek", async () => {
    const notes = [event("a", 1), event("b", 256), event("c", 257), event("late", 301)];
    notes.splice(1, 0, { kind: "input", name: "join", tick: 2, data: { who: "bo" } });
    const { player, events } = await watch(slow(await race(300, { notes })));
    const inputs: unknown[] = [];
    player.on("input", (input) => inputs.push(input));
    player.play();
    await player.update(1e9);
    expect(events.splice(0)).toEqual(["a at x 1", "b at x 256", "c at x 257", "late at x 300"]);
    expect(inputs).toEqual([{ tick: 2, name: "join", data: { who: "bo" } }]);
    await player.seek(256);
    await player.step();
    await player.step(-1);
    await player.seek(300);
    await player.step();
    expect(events).toEqual(["c at x 257"]);
  });

  test("loops, keeping the time left over, whatever the delta", async () => {
    const { player, log } = await watch(await race(10), { loop: true });
    player.play();
    await player.update(620);
    expect([player.tick, player.playheadMs]).toEqual([2, 120]);
    await player.update(1e15);
    expect(log).toEqual(["started 0", "looped 0", "looped 0"]);
    const still = await watch(await race(0), { loop: true });
    still.player.play();
    await still.player.update(100);
    expect(still.player.status).toBe("ended");
  });

  test("S14 seeks by tick, time, marker and keyframe, and stops at the ends", async () => {
    const { player } = await watch(await race(600, { facts: [marker("goal", 300)] }));
    const places = [
      [257, 257],
      ["Goal", 300],
      [{ timeMs: 12_849 }, 256],
      [1e9, 600],
      [-5, 0],
    ] as const;
    for (const [position, tick] of places) {
      await player.seek(position);
      expect([player.tick, player.timeMs, player.state.cars.ana.x]).toEqual([
        tick,
        tick * 50,
        tick,
      ]);
    }
    await player.seek(90);
    await expect(player.seek("gaol")).rejects.toThrow('No marker "gaol". Markers: goal.');
    await expect(player.seek(NaN)).rejects.toMatchObject({ code: "bad_argument" });
    expect(player.tick).toBe(90);
    await player.seekKeyframe();
    expect(player.tick).toBe(0);
  });

  test("seeks that pile up end at the last, and steps count from where it is going", async () => {
    const { player, ticks } = await watch(slow(await noisy(1500)));
    const loading: boolean[] = [];
    player.on("tick", () => loading.push(player.loading));
    const first = player.seek(1400);
    const rest = [
      player.seek({ timeMs: 20_000 }),
      player.seek(700),
      player.step(-1),
      player.step(-1),
    ];
    expect(player.loading).toBe(true);
    await first;
    expect([player.tick, player.state.n, ticks]).toEqual([698, 698, [698]]);
    await Promise.all(rest);
    expect(loading).toEqual([false]);
  });

  test("a seek or an unload overtakes play that is waiting, or is made by a listener", async () => {
    const { player } = await watch(slow(await noisy(1500)));
    player.play();
    await Promise.all([player.update(60_000), player.seek(5)]);
    expect([player.tick, player.status]).toEqual([5, "playing"]);
    const off = player.on("tick", ({ tick }) => tick === 10 && void player.seek(1300));
    await player.update(1000);
    await player.update(0);
    expect(player.state.n).toBe(1300);
    off();
    const waiting = player.seek(800);
    player.unload();
    await waiting;
    expect([player.status, player.tick, player.tape]).toEqual(["empty", 0, undefined]);
    expect(() => player.play()).toThrow("No tape is loaded");
  });

  test("S15 the first frame of a long tape takes a few small reads", async () => {
    const source = slow(await noisy(4000));
    await new TapePlayer().load(source);
    expect(source.reads).toBeLessThanOrEqual(5);
    expect(source.bytes).toBeLessThan(source.size / 20);
  });

  test("plays through a do-over, or a discarded take, and over lost ticks", async () => {
    const tape = await openTape(await raceWithDoOver());
    const { player, events, ticks } = await watch(tape, { validate: true });
    player.play();
    await player.update(1e6);
    expect(events.splice(0)).toEqual(["start at x 1", "bump at x 60", "win at x 210"]);
    expect(ticks).toEqual(upTo(80));
    await player.load(tape, { take: 1, at: "wreck" });
    expect([player.take, player.state.cars.ana.x]).toEqual([1, 70]);

    const holed = await watch(await race(60, { lost: (tick) => tick > 2 && tick < 58 }));
    holed.player.play();
    await holed.player.update(100);
    await holed.player.update(1000);
    expect(holed.ticks).toEqual([1, 2, 58, 59, 60]);
    await holed.player.seek(2);
    await holed.player.step();
    expect(holed.player.tick).toBe(58);
  });

  test("validation reports a checksum that the world does not match", async () => {
    const tape = await openTape(await race(130));
    const [segment] = await tape.file.load([tape.file.timeline().last]);
    segment.checksums.set(120, 1);
    for (const validate of [true, false]) {
      const { player, log } = await watch(tape, { validate });
      player.play();
      await player.update(1e6);
      expect(log.filter((line) => line.startsWith("desync"))).toEqual(
        validate ? ["desync 120"] : [],
      );
    }
  });

  test("damage pauses play at the last good tick, and what follows can still be shown", async () => {
    const bytes = await noisy(1500);
    const { parts } = (await openTape(bytes)).file.timeline();
    bytes[parts.find((part) => part.toTick === 512)!.offset + 50] ^= 1;
    const { player, log } = await watch(bytes);
    player.play();
    await player.update(1e6);
    expect(log).toEqual(["started 0", "paused 256", "error damaged"]);
    await expect(player.seek(400)).rejects.toMatchObject({ code: "damaged" });
    expect(player.state.n).toBe(256);
    await player.seek(1400);
    expect(player.state.n).toBe(1400);
  });

  test("play goes on after a failed read, and past a listener that throws", async () => {
    const source = slow(await race(300));
    const { player, log } = await watch(source);
    source.failing = true;
    player.play();
    await player.update(100);
    source.failing = false;
    player.on("tick", ({ tick }) => {
      if (tick === 1) throw new Error("oops");
    });
    player.play();
    await player.update(100);
    expect(player.tick).toBe(2);
    expect(log.filter((line) => line.startsWith("error"))).toEqual([
      "error store_failed",
      "error listener_failed",
    ]);
  });

  test("bad arguments are refused, and a failed load keeps the old tape", async () => {
    const { player } = await watch(await race(5));
    for (const speed of [0, 4.1, NaN])
      expect(() => (player.speed = speed)).toThrow("from 0.25 to 4");
    expect(() => player.update(NaN)).toThrow("needs milliseconds");
    await expect(player.step(0.5)).rejects.toMatchObject({ code: "bad_argument" });
    await expect(player.load(new Uint8Array(40))).rejects.toMatchObject({ code: "not_a_tape" });
    expect(player.tape?.info.headTick).toBe(5);
  });
});
