import { MemoryTapeStore } from "doover";
import { describe, expect, test } from "vitest";
import { pass } from "../../support/live.js";
import { create, game, goOn, handOver, loaded, warned } from "./going-on.js";

const nothing = () => undefined;

class Level {
  constructor(
    public name: string,
    public walls: number[],
  ) {}
}

describe.each([
  ["a plain object", (name: string, n: number) => ({ name, spawn: { at: [n, n] } })],
  ["a list", (name: string, n: number) => [name, [n]]],
  ["a Map", (name: string, n: number) => new Map([[name, { n }]])],
  ["an instance", (name: string, n: number) => new Level(name, [n])],
  ["a typed array", (_: string, n: number) => new Uint8Array([n, n])],
])("a room that was created with another constant, %s, than the tape's", (_, make) => {
  const maps = () => ({ desert: make("desert", 1), forest: make("forest", 2) });

  test("leaves it alone, and warns that the match gets a copy", async () => {
    const { desert, forest } = maps();
    const today = (room: any) => (room.map = forest);
    const match = await loaded((room) => (room.map = desert), nothing, { today });
    expect(warned(match)).toEqual(["copied map"]);
    await goOn(match);
    expect([match.room.map, { desert, forest }]).toEqual([desert, maps()]);
  });

  test("goes on with the tape's very constant, given `constants`", async () => {
    const { desert, forest } = maps();
    const options = { constants: { maps: { desert, forest } } };
    const today = (room: any) => (room.map = forest);
    const match = await loaded((room) => (room.map = desert), nothing, { today, options });
    expect(warned(match)).toEqual([]);
    await goOn(match);
    expect(match.room.map).toBe(desert);
    expect({ desert, forest }).toEqual(maps());
  });
});

test("a module's object that matches write to is still not the room's to write", async () => {
  const maps = { desert: { name: "desert", plays: 0 }, forest: { name: "forest", plays: 0 } };
  const match = await loaded(
    (room) => (room.map = maps.desert),
    (room) => room.map.plays++,
    { today: (room) => (room.map = maps.forest) },
  );
  expect(warned(match)).toEqual(["copied map"]);
  await goOn(match);
  expect([match.room.map, maps.forest]).toEqual([maps.desert, { name: "forest", plays: 0 }]);
});

test("a constant that a join puts under a session id is not written", async () => {
  const store = new MemoryTapeStore();
  const kits = { medic: { heals: 5 }, scout: { heals: 0 } };
  class Squad extends game((room) => (room.kits = new Map()), store, { identify: () => "ann" }) {
    onJoin(this: any, client: any, { kit }: { kit: keyof typeof kits }) {
      this.kits.set(client.sessionId, kits[kit]);
    }
  }
  const open = async (kit: string) => {
    const match = await create(Squad, {}, "squad");
    await match.join({ kit });
    pass(100);
    return match;
  };
  const match = await handOver(await open("medic"), () => open("scout"));
  expect(warned(match)).toEqual(["copied kits.*"]);
  await goOn(match);
  expect([[...match.room.kits.values()], kits.scout]).toEqual([[{ heals: 5 }], { heals: 0 }]);
});

test("an instance with #private fields that a module keeps does not stand for another", async () => {
  class Gun {
    #range: number;
    constructor(public damage: number) {
      this.#range = damage * 10;
    }
    get range() {
      return this.#range;
    }
  }
  const [pistol, rifle] = [new Gun(1), new Gun(9)];
  const { doover } = await loaded(
    (room) => (room.gun = pistol),
    (room) => (room.gun = rifle),
  );
  await expect(doover.commit()).rejects.toThrow("gun (class Gun: its constructor needs arguments)");
  expect(pistol.damage).toBe(1);
});

