import { expect, test } from "vitest";
import { HeldInputs } from "../../../server/colyseus/room/held-inputs.js";

test("a room that many pass through holds the inputs of those present, and of few others", () => {
  const held = new HeldInputs(["move"], () => ["ann"]);
  const visitors = Array.from({ length: 1000 }, (_, i) => `visitor ${i}`);
  for (const identity of ["ann", ...visitors]) held.keep(identity, "move", Uint8Array.of(7));
  const remembered = visitors.filter((identity) => held.framesOf(identity).length > 0);
  expect(remembered).toEqual(visitors.slice(-33));
  expect(held.framesOf("ann").map((frame) => [...new Uint8Array(frame.buffer)])).toEqual([[7]]);
});
