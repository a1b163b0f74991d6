import { expect, test } from "vitest";
import { sameValues } from "../../../shared/playback/node-differ.js";
import { PublicWorld } from "../../../shared/playback/public-world.js";
import { plainState } from "../../../shared/tape/layout.js";
import { Ref, type World } from "../../../shared/world/node.js";
import { seeded } from "../../support/random.js";
import { list, map, roomRoot, schema } from "./cards.js";
import { snapshots } from "./tapes.js";

const Unit = schema("Unit", { n: 0, secret: -1, friend: 0, pet: 2, bag: 0 });
const State = schema("State", { row: 0, byName: 0, fog: -1, star: 0 });

function reachedIn(world: World) {
  const ids = new Set([0]);
  for (const id of ids)
    for (const value of world.get(id)!.values) if (value instanceof Ref) ids.add(value.id);
  return ids;
}

test.each([1, 2, 3, 4, 5, 6])(
  "S17 a public world that follows a match is what a new one would be, and keeps nothing more (seed %d)",
  (seed) => {
    const random = seeded(seed);
    const units: any[] = [];
    const make = () => {
      const fields = {
        n: random.below(9),
        secret: random.below(9),
        friend: undefined,
        pet: undefined,
      };
      return units[units.push(Unit({ ...fields, bag: list<object>([]) })) - 1];
    };
    const some = () => (units.length > 0 && random.chance(0.6) ? random.pick(units) : make());
    const state: any = State({ row: list([]), byName: map({}), fog: list([]), star: undefined });
    const root = roomRoot(state);
    const anyList = () => random.pick([state.row, state.fog, some().bag]);
    const changes = [
      () => anyList().splice(random.below(3), random.below(2), some()),
      () => anyList().splice(random.below(3), 1),
      () => anyList().reverse(),
      () => state.byName.set(`k${random.below(4)}`, some()),
      () => state.byName.delete(`k${random.below(4)}`),
      () => (state.star = random.chance(0.7) ? some() : undefined),
      () => (some()[random.pick(["friend", "pet"])] = random.chance(0.7) ? some() : undefined),
      () => some()[random.pick(["n", "secret"])]++,
      () =>
        root.room.grants.set(
          random.pick([state, state.fog, some(), some().bag]),
          `1:${random.below(2)}:${random.below(4)} 11:1:2`,
        ),
    ];
    const snapshot = snapshots();
    const [following, restarting] = [new PublicWorld("ana"), new PublicWorld("ana")];
    let before: World = new Map();
    let told = new Map();
    for (let tick = 0; tick < 300; tick++) {
      for (let count = random.below(3); count >= 0; count--) random.pick(changes)();
      // As from a cursor, a node that has not changed is the same object.
      const world = new Map(snapshot(root));
      for (const [id, node] of world) {
        const was = before.get(id);
        if (
          was &&
          sameValues(was.keys, node.keys) &&
          sameValues(was.values as any, node.values as any)
        )
          world.set(id, was);
      }
      const moved = new Set(
        [...before.keys(), ...world.keys()].filter((id) => before.get(id) !== world.get(id)),
      );
      before = world;

      const shown = following.update(world, moved);
      const fresh = new PublicWorld("ana").update(world, "all").world;
      expect(plainState(shown.world, "room")).toEqual(plainState(fresh, "room"));
      expect(new Set(shown.world.keys())).toEqual(reachedIn(shown.world));
      expect(shown.world).toEqual(restarting.update(world, "all").world);
      const differing = [...told.keys(), ...shown.world.keys()].filter(
        (id) => told.get(id) !== shown.world.get(id),
      );
      expect(differing.filter((id) => shown.moved !== "all" && !shown.moved.has(id))).toEqual([]);
      told = new Map(shown.world);
    }
  },
);
