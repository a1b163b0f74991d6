import { DoOverError } from "./errors.js";

/** The error for bytes that do not follow the format. The tape's reader adds the offset. */
export function malformed(what: string): DoOverError {
  return new DoOverError("damaged", what);
}

export function concatBytes(pieces: readonly Uint8Array[]): Uint8Array {
  const joined = new Uint8Array(pieces.reduce((sum, piece) => sum + piece.length, 0));
  let offset = 0;
  for (const piece of pieces) {
    joined.set(piece, offset);
    offset += piece.length;
  }
  return joined;
}

export function viewOf(bytes: ArrayBufferView): DataView {
  return new DataView(bytes.buffer, bytes.byteOffset, bytes.byteLength);
}

export function bytesOf(view: ArrayBufferView): Uint8Array {
  return new Uint8Array(view.buffer, view.byteOffset, view.byteLength);
}

export const zigzag = (n: number): number => (n < 0 ? -2 * n - 1 : 2 * n);
export const unzigzag = (n: number): number => (n % 2 === 0 ? n / 2 : -(n + 1) / 2);

/** A growing buffer. Numbers are little-endian; `uint` is LEB128, up to 2^53. */
export class ByteWriter {
  length = 0;
  private buffer = new Uint8Array(256);
  private view = viewOf(this.buffer);

  private reserve(bytes: number): void {
    if (this.length + bytes <= this.buffer.length) return;
    const grown = new Uint8Array(Math.max(this.buffer.length * 2, this.length + bytes));
    grown.set(this.bytes());
    this.buffer = grown;
    this.view = viewOf(grown);
  }

  byte(value: number): void {
    this.reserve(1);
    this.buffer[this.length++] = value;
  }

  uint(value: number): void {
    this.reserve(8);
    const buffer = this.buffer;
    for (; value > 0x7fffffff; value = Math.floor(value / 128)) {
      buffer[this.length++] = (value % 128) | 128;
    }
    let small = value | 0;
    for (; small > 127; small >>>= 7) buffer[this.length++] = small | 128;
    buffer[this.length++] = small;
  }

  int(value: number): void {
    this.uint(zigzag(value));
  }

  uint32(value: number): void {
    this.reserve(4);
    this.view.setUint32(this.length, value, true);
    this.length += 4;
  }

  float32(value: number): void {
    this.reserve(4);
    this.view.setFloat32(this.length, value, true);
    this.length += 4;
  }

  float64(value: number): void {
    this.reserve(8);
    this.view.setFloat64(this.length, value, true);
    this.length += 8;
  }

  raw(bytes: Uint8Array): void {
    this.reserve(bytes.length);
    this.buffer.set(bytes, this.length);
    this.length += bytes.length;
  }

  /** Bytes with their length before them. */
  sized(bytes: Uint8Array): void {
    this.uint(bytes.length);
    this.raw(bytes);
  }

  /** What has been written, not copied. */
  bytes(): Uint8Array {
    return this.buffer.subarray(0, this.length);
  }
}

/** Reads what a ByteWriter wrote, and throws rather than read past the end. */
export class ByteReader {
  offset = 0;
  private readonly view: DataView;

  constructor(private readonly buffer: Uint8Array) {
    this.view = viewOf(buffer);
  }

  get remaining(): number {
    return this.buffer.length - this.offset;
  }

  private take(bytes: number): number {
    if (bytes > this.remaining) throw malformed("a value runs past the end of its record");
    this.offset += bytes;
    return this.offset - bytes;
  }

  byte(): number {
    return this.buffer[this.take(1)];
  }

  uint(): number {
    let value = this.byte();
    if (value < 128) return value;
    value -= 128;
    for (let scale = 128; scale <= 2 ** 49; scale *= 128) {
      const byte = this.byte();
      value += (byte & 127) * scale;
      if (byte < 128 && value <= Number.MAX_SAFE_INTEGER) return value;
    }
    throw malformed("a number is too long");
  }

  /** A count or a size, checked before anything is made that large. */
  count(most: number, what: string): number {
    const count = this.uint();
    if (count > most) throw malformed(`${what} is ${count}, and can be at most ${most}`);
    return count;
  }

  int(): number {
    return unzigzag(this.uint());
  }

  uint32(): number {
    return this.view.getUint32(this.take(4), true);
  }

  float32(): number {
    return this.view.getFloat32(this.take(4), true);
  }

  float64(): number {
    return this.view.getFloat64(this.take(8), true);
  }

  raw(length: number): Uint8Array {
    const start = this.take(length);
    return this.buffer.subarray(start, start + length);
  }

  sized(): Uint8Array {
    return this.raw(this.uint());
  }
}
