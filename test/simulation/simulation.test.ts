import { expect, test } from "vitest";
import { people } from "./people/people.js";
import { findFault, stepsOf } from "./run.js";

const STEPS = 200;

test.each([1, 2, 3, 4, 5, 6, 7, 8])(
  "the world, the clients and the tape equal the model after every step (seed %i)",
  async (seed) => expect(await findFault(seed, stepsOf(seed).slice(0, STEPS))).toBeUndefined(),
);

test.each([9, 10])("control: the same with no rewind (seed %i)", async (seed) =>
  expect(await findFault(seed, stepsOf(seed, true).slice(0, STEPS))).toBeUndefined(),
);

test.each([1, 2, 3, 4, 5, 6, 7, 8, 256])(
  "nobody loses their seat, their vote or their quota (seed %i)",
  async (seed) =>
    expect(
      await findFault(seed, stepsOf(seed, false, people).slice(0, STEPS), people),
    ).toBeUndefined(),
);

test.each([
  ["a held seat runs out before play goes on", 773, 180],
  ["a return resumes the match while its hooks are still running", 1342, 440],
])("nobody loses their seat where %s", async (_, seed, steps) =>
  expect(
    await findFault(seed, stepsOf(seed, false, people).slice(0, steps), people),
  ).toBeUndefined(),
);
