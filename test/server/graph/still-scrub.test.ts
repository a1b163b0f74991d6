import { expect, test } from "vitest";
import { verifyTape } from "../../../shared/tape/verify.js";
import { assertPicture, picture } from "../../support/graphs.js";
import { seeded } from "../../support/random.js";
import { record } from "../../support/recording.js";
import { assertTidy } from "./journal-check.js";

const SEEDS = Number(process.env.SEEDS ?? 8);

test.each(Array.from({ length: SEEDS }, (_, seed) => seed))(
  "W3: a still level that is now and then edited or replaced is exact through seeks, commits and redos (seed %i)",
  async (seed) => {
    const random = seeded(seed);
    const tile = () => ({
      hp: random.below(9),
      loot: Object.freeze([1]),
      cells: new Uint8Array(2),
    });
    const level = () => Array.from({ length: 12 }, tile);
    const world = { noise: [] as string[], level: level(), draft: level() };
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
    ];
    let history = [picture(world)];
    for (let round = 0; round < 4; round++) {
      // Long enough, and busy enough, for a keyframe or two.
      match.play(20 + random.below(70), () => {
        world.noise = Array.from({ length: 40 }, () => String(random.next()));
        random.pick(world.draft).hp++;
        if (random.chance(0.08)) random.pick(changes)();
        history.push(picture(world));
      });
      let { tick } = await recording.pause();
      for (let seeks = 0; seeks < 6; seeks++) {
        ({ tick } = await recording.seek(Math.max(0, tick + random.below(60) - 40)));
        assertPicture(world, history[tick]);
      }
      // Nothing may keep a stray write, although it is to an object that the scrub has not decoded.
      for (const one of world.level) one.hp = one.cells[1] = 99;
      if (random.chance(0.7)) {
        await recording.commit();
        assertPicture(world, history[tick]);
        if (random.chance(0.4)) await recording.redo();
        else history = history.slice(0, tick + 1);
      } else await recording.cancel();
      assertPicture(world, history.at(-1)!);
      assertTidy(recording);
      await recording.resume();
    }
    await recording.stop();
    expect((await verifyTape((await match.tape()).file.source)).ok).toBe(true);
    expect(match.errors).toEqual([]);
  },
);

test("a seek decodes none of the still objects that have not changed", async () => {
  const world = { n: 0, tiles: Array.from({ length: 500 }, (_, hp) => ({ hp })) };
  const { recording, play } = await record(world, { still: ["tiles"] });
  play(5, () => world.n++);
  play(1, () => ((world.tiles[7].hp = -1), recording.changed(world.tiles[7])));
  await recording.seek(2);
  expect([world.n, world.tiles[7].hp]).toEqual([2, 7]);
  const { world: shown } = (recording as any).parts.control.live.frameAt(2);
  expect(shown.size).toBeGreaterThan(500);
  expect(shown.decoded.size).toBeLessThan(20);
});
