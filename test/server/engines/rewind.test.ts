import { describe, expect, test } from "vitest";
import { seeded } from "../../support/random.js";
import { GAMES } from "./games.js";
import { match } from "./matches.js";

describe.each(GAMES)("%s", (name, load) => {
  test("two matches in one process each run the same again after random rewinds", async () => {
    const start = await load();
    const random = seeded(7);
    const pair = [await match(start, 1), await match(start, 2)];
    const looks = pair.map(({ game }) => [game.look()]);
    const playOn = (i: number) => {
      const look = pair[i].step();
      expect(look).toEqual((looks[i][pair[i].held.tick] ??= look));
    };
    for (let round = 0; round < 8; round++) {
      for (let ticks = 10 + random.below(10); ticks > 0; ticks--) [0, 1].forEach(playOn);
      const i = random.below(2);
      const [one, other] = [pair[i], pair[1 - i]];
      const [head, untouched] = [one.held.tick, other.game.look()];
      const earlier = () => Math.max(0, head - 1 - random.below(30));
      for (const tick of [earlier(), earlier()]) {
        await one.recording.seek(tick);
        expect(one.game.look()).toEqual(looks[i][tick]);
      }
      if (random.chance(0.25)) await one.recording.cancel().then(() => one.recording.resume());
      else await one.goBackTo(earlier());
      expect(one.game.look()).toEqual(looks[i][one.held.tick]);
      expect(other.game.look()).toEqual(untouched);
      const ids = pair.flatMap(({ game }) => game.ids?.() ?? []);
      expect(new Set(ids).size).toBe(ids.length);
    }
    expect(looks[0].at(-1)).not.toEqual(looks[0][0]);
    expect(pair.flatMap(({ errors }) => errors)).toEqual([]);
  });

  test("a future that went another way leaves nothing behind", async () => {
    const one = await match(await load(), 3);
    const looks = [one.game.look(), ...Array.from({ length: 50 }, () => one.step())];
    for (const tick of [25, 0]) {
      await one.goBackTo(tick);
      while (one.held.tick < 60) one.step(1 + tick);
      await one.goBackTo(tick);
      while (one.held.tick < 50) expect(one.step()).toEqual(looks[one.held.tick]);
    }
  });

  test("a match goes on from its tape with a fresh copy of the library", async () => {
    const start = await load();
    const [neighbour, first] = [await match(start, 5), await match(start, 4)];
    const looks = [first.game.look()];
    for (let i = 0; i < 90; i++) looks.push((neighbour.step(), first.step()));
    await first.recording.stop();
    await first.recording.save();

    const fresh = await load();
    const second = await match(fresh, 4, first.store);
    await second.recording.stop();
    await second.recording.discard();
    await second.recording.load(first.tapeId);
    for (const tick of [80, 10, 45]) {
      await second.recording.seek(tick);
      expect(second.game.look()).toEqual(looks[tick]);
    }
    await second.recording.commit();
    await second.recording.resume();
    const newcomer = await match(fresh, 6);
    // Entities that are made from here on have other ids, as they would in the first process by now.
    const withoutIds = (look: unknown) => (name.includes("bitECS") ? shape(look) : look);
    while (second.held.tick < 90) {
      newcomer.step();
      expect(withoutIds(second.step())).toEqual(withoutIds(looks[second.held.tick]));
      const ids = [second, newcomer].flatMap(({ game }) => game.ids?.() ?? []);
      expect(new Set(ids).size).toBe(ids.length);
    }
    expect(second.errors).toEqual([]);
  });
});

/** A bitECS game's look with each id as its place among the living. */
function shape([seen, entities]: any) {
  const place = (id: number) => entities.findIndex(([[one]]: any) => one === id);
  return [
    seen.map((item: any) => (Array.isArray(item) ? item.map(place) : item)),
    entities.map(([[, ...cells], has]: any) => [cells.slice(0, 4), has]),
  ];
}
