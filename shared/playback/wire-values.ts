import type { Value } from "../world/node.js";

/** What a client decodes, given what the server's field holds. */
export type Carry = (value: NonNullable<Value>) => Value;

const WORD = 2 ** 32;

/** Schema's encoders use arithmetic, which makes a number of whatever they are given. */
const numeric =
  (carry: (value: number) => number): Carry =>
  (value) =>
    carry(typeof value === "number" ? value : typeof value === "symbol" ? NaN : Number(value));

const big =
  (fit: (bits: number, value: bigint) => bigint): Carry =>
  (value) =>
    typeof value === "bigint" ? fit(64, value) : 0n;

/** A `number` goes as a 32-bit float whenever that is within a ten-thousandth of it. */
function anyNumber(value: number): number {
  if (value === (value | 0) || Number.isNaN(value)) return value | 0;
  if (!Number.isFinite(value)) return Math.sign(value) * Number.MAX_SAFE_INTEGER;
  const short = Math.fround(value);
  return Math.abs(short - value) < 1e-4 ? short : value;
}

const CARRIES = new Map<string, Carry>([
  ["boolean", Boolean],
  ["string", (value) => (typeof value === "string" ? value : "")],
  ["number", numeric(anyNumber)],
  ["float32", numeric(Math.fround)],
  ["float64", numeric((value) => value)],
  ["int8", numeric((value) => (value << 24) >> 24)],
  ["uint8", numeric((value) => value & 0xff)],
  ["int16", numeric((value) => (value << 16) >> 16)],
  ["uint16", numeric((value) => value & 0xffff)],
  ["int32", numeric((value) => value | 0)],
  ["uint32", numeric((value) => value >>> 0)],
  ["int64", numeric((value) => (Math.floor(value / WORD) | 0) * WORD + (value >>> 0))],
  ["uint64", numeric((value) => ((value / WORD) >>> 0) * WORD + (value >>> 0))],
  ["bigint64", big(BigInt.asIntN)],
  ["biguint64", big(BigInt.asUintN)],
]);

/**
 * How a declared type carries a value. There is none for a type that holds objects, for a game's own, or
 * for a quantized one, whose value Schema rounds as it is assigned.
 */
export const carryOf = (type: string | undefined): Carry | undefined => CARRIES.get(type ?? "");
