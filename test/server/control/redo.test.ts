import fc from "fast-check";
import { MemoryTapeStore } from "doover";
import { openTape } from "doover/tape";
import { describe, expect, test } from "vitest";
import { verifyTape } from "../../../shared/tape/verify.js";
import { counting, record } from "../../support/recording.js";

async function statesOf(tape) {
  const states = [];
  for await (const { state } of tape.frames()) states.push(JSON.stringify(state));
  return states;
}

describe("redo", () => {
  test("gives the old head back, with its own objects, markers and random numbers", async () => {
    const boss = { hp: 100 };
    const { recording, world, play, errors } = await record<any>({ boss, loot: [] });
    play(10);
    play(1, () => (boss.hp = 0));
    play(5, (tick) => (delete world.boss, world.loot.push({ tick, worth: recording.random() })));
    await recording.mark("cleared");
    const [loot, head] = [[...world.loot], recording.status()];
    await recording.seek(5);
    expect((await recording.commit()).redo).toEqual({ tick: 16, timeMs: 1600 });
    expect([world.boss.hp, world.loot]).toEqual([100, []]);

    const status = await recording.run("redo");
    expect(status).toMatchObject({
      state: "paused",
      tick: 16,
      headTick: 16,
      take: 3,
      markers: head.markers,
    });
    expect(status.redo).toBeUndefined();
    expect([world.boss, boss.hp]).toEqual([undefined, 0]);
    expect(world.loot.map((item, i) => item === loot[i])).toEqual(Array(5).fill(true));
    expect(loot.map(({ worth }) => worth)).not.toContain(recording.random());
    await recording.seek(13);
    expect([world.loot.length, world.loot[1] === loot[1]]).toEqual([2, true]);
    expect(errors).toEqual([]);
  });

  test("works through a scrub and the countdown, but not once play has gone on", async () => {
    const { recording, world } = await counting({ resumeCountdownMs: 60_000 });
    await recording.pause();
    await expect(recording.redo()).rejects.toThrow("There is no commit to take back");
    await recording.seek(50);
    await recording.commit();
    await recording.seek(20);
    await recording.cancel();
    await recording.resume();
    expect(await recording.redo()).toMatchObject({ state: "paused", resumeInMs: null });
    expect(world.n).toBe(100);
    await expect(recording.redo()).rejects.toMatchObject({ code: "wrong_state" });

    const other = await counting();
    for (const text of ["seek 50", "commit", "resume", "pause"]) await other.recording.run(text);
    await expect(other.recording.redo()).rejects.toMatchObject({ code: "wrong_state" });
  });

  test("does not take back a barrier that was set since the commit", async () => {
    const { recording, world } = await counting();
    await recording.seek(50);
    await recording.commit();
    expect((await recording.barrier("payout")).redo).toBeUndefined();
    await expect(recording.redo()).rejects.toMatchObject({ code: "barrier" });
    expect(world.n).toBe(50);
  });

  test("leaves the commit standing if the store or a slice fails, and can be tried again", async () => {
    const { recording, world, store } = await counting();
    let broken = false;
    const restore = () => {
      if (broken && world.n === 101) throw new Error("no");
    };
    recording.slice("fragile", { capture: () => 1, restore });
    world.n++;
    recording.capture(100);
    await recording.seek(50);
    const committed = await recording.commit();
    store.open = () => Promise.reject(new Error("down"));
    await expect(recording.redo()).rejects.toThrow("down");
    store.open = MemoryTapeStore.prototype.open;
    broken = true;
    await expect(recording.redo()).rejects.toMatchObject({ code: "restore_failed" });
    expect([world.n, recording.status().state]).toEqual([50, "paused"]);
    expect(recording.status().tick).toBe(committed.tick);
    broken = false;
    await recording.redo();
    expect(world.n).toBe(101);
  });

  test("works with no tape", async () => {
    const { recording, world } = await counting({ save: "never" });
    await recording.mark("end of it");
    for (const text of ["seek 50", "mark half", "commit", "redo", "to half"])
      await recording.run(text);
    expect([world.n, recording.status().markers.length]).toEqual([50, 2]);
  });

  test("after any commits and redos, the window and a sound tape hold exactly what survived", async () => {
    const round = fc.record({
      ticks: fc.integer({ min: 1, max: 90 }),
      back: fc.nat(120),
      redo: fc.boolean(),
    });
    const property = fc.asyncProperty(
      fc.array(round, { minLength: 2, maxLength: 5 }),
      async (rounds) => {
        const { recording, world, play, tape, store, tapeId, errors } = await record<any>(
          { ships: [] },
          { seed: 1, random: "reseed" },
        );
        const truth = [JSON.stringify(world)];
        let made = 0;
        for (const { ticks, back, redo } of rounds) {
          play(ticks, (tick) => {
            world.ships.push({ id: made++, x: 0, hold: "cargo".repeat(40) + made });
            if (world.ships.length > 4) world.ships.splice(tick % 4, 1);
            for (const ship of world.ships) ship.x += tick;
            recording.event("launched", tick);
            truth.push(JSON.stringify(world));
          });
          await recording.step(-back);
          const { tick } = await recording.commit();
          if (redo) await recording.redo();
          else truth.length = tick + 1;
          expect(JSON.stringify(world)).toBe(truth.at(-1));
          const somewhere = back % truth.length;
          await recording.seek(somewhere);
          expect(JSON.stringify(world)).toBe(truth[somewhere]);
          await recording.cancel();
          await recording.resume();
        }
        await recording.stop();
        const saved = await tape();
        expect(await statesOf(saved)).toEqual(truth);
        expect((await saved.events({ name: "launched" })).map(({ data }) => data)).toEqual(
          truth.map((_, i) => i).slice(1),
        );
        expect(await verifyTape(await store.open(tapeId))).toMatchObject({ ok: true, lost: [] });
        expect(errors).toEqual([]);
      },
    );
    await fc.assert(property, { seed: 3, numRuns: 12 });
  });
});

