import { expect, test } from "vitest";
import { isolate } from "../../client/elements/bar/words.js";

test.each([
  ["Änn <b>", "Änn <b>"],
  ["ann\u202e x", "ann x"],
  ["דנה", "\u2068דנה\u2069"],
  ["\u2069\u202eدانا", "\u2068دانا\u2069"],
])("the name %j cannot reorder the words and times beside it", (name, shown) => {
  expect(isolate(name)).toBe(shown);
});