describe.each([
  ["frozen", Object.freeze],
  ["plain", (weapon: object) => weapon],
])("a %s constant that the match came to refer to", (kind, dress) => {
  const RIFLE: any = dress({ damage: 9, scope: dress({ zoom: 4 }), fire: Symbol("fire") });
  const PISTOL = dress({ damage: 1 });

  test("is the same object given `constants`, and so is all under it", async () => {
    const options = { constants: { weapons: [PISTOL, RIFLE] } };
    const play = (room: any) => Object.assign(room, { weapon: RIFLE, sight: RIFLE.scope });
    const match = await loaded(nothing, play, { options });
    expect(warned(match)).toEqual([]);
    await goOn(match);
    pass(100);
    const again = await handOver(match, () =>
      create(game(nothing, match.store, options), {}, "twins"),
    );
    await goOn(again);
    expect([again.room.weapon === RIFLE, again.room.sight === RIFLE.scope]).toEqual([true, true]);
  });

  test("is otherwise a copy of the same shape, with a warning", async () => {
    const match = await loaded(
      (room) => (room.arm = () => (room.weapon = PISTOL)),
      (room) => room.arm(),
    );
    expect(warned(match)).toEqual(["copied weapon"]);
    await goOn(match);
    const { weapon } = match.room;
    expect([weapon, Object.isFrozen(weapon)]).toEqual([PISTOL, kind === "frozen"]);
  });
});

test("a constant that has been edited since the tape is used, with a warning", async () => {
  const RIFLE = { damage: 9 };
  const store = new MemoryTapeStore();
  const Game = game(nothing, store, { constants: { RIFLE } });
  const first = await create(Game, {}, "game");
  first.room.weapon = RIFLE;
  pass(100);
  const match = await handOver(first, () => ((RIFLE.damage = 7), create(Game, {}, "game")));
  expect(warned(match)).toEqual(["edited weapon"]);
  await goOn(match);
  expect([match.room.weapon === RIFLE, RIFLE.damage]).toEqual([true, 7]);
});

test("a frozen constant is found on a tape that was recorded without `constants`", async () => {
  const RIFLE = Object.freeze({ damage: 9, scope: { zoom: 4 } });
  const store = new MemoryTapeStore();
  const first = await create(game(nothing, store), {}, "game");
  first.room.weapon = RIFLE;
  pass(100);
  const Today = game(nothing, store, { constants: { RIFLE } });
  const match = await handOver(first, () => create(Today, {}, "game"));
  await goOn(match);
  expect(match.room.weapon).toBe(RIFLE);
});

test("a live rewind does not write to a constant either", async () => {
  const RULES = { speed: 1 };
  const Game = game((room) => (room.rules = RULES), new MemoryTapeStore(), {
    constants: { RULES },
  });
  const { doover } = await create(Game);
  pass(200);
  RULES.speed = 2;
  pass(200);
  for (const text of ["seek 1", "commit"]) await doover.run(text);
  expect(RULES.speed).toBe(2);
});

test.each([[[{}]], [{ speed: 3 }], ["WEAPONS"]])(
  "`constants: %j` is refused by name",
  (constants) => {
    expect(() => new (game(nothing, new MemoryTapeStore(), { constants }))()).toThrow(/constants/);
  },
);

test("a warning names no key of a collection", async () => {
  const play = (room: any) => {
    room.hands = new Map([["ace of spades", Object.freeze({})]]);
    room.words = { aardvark: Object.freeze([]) };
  };
  expect(warned(await loaded(nothing, play))).toEqual(["copied hands.*", "copied words.*"]);
});

test("every tick shows of a world that replaces a frozen object at each", async () => {
  const setUp = (room: any) => {
    room.view = Object.freeze({ pos: { x: 0 } });
    room.setFixedTimestep(() => (room.view = Object.freeze({ pos: { x: ++room.state.n } })), 20);
  };
  const { room, doover } = await loaded(setUp, () => pass(500));
  for (const tick of [3, 0, 2, 13, 1, 2, 14, 2]) {
    await doover.seek(tick);
    expect([room.view, Object.isFrozen(room.view)]).toEqual([{ pos: { x: tick } }, true]);
  }
  await doover.commit();
});