describe("a discarded take", () => {
  async function twoTakes(options = {}) {
    const match = await counting(options);
    const { recording, play, world } = match;
    await recording.mark("lost goal");
    for (const text of ["seek 80", "commit", "resume"]) await recording.run(text);
    play(10, () => (world.n += 1000));
    await recording.pause();
    return match;
  }

  test("can be reviewed by its number, and committed", async () => {
    const { recording, world, tapeId, store } = await twoTakes();
    const status = await recording.run(`load ${tapeId} take 1`);
    expect(status).toMatchObject({
      state: "reviewing",
      take: 1,
      headTick: 100,
      markers: [{ label: "lost goal" }],
    });
    await recording.to(9.5);
    expect(world.n).toBe(95);
    await recording.to("end");
    const next = await recording.commit();
    expect(world.n).toBe(100);
    await recording.save();
    const { parent } = (await openTape(await store.open(next.tapeId!))).info;
    expect(parent).toEqual({ id: tapeId, tick: 100, take: 1 });
    expect((await recording.list()).find(({ id }) => id === tapeId)?.takeCount).toBe(2);
  });

  test("is no way round a barrier of a later take, nor round the rewind limit", async () => {
    const paid = await twoTakes();
    await paid.recording.barrier("payout");
    await paid.recording.load(paid.tapeId, { take: 1 });
    await paid.recording.to("end");
    await expect(paid.recording.commit()).rejects.toThrow(
      /take 1, which was discarded before "payout"/,
    );

    const { recording, tapeId, play } = await twoTakes({ maxRewindSeconds: 2.5 });
    await recording.resume();
    play(20);
    await recording.pause();
    await recording.load(tapeId, { take: 1 });
    await recording.to("end");
    await expect(recording.commit()).rejects.toMatchObject({ code: "barrier" });
  });

  test("that does not exist is refused, and a tape may still be named for a take", async () => {
    const { recording, tapeId } = await twoTakes();
    await expect(recording.load(tapeId, { take: 7 })).rejects.toThrow(
      "There is no take 7. The last is 2.",
    );
    await expect(recording.load(tapeId, { take: 0 })).rejects.toMatchObject({
      code: "bad_argument",
    });
    await expect(recording.run("load nothing take 1")).rejects.toThrow('no tape "nothing"');
    await recording.save("final take 1");
    expect(await recording.run("load final take 1")).toMatchObject({ tapeId, take: 2 });
  });
});
