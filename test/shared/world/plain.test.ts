import { expect, test } from "vitest";
import { HOLE, Ref, type Value, type WorldNode } from "../../../shared/world/node.js";
import { toPlain } from "../../../shared/world/plain.js";

test.each<[string, Value, number]>([
  ["a number", 5, 5],
  ["a hole", HOLE, NaN],
  ["a reference", new Ref(0), NaN],
])("a date whose time on a tape is %s reads as a date", (_, time, expected) => {
  const node: WorldNode = { type: { kind: "date", name: "Date" }, keys: [], values: [time] };
  expect((toPlain(new Map([[0, node]]), new Ref(0)) as Date).getTime()).toBe(expected);
});
