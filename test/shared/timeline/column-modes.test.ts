import { expect, test } from "vitest";
import { ByteReader, ByteWriter } from "../../../shared/bytes.js";
import { Column, readColumn, writeColumn } from "../../../shared/timeline/columns.js";

const NUDGED = 64;
const PACKED = 128;

let seed = 1;
const random = () => (seed = (seed * 48_271) % 2_147_483_647) / 2_147_483_647;
const series = (length: number, value: (i: number) => number) =>
  Array.from({ length }, (_, i) => value(i));

function read(bytes: Uint8Array, count: number, origin = 0) {
  const column = Object.assign(new Column(), { count, origin });
  readColumn(new ByteReader(bytes), column);
  return [...column.values.subarray(0, count)];
}

/** Writes a column, and checks that it reads back exactly, whole and in part. */
function written(values: number[], origin = 0) {
  const column = Object.assign(new Column(), { count: values.length, origin });
  column.values.set(values);
  const out = new ByteWriter();
  writeColumn(out, column);
  for (const count of [values.length, Math.ceil(random() * values.length)]) {
    expect(read(out.bytes(), count, origin)).toEqual(values.slice(0, count));
  }
  return out.bytes();
}

test("W2: sums that just miss a decimal are exact, and cost far less than doubles", () => {
  const values = series(200, () => Math.round(random() * 99) / 10 + 0.1 + 0.2 + 63);
  const bytes = written([...values, 63.99999999999999, 64.00000000000001, -0.30000000000000004]);
  expect(bytes[0] & NUDGED).toBe(NUDGED);
  expect(bytes.length).toBeLessThan(values.length * 3);
});

test("a straight line in steps of a tenth stays a few bytes", () => {
  let x = 100;
  expect(
    written(
      series(250, () => (x += 0.1)),
      100,
    ).length,
  ).toBeLessThan(20);
});

test("W2: noise of every width is exact, with outliers too", () => {
  const modes = new Set();
  for (let bits = 1; bits <= 50; bits++) {
    const values = series(60, () => Math.round((random() - 0.5) * 2 ** bits) + 0);
    modes.add(written(values)[0] & PACKED);
    written(values.with(30, 2 ** 21 - 1).map((value) => value / 1000 + 0.001));
    written(values.with(59, -(2 ** 21)));
  }
  expect(modes).toEqual(new Set([0, PACKED]));
});

test("P6: a packed column that is cut short or malformed is damage", () => {
  const bytes = written(series(60, () => Math.round(random() * 1000)));
  expect(bytes[0] & PACKED).toBe(PACKED);
  expect(() => read(bytes.subarray(0, 20), 60)).toThrow(/past the end/);
  expect(() => read(Uint8Array.of(PACKED + 1, 23, 1, 1, 1), 1)).toThrow(/width/);
  expect(() => read(Uint8Array.of(PACKED + 1, 3, 0, 0, 0, 0), 1)).toThrow(/too long/);
});
