import { expect, test } from "vitest";
import { verifyTape } from "../../../shared/tape/verify.js";
import { useChunksOf } from "../../support/chunks.js";
import { assertPicture, picture } from "../../support/graphs.js";
import { seeded } from "../../support/random.js";
import { record } from "../../support/recording.js";
import { assertTidy } from "./journal-check.js";
import { endScrub } from "./scrub-round.js";

const SEEDS = Number(process.env.SEEDS ?? 12);

test.each(Array.from({ length: SEEDS }, (_, seed) => seed))(
  "W3: a still level that is now and then edited or replaced is exact through seeks, commits and redos (seed %i)",
  async (seed) => {
    const random = seeded(seed);
    useChunksOf([1, 40, 8192][seed % 3]);
    const tile = () => ({
      hp: random.below(9),
      loot: Object.freeze([1]),
      cells: new Uint8Array(2),
      next: undefined as unknown,
    });
    const level = () => Array.from({ length: 12 }, tile);
    const world = { noise: [] as string[], level: level(), draft: level(), held: {} };
    const restorePointMs = seed % 4 === 3 ? 100 : 0;
    const match = await record(world, { still: ["level"], restorePointMs });
    const { recording } = match;
    const edit = <T extends object>(object: T, change: (object: T) => unknown) => {
      change(object);
      recording.changed(object);
    };
    const changes = [
      () => edit(random.pick(world.level), (one) => one.hp++),
      () => edit(random.pick(world.level).cells, (cells) => cells[0]++),
      () => edit(world.level, (tiles) => (tiles[random.below(12)] = tile())),
      () => Object.assign(world, { level: world.draft, draft: level() }),
      () => edit(random.pick(world.level), (one) => (one.next = random.pick(world.level))),
      () => (world.held = random.pick(world.level)),
      () => (world.held = Object.freeze({ cells: Object.freeze([random.below(9)]) })),
    ];
    const history = [picture(world)];
    for (let round = 0; round < 4; round++) {
      const restlessness = random.pick([0, 0.02, 0.08]);
      // Long enough, and busy enough, for a keyframe or two.
      match.play(20 + random.below(70), () => {
        world.noise = Array.from({ length: 40 }, () => String(random.next()));
        random.pick(world.draft).hp++;
        if (random.chance(restlessness)) random.pick(changes)();
        history.push(picture(world));
      });
      let { tick } = await recording.pause();
      for (let seeks = 0; seeks < 6; seeks++) {
        ({ tick } = await recording.seek(Math.max(0, tick + random.below(60) - 40)));
        assertPicture(world, history[tick]);
      }
      // Nothing may keep a stray write, although it is to an object that the scrub has not decoded.
      for (const one of world.level) one.hp = one.cells[1] = 99;
      await endScrub(recording, random, history, (objects) => assertPicture(world, objects));
      assertTidy(recording);
      await recording.resume();
    }
    await recording.stop();
    expect((await verifyTape((await match.tape()).file.source)).ok).toBe(true);
    expect(match.errors).toEqual([]);
  },
);
