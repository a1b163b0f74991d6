import { ByteWriter, viewOf } from "../bytes.js";
import { DoOverError, messageOf } from "../errors.js";
import { limits } from "../limits.js";
import { platform, type ByteSource } from "../platform.js";

/** The versions that can be read. A tape is written in the earliest that can hold it. */
export const FORMAT_VERSIONS = [1, 2];
export const FORMAT_VERSION = Math.max(...FORMAT_VERSIONS);

/** The first byte is not text, and the line end shows up a transfer that rewrote it. */
const MAGIC = Uint8Array.of(0x89, 0x44, 0x4f, 0x4f, 0x56, 0x45, 0x52, 0x0a);

/** The magic and the version. The version also seeds the first record's checksum. */
export const PREAMBLE_BYTES = 12;
/** Type, length, and a check on those two. */
export const HEADER_BYTES = 7;
export const CHECKSUM_BYTES = 4;

export const RECORD = {
  header: 1,
  keyframe: 2,
  segment: 3,
  notes: 4,
  fact: 5,
  index: 6,
  /** The offset of the index, as a double. */
  end: 7,
} as const;

export const END_BYTES = HEADER_BYTES + 8 + CHECKSUM_BYTES;

export interface TapeRecord {
  readonly type: number;
  readonly offset: number;
  /** With its header and checksum. */
  readonly size: number;
  readonly payload: Uint8Array;
}

export function damagedAt(offset: number, what: string): DoOverError {
  return new DoOverError("damaged", `The tape is damaged at byte ${offset}: ${what}.`, { offset });
}

/** Gives an error from a decoder the offset of the record that was being read. */
export function locateError(error: unknown, offset: number): DoOverError {
  const known = error instanceof DoOverError;
  if (known && (error.code !== "damaged" || error.offset !== undefined)) return error;
  return damagedAt(offset, messageOf(error));
}

function cutAt(size: number, offset: number): DoOverError {
  const message = `The tape is cut at byte ${size}, in the record that starts at byte ${offset}.`;
  return new DoOverError("damaged", message, { offset });
}

export function preamble(version = 1): Uint8Array {
  const out = new ByteWriter();
  out.raw(MAGIC);
  out.uint32(version);
  return out.bytes();
}

/** Checks the first bytes of a file, which may be fewer than a whole preamble. */
export function checkPreamble(bytes: Uint8Array): void {
  if (bytes.length === 0 || bytes.subarray(0, MAGIC.length).some((byte, i) => byte !== MAGIC[i])) {
    const reason = bytes.length === 0 ? "it is empty" : "it does not start as one at byte 0";
    throw new DoOverError("not_a_tape", `This is not a DoOver tape: ${reason}.`, { offset: 0 });
  }
  if (bytes.length < PREAMBLE_BYTES) throw cutAt(bytes.length, 0);
  const version = viewOf(bytes).getUint32(MAGIC.length, true);
  if (version === 0) throw damagedAt(MAGIC.length, "its format version is 0");
  if (version > FORMAT_VERSION) {
    throw new DoOverError(
      "newer_format",
      `This tape has format version ${version}, and this DoOver reads up to ${FORMAT_VERSION}. Upgrade doover to open it.`,
      { offset: MAGIC.length },
    );
  }
}

export const headerCheck = (header: Uint8Array): number =>
  platform.crc32(header.subarray(0, 5), 0) & 0xffff;

/** Frames a payload. `seed` is the four bytes before the record: the last record's checksum. */
export function frameRecord(type: number, payload: Uint8Array[], seed: number): Uint8Array {
  const length = payload.reduce((sum, piece) => sum + piece.length, 0);
  const bytes = new Uint8Array(HEADER_BYTES + length + CHECKSUM_BYTES);
  const view = viewOf(bytes);
  bytes[0] = type;
  view.setUint32(1, length, true);
  view.setUint16(5, headerCheck(bytes), true);
  let at = HEADER_BYTES;
  for (const piece of payload) {
    bytes.set(piece, at);
    at += piece.length;
  }
  view.setUint32(at, platform.crc32(bytes.subarray(0, at), seed), true);
  return bytes;
}

/** The whole size of the record that `header` starts, which lies at `offset` in its file. */
export function recordSize(header: Uint8Array, offset: number): number {
  const view = viewOf(header);
  const length = view.getUint32(1, true);
  if (length > limits.recordBytes) {
    throw damagedAt(
      offset,
      `a record claims ${length} bytes, over the limit of ${limits.recordBytes}`,
    );
  }
  if (view.getUint16(5, true) !== headerCheck(header))
    throw damagedAt(offset, "no record starts here");
  return HEADER_BYTES + length + CHECKSUM_BYTES;
}

/** Checks and opens one record. `bytes` starts with the four bytes before `offset`. */
export function openRecord(bytes: Uint8Array, offset: number): TapeRecord {
  const framed = bytes.subarray(CHECKSUM_BYTES);
  const size = framed.length >= HEADER_BYTES ? recordSize(framed, offset) : Infinity;
  if (size > framed.length) throw damagedAt(offset, "a record is longer than its place");
  const end = size - CHECKSUM_BYTES;
  const checksum = platform.crc32(framed.subarray(0, end), viewOf(bytes).getUint32(0, true));
  if (checksum !== viewOf(framed).getUint32(end, true)) {
    throw damagedAt(offset, "a record does not match its checksum");
  }
  return { type: framed[0], offset, size, payload: framed.subarray(HEADER_BYTES, end) };
}

/** Reads the record at `offset`. */
export async function readRecord(source: ByteSource, offset: number): Promise<TapeRecord> {
  if (offset + HEADER_BYTES > source.size) throw cutAt(source.size, offset);
  const size = recordSize(await source.read(offset, HEADER_BYTES), offset);
  if (offset + size > source.size) throw cutAt(source.size, offset);
  return openRecord(await source.read(offset - CHECKSUM_BYTES, size + CHECKSUM_BYTES), offset);
}

/** Reads ahead, so that a run of small reads costs one read of the source. */
export function readingAhead(source: ByteSource, windowBytes: number): ByteSource {
  let start = 0;
  let held: Uint8Array = new Uint8Array(0);
  return {
    size: source.size,
    async read(offset, length) {
      if (offset < start || offset + length > start + held.length) {
        const from = Math.max(0, offset - CHECKSUM_BYTES);
        const wanted = Math.max(offset + length - from, windowBytes);
        held = await source.read(from, Math.min(wanted, source.size - from));
        start = from;
      }
      return held.subarray(offset - start, offset - start + length);
    },
  };
}

/** Every record from `offset` on. It throws at the first that is cut or damaged. */
export async function* scanRecords(
  source: ByteSource,
  offset = PREAMBLE_BYTES,
): AsyncGenerator<TapeRecord> {
  const ahead = readingAhead(source, 1024 * 1024);
  while (offset < source.size) {
    const record = await readRecord(ahead, offset);
    yield record;
    offset += record.size;
  }
}
