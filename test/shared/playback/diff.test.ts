import { describe, expect, test } from "vitest";
import { readSeries } from "../../../shared/playback/series.js";
import { seeded } from "../../support/random.js";
import { record } from "../../support/recording.js";

class Ship {
  constructor(
    public name: string,
    public fuel = 10,
  ) {}
}

const fleet = () => [..."abcd"].map((name) => new Ship(name));
const plainFleet = () => fleet().map((ship) => ({ ...ship }));
const numbered = () => fleet().map((ship, i) => ({ id: i + 1, fuel: ship.fuel }));

/** The changes of one tick, in a world that has been standing for a while. */
async function changesOf<World extends object>(world: World, change: (world: World) => unknown) {
  const match = await record(world);
  match.play(5);
  match.play(1, () => change(world));
  return (await (await match.tape()).inspect(6)).changes;
}

function apply(root: any, changes: any[]) {
  for (const { op, path, from, to } of changes) {
    const owner = path.slice(0, -1).reduce((value: any, key: any) => value[key], root);
    const key = path.at(-1);
    if (op !== "add") expect(owner[key]).toEqual(from);
    if (Array.isArray(owner) && op !== "change") {
      if (op === "add") owner.splice(key, 0, to);
      else owner.splice(key, 1);
    } else if (op === "remove") delete owner[key];
    else owner[key] = to;
  }
  return root;
}

describe("a diff follows the items of a list", () => {
  test.each([fleet, plainFleet, numbered])(
    "one that is spliced out is all that is removed: %o",
    async (make) => {
      const ships: object[] = make();
      const [, gone] = ships;
      const changes = await changesOf({ ships }, () => ships.splice(1, 1));
      expect(changes).toEqual([{ op: "remove", path: ["ships", 1], from: { ...gone } }]);
    },
  );

  test("a change to a later item has its new index, and a replaced instance is removed and added", async () => {
    const changes = await changesOf({ ships: fleet() }, ({ ships }) => {
      ships.shift();
      ships[0] = new Ship("z");
      ships[2].fuel--;
    });
    expect(changes.map(({ op, path }) => `${op} ${path.join(".")}`)).toEqual([
      "remove ships.1",
      "remove ships.0",
      "add ships.0",
      "change ships.2.fuel",
    ]);
  });

  test("so are text and numbers, also with repeats and when the length stays", async () => {
    expect(await changesOf({ deck: ["A", "K", "K", "7"] }, ({ deck }) => deck.shift())).toEqual([
      { op: "remove", path: ["deck", 0], from: "A" },
    ]);
    expect(
      await changesOf({ log: [1, 2, 3, 4, 5] }, ({ log }) => (log.shift(), log.push(6))),
    ).toEqual([
      { op: "remove", path: ["log", 0], from: 1 },
      { op: "add", path: ["log", 4], to: 6 },
    ]);
  });

  test("and copies, by their id or by what they hold", async () => {
    const moved = await changesOf({ ships: numbered() }, (world) => {
      world.ships = world.ships.slice(1).map((ship) => ({ ...ship, fuel: ship.id === 3 ? 9 : 10 }));
    });
    expect(moved).toEqual([
      { op: "remove", path: ["ships", 0], from: { id: 1, fuel: 10 } },
      { op: "change", path: ["ships", 1, "fuel"], from: 10, to: 9 },
    ]);
    const cloned = await changesOf({ ships: plainFleet() }, (world) => {
      world.ships = structuredClone(world.ships.slice(1));
    });
    expect(cloned).toEqual([{ op: "remove", path: ["ships", 0], from: { name: "a", fuel: 10 } }]);
  });

  test("but a move on a board changes two cells", async () => {
    const changes = await changesOf({ board: [0, 1, 0, 0, 2, 0] }, ({ board }) =>
      board.splice(1, 2, 0, 1),
    );
    expect(changes).toEqual([
      { op: "change", path: ["board", 1], from: 1, to: 0 },
      { op: "change", path: ["board", 2], from: 0, to: 1 },
    ]);
  });

  test.each([1, 2, 3, 4])(
    "applied in order, any diff gives the later state (seed %d)",
    async (seed) => {
      const random = seeded(seed);
      const item = (): any =>
        random.pick([
          () => random.below(4),
          () => new Ship("s", random.below(9)),
          () => ({ id: random.below(30), hold: [random.below(3)] }),
          () => ({ n: random.below(3) }),
          () => [random.below(3), random.below(3)],
        ])();
      const world = {
        lists: [0, 1, 2].map((kind) =>
          Array.from({ length: 8 }, () => (kind ? item() : random.below(3))),
        ),
      };
      const match = await record(world);
      match.play(60, () => {
        const which = random.below(3);
        const list = world.lists[which];
        const at = random.below(list.length + 1);
        random.pick([
          () => list.splice(at, random.below(3)),
          () => list.splice(at, random.below(2), which ? item() : 1, which ? item() : 2),
          () => list.reverse(),
          () => list.push(...list.splice(at, 1)),
          () => (world.lists[which] = structuredClone(list)),
          () => list.forEach((one) => one instanceof Ship && one.fuel++),
        ])();
      });
      const tape = await match.tape();
      for (let i = 0; i < 80; i++) {
        const [from, to] = [random.below(61), random.below(61)];
        const changes = await tape.diff(from, to);
        expect(apply(await tape.stateAt(from), changes)).toEqual(await tape.stateAt(to));
      }
    },
  );

  test("a long list that is shuffled is still compared, and one that loses half is followed", async () => {
    const cards = Array.from({ length: 6000 }, (_, i) => i);
    const reversed = await changesOf({ cards: [...cards] }, (world) => world.cards.reverse());
    expect(apply({ cards: [...cards] }, reversed).cards).toEqual(cards.toReversed());
    const halved = await changesOf(
      { cards },
      (world) => (world.cards = cards.filter((n) => n % 2)),
    );
    expect(halved.map(({ op }) => op)).toEqual(Array(3000).fill("remove"));
  });
});

describe("a series follows the item that was chosen", () => {
  async function series(
    world: any,
    step: (tick: number) => unknown,
    chosenAt: number,
    path: any[],
  ) {
    const match = await record(world);
    match.play(6, step);
    const values: unknown[] = [];
    await readSeries((await match.tape()).file, path, { chosenAt }, (_, value) =>
      values.push(value),
    );
    return values;
  }

  test.each([fleet, plainFleet, numbered])(
    "to another index, and ends when it is removed: %o",
    async (make) => {
      const ships: { fuel: number }[] = make();
      const step = (tick: number) => {
        if (tick === 1) ships.forEach((ship, i) => (ship.fuel = i * 100));
        if (tick === 2) ships.shift();
        if (tick === 3) ships[1].fuel++;
        if (tick === 5) ships.splice(1, 1);
      };
      const values = await series({ ships }, step, 3, ["ships", 1, "fuel"]);
      expect(values).toEqual([10, 200, 200, 201, 201, undefined, undefined]);
    },
  );

  test("through the copies that replace it", async () => {
    const world = { ships: plainFleet() };
    const step = (tick: number) => {
      if (tick === 3) world.ships = world.ships.slice(1);
      else
        world.ships = world.ships.map((ship) =>
          ship.name === "c" ? { ...ship, fuel: tick } : ship,
        );
    };
    expect(await series(world, step, 4, ["ships", 1, "fuel"])).toEqual([10, 1, 2, 2, 4, 5, 6]);
  });
});
