import { openTape } from "doover/tape";
import { expect, test } from "vitest";
import { repaired } from "../../../shared/tape/pack-exact.js";
import { record } from "../../support/recording.js";

const VALUES = {
  minusZero: -0,
  nested: { at: [1, -0, { deep: -0 }] },
  floats: new Float32Array([1.5, -0, NaN]),
  part: new Int16Array([1, -2, 3, 4]).subarray(1, 3),
  big: new BigInt64Array([-5n]),
  bytes: new Uint8Array([1, 2]),
  clamped: new Uint8ClampedArray([255]),
  buffer: new Uint8Array([7, 8]).buffer,
  view: new DataView(new Uint8Array([1, 2, 3]).buffer, 1),
  map: new Map<unknown, unknown>([
    [1, "one"],
    ["1", new Set([-0.5, new Map()])],
    [{ k: -0 }, new Float64Array(1)],
  ]),
  holes: Object.assign(new Array(4), { 1: undefined, 2: -0 }),
  halfAnEmoji: "😀".slice(0, 1),
  others: [new Date(5), 2n ** 80n, NaN, -Infinity, undefined, null, "😀"],
  odd: JSON.parse('{ "__proto__": { "zero": -0 }, "length": -0 }'),
};

test("an event's data reads back as exactly as a world does, also from a clip", async () => {
  const match = await record({ n: 0 });
  match.play(1, () =>
    Object.entries(VALUES).forEach(([name, data]) => match.recording.event(name, data)),
  );
  const tape = await match.tape();
  expect(match.errors).toEqual([]);
  for (const source of [tape, await openTape(await tape.copy())]) {
    const read = Object.fromEntries((await source.events()).map(({ name, data }) => [name, data]));
    const { bytes, view, ...rest } = read as any;
    const { bytes: _bytes, view: _view, ...expected } = VALUES;
    expect(rest).toStrictEqual(expected);
    expect([...bytes]).toEqual([1, 2]);
    expect([view.byteLength, view.getUint8(0)]).toEqual([2, 2]);
  }
});

test("data with a cycle is left off with a warning, and the match goes on", async () => {
  const match = await record({ n: 0 });
  const ring = new Map<string, unknown>();
  match.play(1, () => match.recording.event("ring", ring.set("self", ring)));
  expect(match.errors).toMatchObject([{ message: expect.stringContaining("has a cycle") }]);
  expect(await (await match.tape()).events()).toEqual([]);
});

test("a repair can reach only the note's own data", () => {
  for (const path of [
    ["__proto__", "polluted"],
    ["list", "length"],
    ["constructor"],
    ["list", 5],
  ]) {
    expect(() => repaired({ list: [0] }, [["-0", ...path]])).toThrow(
      "repairs what it does not hold",
    );
  }
  expect(repaired([1], [["a later kind", 0]])).toEqual([1]);
});
