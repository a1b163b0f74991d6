import { MemoryTapeStore } from "doover";
import { transformSync } from "esbuild";
import { describe, expect, test } from "vitest";
import { pass } from "../../support/live.js";
import { create, game, goOn, handOver, loaded, warned } from "./going-on.js";

const nothing = () => undefined;

/** Runs a script that ends in `return`, as it is built for a target. */
const built = (source: string, target = "es2022") =>
  new Function(
    `${transformSync(`var made = (() => {${source}})()`, { target }).code}; return made`,
  )();

/** Records a match with one build's classes, and shows its end with another's. */
async function across(before: any[], after: any[], fromCreation: boolean) {
  const store = new MemoryTapeStore();
  const spawn = (room: any, classes: any[]) => (room.foes = classes.map((Foe) => new Foe()));
  const open = (classes: any[]) => {
    const setUp = (room: any) => fromCreation && spawn(room, classes);
    return create(game(setUp, store, { classes }), {}, "game");
  };
  const first = await open(before);
  if (!fromCreation) spawn(first.room, before);
  pass(100);
  for (const foe of first.room.foes) foe.act();
  pass(100);
  return handOver(first, () => open(after));
}

const build = (rat: string, bat: string, { bite = 1, more = "" } = {}) =>
  new Function(`
    class ${rat} { teeth = 0; act() { return this.teeth += ${bite} } ${more} }
    class ${bat} { wings = []; act() { return this.wings.push(0) * 100 } ${more} }
    return [${rat}, ${bat}]`)();

describe.each([true, false])(
  "classes that have traded minified names (made with the room: %s)",
  (early) => {
    test("are known by their code", async () => {
      const today = build("t", "e");
      const match = await across(build("e", "t"), today, early);
      expect(warned(match)).toEqual([]);
      await goOn(match);
      expect(match.room.foes.map((foe: any) => [foe.constructor, foe.act()])).toEqual([
        [today[0], 2],
        [today[1], 200],
      ]);
    });

    test("are refused by path once they have been edited too", async () => {
      const { doover } = await across(
        build("e", "t"),
        build("t", "e", { more: "rest() {}" }),
        early,
      );
      await expect(doover.commit()).rejects.toThrow(
        /foes\[0\] \(class e: its name is a minifier's/,
      );
    });
  },
);

test("a class with a name of its own may have been edited", async () => {
  const today = build("Rat", "Bat", { bite: 5, more: "rest() {}" });
  const match = await across(build("Rat", "Bat"), today, false);
  expect(warned(match)).toEqual([]);
  await goOn(match);
  expect(match.room.foes[0].act()).toBe(6);
});

describe.each(["es2022", "es2020"])("#private fields, built for %s", (target) => {
  const { Unit, Bot, Plain, made } = built(
    `const made = [];
    class Unit { #hp; constructor(hp) { this.#hp = hp } get hp() { return this.#hp } }
    class Bot { #calls = 0; constructor(x) { this.x = x } call() { return this.#count() } #count() { return ++this.#calls } }
    class Plain { color = "#fff"; constructor() { made.push(this) } }
    return { Unit, Bot, Plain, made }`,
    target,
  );
  const options = { classes: [Unit, Bot, Plain] };

  test("are refused where a constructor sets them from its arguments", async () => {
    const { doover } = await loaded(nothing, (room) => (room.unit = new Unit(5)), { options });
    await expect(doover.commit()).rejects.toThrow(
      "unit (class Unit: its constructor needs arguments)",
    );
  });

  test("are otherwise made anew, with a warning", async () => {
    const match = await loaded(nothing, (room) => (room.bot = new Bot(4)), { options });
    expect(warned(match)).toEqual(["private_fields bot"]);
    await goOn(match);
    expect([match.room.bot.x, match.room.bot.call()]).toEqual([4, 1]);
  });

  test("make no other class of the module run its constructor", async () => {
    const match = await loaded(nothing, (room) => (room.plain = new Plain()), { options });
    await goOn(match);
    expect([match.room.plain instanceof Plain, made.length]).toEqual([true, 1]);
  });
});
