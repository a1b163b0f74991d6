import { malformed, unzigzag, zigzag, type ByteReader, type ByteWriter } from "../bytes.js";
import { limits } from "../limits.js";
import { LARGEST_PACKED, readPacked, writePacked } from "./packing.js";

/** The changes of one number within a segment: what the codecs read and fill. */
export class Column {
  count = 0;
  /** The value before the first change. */
  origin = 0;
  readonly values = new Float64Array(limits.segmentTicks);
  /** For each value, which of the segment's tick lengths its tick had. */
  readonly paces = new Uint8Array(limits.segmentTicks);
}

export const PACES = 16;

/** Mode 0 is doubles. Any other is `places * 4 + order`, for decimals kept as integers, and flags. */
const DOUBLES = 0;
const NUDGED = 64;
const PACKED = 128;
const POWERS = [1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8];
const LARGEST = 2 ** 47;
const ZERO_RUN = 1;
/** Sums of decimals end up this close to one, as 0.1 + 0.2 does. */
const NEAR = 2 ** -44;
/** Residuals narrower than this, on average, are left to deflate. */
const NARROWEST_PACKING = 4;

const scaled = new Float64Array(limits.segmentTicks);
const tokens = new Float64Array(limits.segmentTicks);
const strides = new Float64Array(PACES);
const pair = new Float64Array(2);
const pairWords = new Int32Array(pair.buffer);
const pairBits = new BigInt64Array(pair.buffer);
const pairBytes = new Uint8Array(pair.buffer);

/** The fewest decimal places that hold every value, or nearly, or -1. */
function decimalPlaces({ values, count }: Column): number {
  let places = 0;
  let largest = 0;
  for (let i = 0; i < count; i++) {
    const value = values[i];
    const slack = Math.abs(value) * NEAR;
    while (!(Math.abs(Math.round(value * POWERS[places]) / POWERS[places] - value) <= slack)) {
      if (++places === POWERS.length) return -1;
    }
    if (value === 0 && 1 / value < 0) return -1;
    largest = Math.max(largest, Math.abs(value));
  }
  return largest * POWERS[places] < LARGEST ? places : -1;
}

function scaledOrigin(origin: number, power: number): number {
  const value = Math.round(origin * power);
  return Math.abs(value) < LARGEST ? value + 0 : 0;
}

function bitsFor(residual: number): number {
  return residual === 0 ? 0 : 35 - Math.clz32(Math.min(Math.abs(residual), 0x7fffffff));
}

/** Whether differences, or differences of those, or of those again, are smallest. */
function bestOrder(count: number, origin: number): number {
  let last = origin;
  let speed = 0;
  let curve = 0;
  let first = 0;
  let second = 1;
  let third = 2;
  for (let i = 0; i < count; i++) {
    const step = scaled[i] - last;
    first += bitsFor(step);
    second += bitsFor(step - speed);
    third += bitsFor(step - speed - curve);
    curve = i > 0 ? step - speed : 0;
    speed = step;
    last = scaled[i];
  }
  return first <= second && first <= third ? 1 : second <= third ? 2 : 3;
}

function writeZeros(out: ByteWriter, zeros: number): void {
  if (zeros < 4) {
    for (let i = 0; i < zeros; i++) out.byte(0);
  } else {
    out.byte(ZERO_RUN);
    out.uint(zeros);
  }
}

function writeTokens(out: ByteWriter, count: number): void {
  let zeros = 0;
  for (let i = 0; i < count; i++) {
    if (tokens[i] === 0) zeros++;
    else {
      writeZeros(out, zeros);
      zeros = 0;
      out.uint(tokens[i] + 1);
    }
  }
  writeZeros(out, zeros);
}

function readTokens(input: ByteReader, count: number): void {
  for (let i = 0; i < count;) {
    const token = input.uint();
    if (token !== ZERO_RUN) tokens[i++] = Math.max(0, token - 1);
    else tokens.fill(0, i, (i = Math.min(count, i + input.uint())));
  }
}

/** Fills `tokens` with how far each value is from its guess. Gives the width to pack them at, or 0. */
function findResiduals(count: number, last: number, order: number): number {
  let speed = 0;
  let curve = 0;
  let bits = 0;
  let largest = 0;
  for (let i = 0; i < count; i++) {
    const step = scaled[i] - last;
    const token = (tokens[i] = zigzag(step - speed - curve));
    bits += 32 - Math.clz32(token);
    if (token > largest) largest = token;
    if (order === 3 && i > 0) curve = step - speed;
    if (order > 1) speed = step;
    last = scaled[i];
  }
  const packs = count >= 8 && largest < LARGEST_PACKED && bits >= count * NARROWEST_PACKING;
  return packs ? Math.round(bits / count) - 1 : 0;
}

/** Lists the values that are not quite decimals, each with how many doubles away from one it is. */
function writeNudges(out: ByteWriter, column: Column, power: number, nudges: number): void {
  out.uint(nudges);
  for (let i = 0, next = 0; i < column.count; i++) {
    if ((pair[0] = column.values[i]) === (pair[1] = scaled[i] / power)) continue;
    out.uint(i - next);
    out.int((pairWords[0] - pairWords[2]) | 0);
    next = i + 1;
  }
}

