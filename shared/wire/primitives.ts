/** Schema's primitive types on the wire, for where the game's `@colyseus/schema` is not at hand. */
import type { Primitives, ValueEncoder } from "./patch-writer.js";

const scratch = new DataView(new ArrayBuffer(8));
const utf8 = new TextEncoder();
/** A `number` that is this close to a float32 is sent as one. */
const FLOAT32_SLACK = 1e-4;

const fixed =
  (size: number, put: (value: unknown) => void): ValueEncoder =>
  (bytes, value, at) => {
    put(value);
    for (let i = 0; i < size; i++) bytes[at.offset++] = scratch.getUint8(i);
  };

const putInteger = (value: unknown): void => {
  scratch.setUint32(0, Number(value), true);
  scratch.setInt32(4, Math.floor(Number(value) / 2 ** 32), true);
};
const [int8, int16, int32, int64] = [1, 2, 4, 8].map((size) => fixed(size, putInteger));
const float32 = fixed(4, (value) => scratch.setFloat32(0, Number(value), true));
const float64 = fixed(8, (value) => scratch.setFloat64(0, Number(value), true));
const bigint64 = fixed(8, (value) =>
  typeof value === "bigint" ? scratch.setBigInt64(0, value, true) : putInteger(value),
);

/** The prefix and the encoding of a `number` that does not fit in one byte. */
function formOf(value: number): [prefix: number, encode: ValueEncoder] {
  if (value !== (value | 0))
    return Math.abs(Math.fround(value) - value) < FLOAT32_SLACK ? [0xca, float32] : [0xcb, float64];
  if (value >= 0)
    return value < 0x100 ? [0xcc, int8] : value < 0x10000 ? [0xcd, int16] : [0xce, int32];
  return value >= -0x80 ? [0xd0, int8] : value >= -0x8000 ? [0xd1, int16] : [0xd2, int32];
}

const number: ValueEncoder = (bytes, given, at) => {
  let value = Number(given) || 0;
  if (!Number.isFinite(value)) value = Math.sign(value) * Number.MAX_SAFE_INTEGER;
  if (value === (value | 0) && value >= -0x20 && value < 0x80) {
    bytes[at.offset++] = value;
    return;
  }
  const [prefix, encode] = formOf(value);
  bytes[at.offset++] = prefix;
  encode(bytes, value, at);
};

const string: ValueEncoder = (bytes, value, at) => {
  const text = utf8.encode(value as string);
  const { length } = text;
  bytes[at.offset++] =
    length < 0x20 ? 0xa0 | length : length < 0x100 ? 0xd9 : length < 0x10000 ? 0xda : 0xdb;
  if (length >= 0x20) (length < 0x100 ? int8 : length < 0x10000 ? int16 : int32)(bytes, length, at);
  bytes.set(text, at.offset);
  at.offset += length;
};

export const PRIMITIVES: Primitives = {
  ...{ int8, int16, int32, int64, bigint64, float32, float64, number, string },
  ...{ uint8: int8, uint16: int16, uint32: int32, uint64: int64, biguint64: bigint64 },
  boolean: (bytes, value, at) => void (bytes[at.offset++] = value ? 1 : 0),
};

export interface Quantized {
  min: number;
  max: number;
  bits: number;
  wrap: boolean;
}

export function quantizedEncoder({ min, max, bits, wrap }: Quantized): ValueEncoder {
  const encode = bits === 8 ? int8 : bits === 16 ? int16 : int32;
  // A range that is the same on both sides of zero gives up a step, so that zero is one.
  const steps = 2 ** bits - (wrap ? 0 : min === -max ? 2 : 1);
  const range = max - min;
  return (bytes, given, at) => {
    const value = Number(given);
    const along = wrap ? (value - min) % range : Math.min(max, Math.max(min, value)) - min;
    const step = Math.floor(((along < 0 ? along + range : along) / range) * steps + 0.5);
    encode(bytes, wrap ? step % steps : step, at);
  };
}
