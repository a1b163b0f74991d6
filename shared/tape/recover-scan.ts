import { viewOf } from "../bytes.js";
import { DoOverError } from "../errors.js";
import { limits } from "../limits.js";
import { platform, type ByteSource } from "../platform.js";
import {
  CHECKSUM_BYTES,
  END_BYTES,
  FORMAT_VERSION,
  FORMAT_VERSIONS,
  HEADER_BYTES,
  PREAMBLE_BYTES,
  RECORD,
  damagedAt,
  headerCheck,
  readRecord,
  readingAhead,
  type TapeRecord,
} from "./records.js";

const WINDOW_BYTES = 1024 * 1024;

/** A stretch of a file in which no record can be trusted. */
export interface Damage {
  readonly error: DoOverError;
  readonly offset: number;
  readonly size: number;
  /** It held only a checksum, an index or an end record, so nothing of the match. */
  readonly harmless: boolean;
  /** The start of the record that the end of the file cuts short. */
  readonly cut?: TapeRecord;
}

/** The size of the record whose header is at `at`, or 0 if there is none. */
function sizeAt(bytes: Uint8Array, at: number): number {
  if (at + HEADER_BYTES > bytes.length || bytes[at] < RECORD.header || bytes[at] > RECORD.end)
    return 0;
  const header = bytes.subarray(at, at + HEADER_BYTES);
  const length = viewOf(header).getUint32(1, true);
  if (length > limits.recordBytes || viewOf(header).getUint16(5, true) !== headerCheck(header))
    return 0;
  return HEADER_BYTES + length + CHECKSUM_BYTES;
}

const computed = (framed: Uint8Array, seed: number): number =>
  platform.crc32(framed.subarray(0, -CHECKSUM_BYTES), seed);
const stored = (bytes: Uint8Array): number =>
  viewOf(bytes).getUint32(bytes.length - CHECKSUM_BYTES, true);
const matches = (framed: Uint8Array, seed: number): boolean =>
  computed(framed, seed) === stored(framed);

/** Reads every intact record of a file, and finds its way back to them after damage. */
export class Salvager {
  private readonly ahead: ByteSource;
  private offset = PREAMBLE_BYTES;
  private seed = 0;
  private lastType = 0;
  /** The bytes that may yet be spent on false starts, which could otherwise take quadratic time. */
  private patience: number;

  constructor(
    private readonly source: ByteSource,
    private readonly onProgress: (fraction: number) => void = () => undefined,
  ) {
    this.ahead = readingAhead(source, WINDOW_BYTES);
    this.patience = source.size * 4 + WINDOW_BYTES;
  }

  async *records(): AsyncGenerator<TapeRecord | Damage> {
    this.seed = await this.version();
    while (this.offset < this.source.size) {
      const { offset, seed } = this;
      this.onProgress(offset / this.source.size);
      const framed = await this.frameAt(offset);
      if (framed && matches(framed, seed)) {
        yield this.accept(framed, stored(framed));
        continue;
      }
      const next = framed && (await this.frameAt(offset + framed.length));
      if (framed && next && matches(next, computed(framed, seed))) {
        // The next record vouches for this one: only its checksum was hit.
        const at = offset + framed.length - CHECKSUM_BYTES;
        const error = damagedAt(at, "a record's checksum is wrong");
        yield { error, offset: at, size: CHECKSUM_BYTES, harmless: true };
        yield this.accept(framed, computed(framed, seed));
        continue;
      }
      this.patience -= (framed?.length ?? 0) + (next?.length ?? 0);
      if (framed && next && matches(next, stored(framed))) {
        this.offset += framed.length;
        this.seed = stored(framed);
      } else {
        await this.search(offset + (framed && this.patience < 0 ? framed.length : 1));
      }
      yield await this.damage(offset);
    }
  }

  /** The version seeds the first checksum, which therefore still tells it when the preamble is damaged. */
  async version(): Promise<number> {
    const [first, start] = [await this.frameAt(PREAMBLE_BYTES), await this.peek(0, PREAMBLE_BYTES)];
    const proven = FORMAT_VERSIONS.find((version) => first && matches(first, version));
    return (
      proven ??
      FORMAT_VERSIONS.find((version) => version === start[PREAMBLE_BYTES - 4]) ??
      FORMAT_VERSION
    );
  }

  private accept(framed: Uint8Array, checksum: number): TapeRecord {
    const { offset } = this;
    this.offset += framed.length;
    this.seed = checksum;
    this.lastType = framed[0];
    const payload = framed.subarray(HEADER_BYTES, -CHECKSUM_BYTES);
    return { type: framed[0], offset, size: framed.length, payload };
  }

  private peek(offset: number, most: number): Promise<Uint8Array> {
    const length = Math.min(most, this.source.size - offset);
    return length > 0 ? this.ahead.read(offset, length) : Promise.resolve(new Uint8Array(0));
  }

  /** The unchecked bytes of the record at `offset`, if a header is there and the whole record fits. */
  private async frameAt(offset: number): Promise<Uint8Array | undefined> {
    const size = sizeAt(await this.peek(offset, HEADER_BYTES), 0);
    return size > 0 && offset + size <= this.source.size
      ? this.ahead.read(offset, size)
      : undefined;
  }

  /** Moves to the first intact record at or after `at`, or to the end of the file. */
  private async search(at: number): Promise<void> {
    const { size } = this.source;
    while (at + HEADER_BYTES <= size) {
      this.onProgress(at / size);
      const window = await this.peek(at, 64 * 1024);
      let i = 0;
      while (i + HEADER_BYTES <= window.length && sizeAt(window, i) === 0) i++;
      at += i;
      if (i + HEADER_BYTES > window.length) continue;
      const before = stored(await this.ahead.read(at - CHECKSUM_BYTES, CHECKSUM_BYTES));
      const framed = await this.frameAt(at);
      // After bytes that were put in between two records, the chain goes on from the last good one.
      const seed = [before, this.seed].find((candidate) => framed && matches(framed, candidate));
      if (seed !== undefined) {
        [this.offset, this.seed] = [at, seed];
        return;
      }
      this.patience -= framed?.length ?? 0;
      at += framed && this.patience < 0 ? framed.length : 1;
    }
    this.offset = size;
  }

  /** Describes the bytes from `offset` to where reading goes on. */
  private async damage(offset: number): Promise<Damage> {
    const size = this.offset - offset;
    const error = await readRecord(this.ahead, offset).then(
      () => damagedAt(offset, "a record does not follow from the one before it"),
      (found: unknown) => {
        if (found instanceof DoOverError && found.code === "damaged") return found;
        throw found;
      },
    );
    const start = await this.peek(offset, 64);
    const claimed = sizeAt(start, 0);
    const next = await this.peek(this.offset, END_BYTES);
    const harmless =
      (this.lastType === RECORD.index && size <= END_BYTES) ||
      (start[0] === RECORD.index && size <= (claimed ? claimed + END_BYTES : HEADER_BYTES)) ||
      (next[0] === RECORD.end &&
        next.length === END_BYTES &&
        viewOf(next).getFloat64(HEADER_BYTES, true) === offset);
    const isCut = this.offset === this.source.size && claimed > size;
    const cut = { type: start[0], offset, size: claimed, payload: start.subarray(HEADER_BYTES) };
    return { error, offset, size, harmless, cut: isCut ? cut : undefined };
  }
}