/** False, with nothing written, for a straight line that rounding has taken off the decimals. */
function writeDecimals(out: ByteWriter, column: Column, places: number): boolean {
  const { count, values } = column;
  const power = POWERS[places];
  let nudges = 0;
  for (let i = 0; i < count; i++) {
    scaled[i] = Math.round(values[i] * power);
    if (scaled[i] / power !== values[i]) nudges++;
  }
  const origin = scaledOrigin(column.origin, power);
  const order = bestOrder(count, origin);
  const width = findResiduals(count, origin, order);
  if (nudges > 4 && nudges * 4 > count && mostlyZeros(count)) return false;
  out.byte(places * 4 + order + (nudges > 0 ? NUDGED : 0) + (width > 0 ? PACKED : 0));
  if (nudges > 0) writeNudges(out, column, power, nudges);
  if (width > 0) writePacked(out, tokens, count, width);
  else writeTokens(out, count);
  return true;
}

function mostlyZeros(count: number): boolean {
  let zeros = 0;
  for (let i = 0; i < count; i++) if (tokens[i] === 0) zeros++;
  return zeros * 4 > count * 3;
}

function readDecimals(input: ByteReader, column: Column, mode: number): void {
  const order = mode & 3;
  const power = POWERS[(mode % NUDGED) >> 2];
  if (order === 0 || power === undefined) throw malformed(`${mode} is not a column's mode`);
  const { count, values } = column;
  const nudges = mode & NUDGED ? input.count(limits.segmentTicks, "a column's nudges") : 0;
  const nudgesAt = input.offset;
  for (let i = 0; i < nudges * 2; i++) input.uint();
  if (mode & PACKED) readPacked(input, tokens, count);
  else readTokens(input, count);
  let last = scaledOrigin(column.origin, power);
  let speed = 0;
  let curve = 0;
  for (let i = 0; i < count; i++) {
    const step = speed + curve + (tokens[i] === 0 ? 0 : unzigzag(tokens[i]));
    if (order === 3 && i > 0) curve = step - speed;
    if (order > 1) speed = step;
    last += step;
    values[i] = last / power;
  }
  input.offset = nudgesAt;
  for (let left = nudges, at = 0; left > 0 && (at += input.uint()) < count; left--, at++) {
    pair[0] = values[at];
    pairBits[0] += BigInt(input.int());
    values[at] = pair[0];
  }
}

/** Writes the bytes in which a value differs from its guess, without the zeros at either end. */
function writeDifference(out: ByteWriter): void {
  let low = 0;
  let high = 7;
  while (pairBytes[low] === 0) low++;
  while (pairBytes[high] === 0) high--;
  out.byte(64 + high * 8 + low);
  for (let i = high; i >= low; i--) out.byte(pairBytes[i]);
}

/**
 * Each value is guessed to move as it did on the last tick of the same length, which is exact for
 * straight lines even when ticks alternate between 16 and 17 ms.
 */
function writeDoubles(out: ByteWriter, { count, values, paces, origin }: Column): void {
  out.byte(DOUBLES);
  let last = origin;
  let stride = 0;
  let seen = 0;
  let zeros = 0;
  for (let i = 0; i < count; i++) {
    const value = values[i];
    const pace = paces[i];
    const guess = last + (seen & (1 << pace) ? strides[pace] : stride);
    if (value === guess && value !== 0) zeros++;
    else {
      pair[0] = value;
      pair[1] = guess === guess ? guess : 0;
      if (((pairWords[0] ^= pairWords[2]) | (pairWords[1] ^= pairWords[3])) === 0) zeros++;
      else {
        writeZeros(out, zeros);
        zeros = 0;
        writeDifference(out);
      }
    }
    strides[pace] = stride = value - last;
    seen |= 1 << pace;
    last = value;
  }
  writeZeros(out, zeros);
}

function readDoubles(input: ByteReader, { count, values, paces, origin }: Column): void {
  let last = origin;
  let stride = 0;
  let seen = 0;
  let zeros = 0;
  for (let i = 0; i < count; i++) {
    const pace = paces[i];
    let value = last + (seen & (1 << pace) ? strides[pace] : stride);
    if (value !== value) value = 0;
    if (zeros > 0) zeros--;
    else {
      const token = input.byte();
      if (token === ZERO_RUN) zeros = input.uint() - 1;
      else if (token !== 0) {
        if (token >> 6 !== 1) throw malformed(`${token} is not a token of a column`);
        pair[0] = value;
        for (let at = (token >> 3) & 7; at >= (token & 7); at--) pairBytes[at] ^= input.byte();
        value = pair[0];
      }
    }
    strides[pace] = stride = value - last;
    seen |= 1 << pace;
    values[i] = last = value;
  }
}

export function writeColumn(out: ByteWriter, column: Column): void {
  const places = decimalPlaces(column);
  if (places < 0 || !writeDecimals(out, column, places)) writeDoubles(out, column);
}

/** Fills in the first `column.count` values, which may be fewer than were written. */
export function readColumn(input: ByteReader, column: Column): void {
  const mode = input.byte();
  if (mode === DOUBLES) readDoubles(input, column);
  else readDecimals(input, column, mode);
}
