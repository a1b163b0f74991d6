import { expect, test } from "vitest";
import { placeWorld } from "../../../server/rebuild/places.js";
import { Ref, type WorldNode } from "../../../shared/world/node.js";
import { seeded } from "../../support/random.js";

test.each([1, 2, 3, 4])(
  "leaving the farthest nodes unread changes no place of one that is entered (seed %i)",
  (seed) => {
    const random = seeded(seed);
    const world = Array.from({ length: 600 }, (): WorldNode => {
      const values = Array.from({ length: 2 + random.below(6) }, () => new Ref(random.below(600)));
      return random.chance(0.5)
        ? { type: { kind: "array", name: "Array" }, keys: [], values }
        : { type: { kind: "object", name: "Object" }, keys: values.map((_, i) => `k${i}`), values };
    });
    world[0] = {
      type: { kind: "object", name: "Object" },
      keys: ["world", "room"],
      values: [new Ref(1), new Ref(2)],
    };
    const place = (how: object) => {
      const read = new Set<number>();
      const get = (id: number) => (read.add(id), world[id]);
      const placed = [...placeWorld({ get }, { most: 50, ...how }).values()];
      const entered = placed.filter((one) => one.isEntered).map(({ id, place }) => [id, place]);
      return { entered, read: read.size };
    };
    const [all, nearest] = [place({}), place({ countsUnread: () => true })];
    expect(nearest.entered).toEqual(all.entered);
    expect(nearest.read).toBeLessThan(all.read * 0.7);
  },
);
