import fc from "fast-check";
import { expect, test } from "vitest";
import { toJson } from "../../../server/cli/json.js";

test("any JSON value comes back as it was", () => {
  const property = fc.property(
    fc.jsonValue({ stringUnit: "binary" }),
    fc.boolean(),
    (value, indented) => {
      expect(JSON.parse(toJson(value, indented))).toEqual(value);
    },
  );
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test("what JSON lacks has a plain spelling", () => {
  const value = {
    big: 2n ** 70n,
    numbers: [NaN, -Infinity, -0, undefined],
    absent: undefined,
    names: new Map([["__proto__", 1]]),
    pairs: new Map([[1, "a"]]),
    set: new Set([1]),
    cells: [Float32Array.of(0.5), BigInt64Array.of(1n), Uint8Array.of(7).buffer],
    dates: [new Date(0), new Date(NaN)],
  };
  expect(toJson(value)).toBe(
    '{"big":"1180591620717411303424","numbers":["NaN","-Infinity",-0,null],"names":{"__proto__":1},' +
      '"pairs":[[1,"a"]],"set":[1],"cells":[[0.5],["1"],[7]],"dates":["1970-01-01T00:00:00.000Z","Invalid Date"]}',
  );
});

test("a shared object is repeated, and a cycle is named by its path", () => {
  const port = { x: 1 };
  const world: any = { ships: { s7: { port } }, port };
  Object.assign(world.ships.s7, { world, self: world.ships.s7 });
  expect(JSON.parse(toJson(world))).toEqual({
    ships: { s7: { port, world: "[same as the root]", self: "[same as ships.s7]" } },
    port,
  });
});

test("P6 depth does not overflow the stack, and sharing does not explode", () => {
  let deep = [];
  for (let i = 0; i < 100_000; i++) deep = [deep];
  expect(toJson(deep)).toHaveLength(200_002);
  let doubling = [];
  for (let i = 0; i < 100; i++) doubling = [doubling, doubling];
  expect(toJson(doubling).length).toBeLessThan(5_000_000);
  const crowd = Array.from({ length: 50 }, () => ({ friends: [] }));
  for (const one of crowd) one.friends.push(...crowd);
  expect(toJson(crowd).length).toBeLessThan(500_000);
});
