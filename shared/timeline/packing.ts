import { malformed, type ByteReader, type ByteWriter } from "../bytes.js";

/** Packed numbers lie below this, so that every code fits the 32-bit operators. */
export const LARGEST_PACKED = 2 ** 23;
export const WIDEST_PACKING = 22;

/**
 * Writes numbers as Exp-Golomb codes of order `width`, low bits first. For noise this is smaller than
 * whole bytes that have been deflated, and quicker.
 */
export function writePacked(
  out: ByteWriter,
  numbers: Float64Array,
  count: number,
  width: number,
): void {
  let pending = 0;
  let bits = 0;
  out.byte(width);
  for (let i = 0; i < count; i++) {
    const code = numbers[i] + (1 << width);
    const length = 31 - Math.clz32(code);
    pending |= 1 << (bits + length - width);
    for (bits += length - width + 1; bits >= 8; bits -= 8, pending >>>= 8) out.byte(pending);
    pending |= (code ^ (1 << length)) << bits;
    for (bits += length; bits >= 8; bits -= 8, pending >>>= 8) out.byte(pending);
  }
  if (bits > 0) out.byte(pending);
}

export function readPacked(input: ByteReader, numbers: Float64Array, count: number): void {
  const width = input.count(WIDEST_PACKING, "the width of a packed column");
  let pending = 0;
  let bits = 0;
  for (let i = 0; i < count; i++) {
    for (; pending === 0 && bits < 24; bits += 8) pending |= input.byte() << bits;
    const zeros = 31 - Math.clz32(pending & -pending);
    const length = width + zeros;
    if (pending === 0 || length > 23) throw malformed("a packed number is too long");
    pending >>>= zeros + 1;
    for (bits -= zeros + 1; bits < length; bits += 8) pending |= input.byte() << bits;
    numbers[i] = (pending & ((1 << length) - 1)) + (1 << length) - (1 << width);
    pending >>>= length;
    bits -= length;
  }
}
