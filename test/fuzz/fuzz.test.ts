import { expect, test } from "vitest";
import { fuzz } from "./fuzz.js";

test("P6: a spoiled tape, ghost, index or command gives a result or a DoOverError, within the caps", async () => {
  const { faults, outcomes } = await fuzz(0, 360);
  expect(faults).toEqual([]);
  // Most spoiled files get past the checksums and into the readers.
  expect(outcomes.result).toBeGreaterThan(1000);
  expect(outcomes.damaged).toBeGreaterThan(50);
}, 240_000);
