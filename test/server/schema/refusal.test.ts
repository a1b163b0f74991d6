import { expect, test } from "vitest";
import { checkSerializer } from "../../../server/colyseus/sync/serializer.js";

const roomWith = (state: object) => ({
  state,
  _serializer: { id: "schema" },
  setSerializer() {},
  broadcastPatch() {},
});

test.each([
  ["Schema 2, which keeps its tree in a plain field", { $changes: {}, _definition: {} }],
  ["a Schema that keeps its tree somewhere new", { [Symbol("tree")]: {} }],
])("a state of %s is refused, naming the supported versions", (_name, state) => {
  expect(() => checkSerializer(roomWith(state))).toThrow(
    /older or unknown @colyseus\/schema\. DoOver supports .*schema 3, .*schema 4, .*schema 5\.0/,
  );
});
