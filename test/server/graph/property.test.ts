import { MemoryTapeStore, Recording } from "doover";
import { openTape } from "doover/tape";
import { expect, test } from "vitest";
import { verifyTape } from "../../../shared/tape/verify.js";
import { assertPicture, mutate, outline, picture } from "../../support/graphs.js";
import { seeded } from "../../support/random.js";
import { assertTidy } from "./journal-check.js";

const SEEDS = Number(process.env.SEEDS ?? 40);

test.each(Array.from({ length: SEEDS }, (_, seed) => seed))(
  "W2 W3 S14 S16: a random world is exact at every tick, live and on its tape (seed %i)",
  async (seed) => {
    const random = seeded(seed);
    const world = { list: [], map: new Map(), nested: { x: 0.5 } };
    const spare: object[] = [];
    const store = new MemoryTapeStore();
    const recording = new Recording({ world, store, resumeCountdownMs: 0 });
    const errors: unknown[] = [];
    recording.on("error", (error) => errors.push(error));
    const { tapeId } = await recording.arm();
    const history = [{ objects: picture(world), text: outline(world) }];
    const keep = () => history.push({ objects: picture(world), text: outline(world) });

    for (let round = 0; round < 8; round++) {
      for (let ticks = random.below(40); ticks > 0; ticks--) {
        for (let changes = random.below(6); changes > 0; changes--) mutate(world, random, spare);
        recording.capture(random.pick([16, 17, 50, 1000 / 60, 900]));
        assertTidy(recording);
        keep();
      }
      if (random.chance(0.5)) mutate(world, random, spare);
      const { headTick } = await recording.pause();
      if (headTick === history.length) keep();
      assertPicture(world, history[headTick].objects);

      let tick = headTick;
      for (let seeks = 1 + random.below(8); seeks > 0; seeks--) {
        tick = random.chance(0.5)
          ? random.below(headTick + 1)
          : Math.min(headTick, Math.max(0, tick + random.below(7) - 3));
        expect((await recording.seek(tick)).tick).toBe(tick);
        assertPicture(world, history[tick].objects);
      }
      if (random.chance(0.4)) {
        await recording.commit();
        history.length = tick + 1;
      } else await recording.cancel();
      assertPicture(world, history.at(-1)!.objects);
      await recording.resume();
    }

    await recording.stop();
    await recording.save();
    const source = await store.open(tapeId!);
    const tape = await openTape(source);
    expect(tape.info.headTick).toBe(history.length - 1);
    for (let tick = 0; tick < history.length; tick++) {
      expect(outline(await tape.stateAt<object>(tick))).toBe(history[tick].text);
    }
    expect(await verifyTape(source)).toMatchObject({ ok: true });
    expect(errors).toEqual([]);
  },
);
