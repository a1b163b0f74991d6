import { Thing } from "./going-on.js";

/** A generator of whole numbers below a bound. */
export function dice(seed: number) {
  let state = seed * 2654435761 + 1;
  return (sides: number) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return Math.floor((state / 2 ** 32) * sides);
  };
}

const deepFreeze = (value: any): any =>
  Object(value) === value
    ? Object.freeze((Object.values(value).forEach(deepFreeze), value))
    : value;

/** What one process of a game has outside its rooms. `names` are what its build calls two classes. */
export function modulesOf(names: string[]) {
  const [Rat, Bat] = new Function(`return [
    class ${names[0]} { bites = 0; act() { return (this.bites += 2) } },
    class ${names[1]} { flaps = []; act() { return -this.flaps.push(0) } }]`)();
  class Purse {
    #limit: number;
    coins = 0;
    constructor(limit: number) {
      this.#limit = limit;
    }
    add() {
      return (this.coins = Math.min(this.#limit, this.coins + 1));
    }
  }
  class Counter {
    #count = 0;
    next() {
      return ++this.#count;
    }
  }
  const table = () => [0, 1, 2].map((n) => ({ name: `kind ${n}`, stats: { power: [n + 1, n] } }));
  const data = { plain: table(), frozen: deepFreeze(table().map((one) => ({ ...one, cold: 1 }))) };
  const shared = { visits: 0 };
  return { Rat, Bat, Purse, Counter, data, shared, KEY: Symbol("key") };
}

export type Modules = ReturnType<typeof modulesOf>;
type Roll = (sides: number) => number;

/** One field of a room. `setUp` may differ from room to room, and `act` returns all that the game could see of it. */
interface Feature {
  setUp(room: any, field: string, from: Modules, roll: Roll): void;
  act(room: any, field: string, from: Modules, roll: Roll): unknown;
}

const constant = (kind: "plain" | "frozen", isSwapped: boolean): Feature => ({
  setUp: (room, field, { data }, roll) => void (room[field] = { held: data[kind][roll(3)] }),
  act(room, field, { data }, roll) {
    if (isSwapped && roll(3) === 0) room[field].held = data[kind][roll(3)];
    return [
      data[kind].indexOf(room[field].held),
      room[field].held,
      Object.isFrozen(room[field].held),
    ];
  },
});

const closureOver = (make: (roll: Roll) => number[], keyOf: (from: Modules) => any): Feature => ({
  setUp(room, field, from, roll) {
    const list = make(roll);
    room[field] = {
      [keyOf(from)]: list,
      push: (n: number) => list.push(n),
      sum: () => list.join(),
    };
  },
  act(room, field, from, roll) {
    if (roll(4) === 0) room[field].push(roll(9));
    return [room[field][keyOf(from)], room[field].sum()];
  },
});

export const FEATURES: Record<string, Feature> = {
  plainConstant: constant("plain", false),
  frozenConstant: constant("frozen", false),
  swappedPlainConstant: constant("plain", true),
  swappedFrozenConstant: constant("frozen", true),
  closureList: closureOver(
    () => [],
    () => "list",
  ),
  shuffledList: closureOver(
    (roll) => [roll(3), roll(3)],
    () => "list",
  ),
  symbolList: closureOver(
    () => [],
    ({ KEY }) => KEY,
  ),
  shared: {
    setUp: (room, field, { shared }) => void (room[field] = shared),
    act: (room, field) => ++room[field].visits,
  },
  aliases: {
    setUp(room, field, _, roll) {
      const all = [0, 1, 2].map(() => ({ score: 0 }));
      room[field] = { turn: all[roll(3)], all, first: () => all[0].score };
    },
    act(room, field, _, roll) {
      const { all, first } = room[field];
      (room[field].turn = all[roll(3)]).score++;
      return [all, first()];
    },
  },
  frozenViews: {
    setUp: (room, field) => void (room[field] = Object.freeze({ pos: { x: 0 } })),
    act(room, field, _, roll) {
      if (roll(2)) room[field] = Object.freeze({ pos: { x: room[field].pos.x + 1 } });
      else room[field].pos.x--;
      return [room[field], Object.isFrozen(room[field])];
    },
  },
  foes: {
    setUp: (room, field, { Rat, Bat }, roll) => void (room[field] = [new (roll(2) ? Rat : Bat)()]),
    act(room, field, { Rat, Bat }, roll) {
      if (roll(3) === 0) room[field].push(new (roll(2) ? Rat : Bat)());
      if (roll(4) === 0) room[field].shift();
      return room[field].map((foe: any) => [foe instanceof Rat, foe.act()]);
    },
  },
  purse: {
    setUp: (room, field, { Purse }, roll) => void (room[field] = new Purse(5 + roll(9))),
    act(room, field, { Purse }, roll) {
      if (roll(12) === 0) room[field] = new Purse(roll(9));
      return room[field].add();
    },
  },
  counter: {
    setUp: (room, field) => void (room[field] = null),
    act(room, field, { Counter }, roll) {
      if (roll(8) === 0) room[field] = new Counter();
      return room[field]?.next();
    },
  },
  laterClosure: {
    setUp: (room, field) => void (room[field] = {}),
    act(room, field, _, roll) {
      const n = roll(20);
      if (n < 2) room[field].read = () => n;
      else if (n < 10) delete room[field].read;
      return room[field].read?.();
    },
  },
  timers: {
    setUp(room, field) {
      const rung = { times: 0 };
      room[field] = { rung, bell: room.clock.setInterval(() => rung.times++, 150) };
    },
    act(room, field, _, roll) {
      const { rung } = room[field];
      if (roll(10) === 0) room[field].once = room.clock.setTimeout(() => (rung.times += 10), 60);
      return rung.times;
    },
  },
  things: {
    setUp: (room, field) => void (room[field] = new Map([["boss", new Thing({ hp: 50 })]])),
    act(room, field, _, roll) {
      const key = `${field} ${roll(3)}`;
      if (roll(2))
        room.state.things.set(key, room[field].set(key, new Thing({ hp: roll(9) })).get(key));
      room[field].get("boss").hp--;
      return [...room[field]].map(([name, thing]) => [
        name,
        thing.hp,
        room.state.things.get(name) === thing,
      ]);
    },
  },
};
