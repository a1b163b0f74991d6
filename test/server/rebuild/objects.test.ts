import { EventEmitter } from "node:events";
import { t } from "@colyseus/schema";
import { expect, test } from "vitest";
import { Thing, loaded } from "./going-on.js";

const nothing = () => undefined;
const enemy = (speed: number) =>
  class Enemy {
    move() {
      return speed;
    }
  };
const [Rat, Bat] = [enemy(1), enemy(9)];
const [Sword, Potion] = [1, 2].map(() => (Thing as any).extend({ power: t.int32() }));

class Unit {
  #most: number;
  constructor(most = 10) {
    this.#most = most;
  }
  get most() {
    return this.#most;
  }
}

class Bot {
  #calls = 0;
  constructor(public x: number) {}
  call() {
    return ++this.#calls;
  }
}

class Scout {
  cache = new Map();
  constructor(public x: number) {}
}

test.each([
  ["two classes of one name", () => new Bat(), "several classes have that name"],
  ["unnamed Schemas with the same fields", () => new Potion(), "several classes have that name"],
  ["#private fields from arguments", () => new Unit(50), "its constructor needs arguments"],
  [
    "an object's own getter",
    () => ({
      get alive() {
        return true;
      },
    }),
    "a getter of its own",
  ],
  ["an object made from a template", () => Object.create({ speed: 3 }), "inherits from another"],
])("%s: the commit is refused, with the path and the cause", async (_, make, cause) => {
  const options = { classes: [Rat, Bat, Sword, Potion, Unit] };
  const { doover } = await loaded(nothing, (room) => (room.foe = make()), { options });
  await expect(doover.commit()).rejects.toThrow(new RegExp(`foe \\(class \\w+: .*${cause}`));
});

test("such objects are filled in where both rooms began with them", async () => {
  const setUp = (room: any) => {
    room.foes = [new Rat(), new Bat(), new Unit(50), Object.create({ speed: 3 })];
  };
  const play = (room: any) => room.foes.reverse().forEach((foe: any) => (foe.hp = 7));
  const { room, doover, errors } = await loaded(setUp, play);
  await doover.commit();
  const [orc, unit, bat, rat] = room.foes;
  expect([orc.speed, unit.most, bat.move(), rat.move()]).toEqual([3, 50, 9, 1]);
  expect([room.foes.map(({ hp }: any) => hp), errors]).toEqual([[7, 7, 7, 7], []]);
});

test("#private fields that take nothing from arguments are made anew", async () => {
  const options = { classes: [Bot] };
  const { room, doover } = await loaded(nothing, (room) => (room.bot = new Bot(4)), { options });
  await doover.commit();
  expect([room.bot.x, room.bot.call()]).toEqual([4, 1]);
});

test("the host is told of #private and excluded fields that the tape does not hold", async () => {
  const play = (room: any) =>
    Object.assign(room, { unit: new Unit(500), bots: [new Scout(1)], scores: {} });
  const options = { exclude: ["bots.*.cache", "scores.cache"], classes: [Scout] };
  const { doover, errors } = await loaded((room) => (room.unit = new Unit()), play, { options });
  await doover.commit();
  expect(errors.map(({ message }: Error) => message)).toEqual([
    expect.stringContaining("the #private fields of unit, any excluded fields of bots[0]."),
  ]);
});

test("a RegExp keeps its pattern, and a Map is no instance of the game's class Map", async () => {
  const Level = class Map {
    width = 3;
  };
  const setUp = (word: string) => (room: any) => (room.first = new RegExp(word));
  const play = (room: any) => {
    Object.assign(room, { later: /a\/b/gi, level: new Level(), seen: new Map([[1, 2]]) });
    room.later.test("A/B A/B");
  };
  const options = { classes: [Level] };
  const { room, doover } = await loaded(setUp("apple"), play, { today: setUp("pear"), options });
  await doover.commit();
  expect([room.first, room.later, room.later.lastIndex].join(" ")).toBe("/apple/ /a\\/b/gi 3");
  expect([room.level instanceof Level, room.seen.get(1)]).toEqual([true, 2]);
});

test("a subclass that takes no arguments, and a constructor that calls a #private method", async () => {
  class Orc extends Unit {
    constructor() {
      super(50);
    }
  }
  class Shot {
    ttl = 0;
    constructor(public x: number) {
      this.#reset();
    }
    #reset() {
      this.ttl = 5;
    }
  }
  const play = (room: any) => Object.assign(room, { orc: new Orc(), shot: new Shot(4) });
  const { room, doover, errors } = await loaded(nothing, play, {
    options: { classes: [Orc, Shot] },
  });
  await doover.commit();
  expect([room.orc.most, room.shot.x, errors]).toEqual([50, 4, []]);
});

test("a connection is the one that the new room has now, even if its class is called Client", async () => {
  class Client extends EventEmitter {
    query() {}
  }
  let latest: Client | undefined;
  const setUp = (room: any) => (latest = room.db = new Client());
  const today = (room: any) => (setUp(room), room.clock.setTimeout(() => setUp(room), 50));
  const { room, doover } = await loaded(setUp, nothing, { today, idleMs: 200 });
  await doover.commit();
  expect(room.db).toBe(latest);
});
