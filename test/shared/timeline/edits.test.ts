import { expect, test } from "vitest";
import { finish } from "../../../shared/steps.js";
import { readStreamsNow } from "../../../shared/timeline/blocks.js";
import { SegmentBuilder } from "../../../shared/timeline/builder.js";
import { QUICK, THOROUGH, applyDelta, encodeDelta } from "../../../shared/timeline/byte-delta.js";
import { Segment } from "../../../shared/timeline/segment.js";
import { applyTextDelta, textDelta } from "../../../shared/timeline/text-delta.js";
import { nodeAt } from "../../../shared/timeline/track.js";
import { seeded } from "../../support/random.js";

const bytes = (...values: number[]) => Uint8Array.from(values);
const damaged = expect.objectContaining({ code: "damaged" });

test("any bytes are made exactly from any others", () => {
  const random = seeded(1);
  const some = () => {
    const kinds = random.pick([1, 2, 256]);
    return Uint8Array.from({ length: random.pick([0, 1, 5, 9, 400]) }, () => random.below(kinds));
  };
  for (let i = 0; i < 300; i++) {
    const old = some();
    const next = new Uint8Array(Buffer.concat([some(), old.subarray(random.below(9)), some()]));
    const effort = random.pick([QUICK, THOROUGH]);
    expect(applyDelta(old, finish(encodeDelta(old, next, effort)), next.length)).toEqual(next);
  }
});

test.each([QUICK, THOROUGH])(
  "a megabyte that has moved along costs what was put in (%#)",
  (effort) => {
    const random = seeded(2);
    const old = new Uint8Array(1_000_000).map(() => random.below(256));
    const next = Buffer.concat([old.subarray(0, 300_000), bytes(1, 2, 3), old.subarray(300_000)]);
    const delta = finish(encodeDelta(old, next, effort));
    expect(Buffer.concat(delta).length).toBeLessThan(100);
    expect(next.equals(applyDelta(old, delta, next.length))).toBe(true);
  },
);

test("a copy runs from the old bytes on into its own", () => {
  const delta = [bytes(0, 5, 16, 1), bytes(2), bytes(9)] as const;
  expect(applyDelta(bytes(1, 2, 3), [...delta], 6)).toEqual(bytes(2, 3, 2, 3, 2, 9));
});

test.each([
  ["reaches before the old bytes", bytes(0, 4, 16), bytes(4)],
  ["has no distance", bytes(0, 4, 16), bytes(0)],
  ["has no length", bytes(0, 0, 1), bytes()],
  ["is too long", bytes(0, 5, 1), bytes()],
  ["has an unknown rank", bytes(0, 4, 17), bytes()],
  ["is missing", bytes(), bytes()],
])("P6: an edit is damage if a copy %s", (_what, commands, distances) => {
  expect(() => applyDelta(bytes(1, 2, 3), [commands, distances, bytes()], 4)).toThrow(damaged);
});

test("S20: edits that ask for gigabytes are refused before any is applied", () => {
  const length = [0x80, 0x80, 0x80, 0x40];
  const edits = Array.from({ length: 100 }, () => [8, 0, ...length, ...length]).flat();
  const head = bytes(0, 0, 0, ...edits, 0, 0, ...Array(300).fill(0));
  expect(() => new Segment([head, bytes()])).toThrow(/more than 32000000 values/);
});

test("edits give each tick in any order, and keep no copy once they are all behind", () => {
  const type = { kind: "typed", name: "Uint8Array", element: "Uint8Array" } as const;
  const states = [0, 1, 2, 3, 4].map((n) => new Uint8Array(50 + n).fill(n, 0, 9));
  const builder = new SegmentBuilder();
  for (builder.tick = 1; builder.tick <= 4; builder.tick++)
    builder.editBytes(1, states[builder.tick - 1], states[builder.tick]);
  const sealed = finish(builder.seal({ deltasMs: [1, 1, 1, 1], checksums: [] })).bytes;
  const segment = new Segment(readStreamsNow(sealed, 2));
  const track = segment.tracks.get(1)!;
  const at = (tick: number, values = states[0]) =>
    nodeAt({ type, keys: [], values }, track, tick, segment.read);
  for (const tick of [2, 3, 1, 3, 3, 0, 4]) expect(at(tick)!.values).toEqual(states[tick]);
  expect(track.filter((item: any) => item.result)).toEqual([]);
  expect(() => at(1, states[1])).toThrow(damaged);
});

test("any text is made exactly from one like it, also where that splits a surrogate pair", () => {
  const random = seeded(3);
  const some = (most: number) =>
    Array.from({ length: random.below(most) }, () => random.pick(["a", "b", "🎲", "🎳"])).join("");
  let edits = 0;
  for (let i = 0; i < 500; i++) {
    const old = some(200);
    const cut = () => random.below(old.length + 1);
    const text = random.pick([
      old.slice(0, cut()) + some(9) + old.slice(cut()),
      old.slice(random.below(9)) + some(9),
      some(9) + old.slice(0, -random.below(9)),
    ]);
    const delta = textDelta(old, text);
    if (!delta) continue;
    expect(applyTextDelta(old, delta)).toBe(text);
    edits++;
  }
  expect(edits).toBeGreaterThan(200);
});

test("P6: an edit cannot keep more of a text than there was", () => {
  const twice = { headFrom: 0, headLength: 3, added: "", tailFrom: 0, tailLength: 3 };
  expect(() => applyTextDelta("abc", twice)).toThrow(damaged);
  expect(() => applyTextDelta(7, { ...twice, tailLength: 0 })).toThrow(damaged);
});
