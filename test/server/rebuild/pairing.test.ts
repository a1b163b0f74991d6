import { MemoryTapeStore } from "doover";
import { expect, test } from "vitest";
import { pass } from "../../support/live.js";
import { Thing, create, game, goOn, handOver, loaded } from "./going-on.js";

test.each([100, 1100])(
  "closures from onCreate keep their places, in a room that has run for %i ms",
  async (idleMs) => {
    const setUp = (room: any) => {
      room.spawned = [];
      room.phases = { lobby: () => "lobby", fight: () => "fight" };
      room.phase = room.phases.lobby;
      for (const [i, wave] of ["rats", "orcs", "boss"].entries())
        room.clock.setTimeout(() => room.spawned.push(wave), 1000 * (i + 1));
    };
    const play = (room: any) => ((room.phase = room.phases.fight), pass(1000));
    const { room, doover } = await loaded(setUp, play, { idleMs });
    await doover.commit();
    await doover.resume();
    pass(3000);
    expect(room.spawned).toEqual(["rats", "orcs", "boss"]);
    expect([room.phase(), room.phases.lobby()]).toEqual(["fight", "lobby"]);
  },
);

test.each([
  ["plain", (weapon: object) => weapon],
  ["frozen", Object.freeze],
])("a module's %s constant is never overwritten: the match gets a copy", async (_, dress) => {
  const [pistol, rifle] = [1, 9].map((damage) => dress({ stats: dress({ damage }) }));
  const { room, doover } = await loaded(
    (room) => (room.weapon = pistol),
    (room) => (room.weapon = rifle),
  );
  await doover.commit();
  expect([room.weapon, pistol]).toEqual([{ stats: { damage: 9 } }, { stats: { damage: 1 } }]);
});

class Weapon {}

test.each([
  ["an excluded object", () => new Weapon(), /weapon \(Weapon\)/],
  ["a symbol", (name: string) => Symbol(name), /weapon \(Symbol\(rifle\)\)/],
])("%s that the new room lacks is reported, and no other stands in", async (_, make, path) => {
  const [pistol, rifle] = [make("pistol"), make("rifle")];
  const { doover } = await loaded(
    (room) => (room.weapon = pistol),
    (room) => (room.weapon = rifle),
    { options: { exclude: [Weapon] } },
  );
  await expect(doover.commit()).rejects.toThrow(path);
});

class Purse {
  #limit: number;
  coins = 0;
  constructor({ limit }: { limit: number }) {
    this.#limit = limit;
  }
  add(coins: number) {
    this.coins = Math.min(this.#limit, this.coins + coins);
  }
}

test("a handle, and an instance that cannot be made, stand for those that replaced them", async () => {
  const build = (room: any) =>
    Object.assign(room, { ready: Promise.resolve(), purse: new Purse({ limit: 10 }) });
  const { room, doover } = await loaded(build, (room) => build(room).purse.add(4));
  await doover.commit();
  expect([room.ready, room.purse.coins]).toEqual([expect.any(Promise), 4]);
  room.purse.add(50);
  expect(room.purse.coins).toBe(10);
});

test("a closure that has left the new room's world comes back with the object that it holds", async () => {
  const build = (room: any) => {
    const level = { hits: 0, onHit: () => level.hits++ };
    room.level = level;
  };
  const today = (room: any) => (build(room), room.clock.setTimeout(() => build(room), 50));
  const { room, doover } = await loaded(build, (room) => room.level.onHit(), { today });
  await doover.commit();
  room.level.onHit();
  expect(room.level.hits).toBe(2);
});

test("players who come back in another order keep their own objects and closures", async () => {
  const store = new MemoryTapeStore();
  const identify = (client: any) => client.userData.name;
  class Pilots extends game((room) => (room.pilots = new Map()), store, {
    identify,
    autoArm: false,
  }) {
    declare pilots: Map<string, any>;
    onJoin(client: any, { name }: any) {
      client.userData = { name };
      const pilot = { name, hp: 9, hurt: () => pilot.hp-- };
      this.pilots.set(client.sessionId, pilot);
    }
  }
  const [first, second] = [await create(Pilots, {}, "pilots"), await create(Pilots, {}, "pilots")];
  for (const name of ["ann", "bo"]) await first.join({ name });
  const [, ann] = [await second.join({ name: "bo" }), await second.join({ name: "ann" })];
  const { tapeId } = await first.doover.arm();
  pass(100);
  await first.doover.save();
  for (const text of [`load ${tapeId}`, "commit"]) await second.doover.run(text);
  second.room.pilots.get(ann.id).hurt();
  expect([...second.room.pilots.values()]).toMatchObject([
    { name: "ann", hp: 8 },
    { name: "bo", hp: 9 },
  ]);
});

test("a room's own tape, from before its window, gives each node an object of its own", async () => {
  const setUp = (room: any) => (room.list = [..."abc"].map((name) => ({ name })));
  const options = { windowSeconds: 1 };
  const { room, doover } = await create(game(setUp, new MemoryTapeStore(), options));
  pass(100);
  room.list.shift();
  for (let i = 0; i < 4; i++) {
    pass(1000);
    for (const text of ["pause", "step -1", "commit", "resume"]) await doover.run(text);
  }
  for (const text of ["pause", `load ${doover.status().tapeId}`]) await doover.run(text);
  expect(room.list.map(({ name }: any) => name)).toEqual([..."abc"]);
});

test("registered symbols, objects with no prototype and fields that a class has gained", async () => {
  const Old = class Bot {
    x = 1;
  };
  const New = class Bot {
    x = 1;
    route = ["home"];
  };
  const play = (room: any) => {
    room.bots = [Object.assign(new Old(), { x: 5 }), new Old()];
    room.seen = Object.assign(Object.create(null), { kind: Symbol.for("a\nb") });
  };
  const { room, doover } = await loaded(() => undefined, play, { options: { classes: [New] } });
  await doover.commit();
  expect(room.bots).toEqual([
    { x: 5, route: ["home"] },
    { x: 1, route: ["home"] },
  ]);
  expect(room.bots[0].route).not.toBe(room.bots[1].route);
  expect([Object.getPrototypeOf(room.seen), room.seen.kind]).toEqual([null, Symbol.for("a\nb")]);
});

test("a room that loads its own tape gets the very objects back, without later fields", async () => {
  const { room, doover } = await create(game(() => undefined, new MemoryTapeStore()));
  const [early, late] = [{ onHit: () => 1 }, { onHit: () => 2 }];
  room.weapon = early;
  pass(100);
  const { tapeId, headTick } = doover.status();
  Object.assign(room, { weapon: late, winner: "ann" });
  pass(100);
  for (const text of ["pause", `load ${tapeId}`, `seek ${headTick}`, "commit"])
    await doover.run(text);
  expect([room.weapon === early, late.onHit(), "winner" in room]).toEqual([true, 2, false]);
});

test.each([100, 1500])(
  "timers from onCreate act on their own objects, in a room that has run for %i ms",
  async (idleMs) => {
    const setUp = (room: any) => {
      const { list } = room.state;
      for (const hp of [1, 2, 3]) {
        const gate = new Thing({ hp });
        list.push(gate);
        room.clock.setTimeout(() => list.splice(list.indexOf(gate), 1), hp * 1000);
      }
    };
    const second = await loaded(setUp, () => pass(300), { idleMs });
    await goOn(second);
    const gates = () => (pass(1000), second.room.state.list.map(({ hp }: any) => hp));
    expect([gates(), gates(), gates()]).toEqual([[2, 3], [3], []]);
  },
);

test("a timer that clears itself still does, after one failover and after another", async () => {
  const setUp = (room: any) => {
    room.rings = 0;
    room.clock.setTimeout(() => undefined, 500);
    const bell = room.clock.setInterval(() => ++room.rings >= 3 && bell.clear(), 1000);
  };
  const Game = game(setUp, new MemoryTapeStore());
  let match = await create(Game, {}, "bell");
  pass(700);
  for (const idleMs of [600, 100]) {
    match = await handOver(match, async () => {
      const next = await create(Game, {}, "bell");
      pass(idleMs);
      return next;
    });
    await goOn(match);
    pass(500);
  }
  expect(match.room.rings).toBe(1);
  pass(8000);
  expect(match.room.rings).toBe(3);
});

test("fields that the new room got from its own play are gone, and new defaults stay", async () => {
  const setUp = (room: any) => room.state.things.set("boss", new Thing());
  const today = (room: any) => {
    setUp(room);
    room.rules = "new";
    room.clock.setTimeout(() => {
      room.winner = "bo";
      room.state.things.get("boss").stunned = true;
    }, 50);
  };
  const { room, doover } = await loaded(setUp, () => undefined, { today, idleMs: 200 });
  await doover.commit();
  const { stunned } = room.state.things.get("boss");
  expect([room.winner, stunned, room.rules]).toEqual([undefined, undefined, "new"]);
});

test("a room that goes back to its earlier match loses the fields that it has got since", async () => {
  const match = await create(game(() => undefined, new MemoryTapeStore()));
  pass(200);
  await handOver(match, () => ((match.room.winner = "bo"), match));
  await match.doover.commit();
  expect("winner" in match.room).toBe(false);
});

test("a frozen constant stands only for what was frozen", async () => {
  const NONE = Object.freeze([]);
  const today = (room: any) => room.clock.setTimeout(() => (room.bot = { a: NONE, b: NONE }), 50);
  const play = (room: any) => (room.bot = { a: [], b: NONE });
  const { room, doover } = await loaded(() => undefined, play, { today, idleMs: 200 });
  await doover.commit();
  expect([room.bot.a === NONE, room.bot.b === NONE]).toEqual([false, true]);
});

test("settings that were frozen for the match are still the object that the loop reads", async () => {
  const setUp = (room: any) => {
    const settings = (room.settings = { speed: 1 });
    room.speed = () => settings.speed;
  };
  const Game = game(setUp, new MemoryTapeStore(), { autoArm: false });
  const first = await create(Game, {}, "game");
  Object.freeze(Object.assign(first.room.settings, { speed: 5 }));
  await first.doover.arm();
  pass(200);
  const second = await handOver(first, () => create(Game, {}, "game"));
  await goOn(second);
  expect(second.room.speed()).toBe(5);
});

test("an object that has moved in both rooms is paired, on a tape that begins in mid-match", async () => {
  const setUp = (room: any) => {
    const boss = { hp: 100 };
    Object.assign(room, { boss: null, waiting: [boss], hit: () => boss.hp-- });
    room.clock.setTimeout(() => (room.boss = room.waiting.pop()), 50);
  };
  const Game = game(setUp, new MemoryTapeStore());
  const open = async () => {
    const match = await create(Game, {}, "game");
    pass(200);
    return match;
  };
  let match = await open();
  for (let failovers = 0; failovers < 2; failovers++) {
    await goOn((match = await handOver(match, open)));
    match.room.hit();
    pass(100);
  }
  expect(match.room.boss.hp).toBe(98);
});

test("a closure is never given to another object than its own", async () => {
  const setUp = (room: any) => {
    room.karts = new Map();
    room.pool = [0, 1, 2].map(() => {
      const kart = { laps: 0, lap: () => kart.laps++ };
      return kart;
    });
  };
  class Race extends game(setUp, new MemoryTapeStore(), { identify: () => "ann" }) {
    onJoin(this: any, client: any) {
      this.karts.set(client.sessionId, this.pool.pop());
    }
  }
  const open = async () => {
    const match = await create(Race, {}, "race");
    await match.join();
    pass(200);
    return match;
  };
  const second = await handOver(await open(), open);
  await goOn(second);
  pass(100);
  const { room, doover } = await handOver(second, open);
  await doover.commit();
  const karts = [...room.pool, ...room.karts.values()];
  karts.forEach((kart, i) => Array.from({ length: i + 1 }, kart.lap));
  expect(karts.map(({ laps }) => laps)).toEqual([1, 2, 3]);
});
