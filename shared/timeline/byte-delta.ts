import { ByteReader, ByteWriter, concatBytes, malformed, viewOf } from "../bytes.js";
import type { Steps } from "../steps.js";

/**
 * New bytes, as literals and as copies from the old bytes or from earlier among themselves. It is LZ77
 * with the old bytes as its dictionary: deflate looks back only 32 KiB, which is less than one snapshot.
 * The parts are kept apart, as they deflate better that way.
 */
export type ByteDelta = [commands: Uint8Array, distances: Uint8Array, literals: Uint8Array];

export const DELTA_PARTS = 3;
/** A copy can name one of this many latest distances, since records of one size repeat them. */
const RECENT = 16;
const HASHED_BYTES = 6;
const HASH_BITS = 16;

/** Of longer old bytes, only every so many positions are indexed. */
const MOST_INDEXED = 2 ** 18;
const SEARCHES_PER_STEP = 2048;

/** How hard a delta is searched for. */
export interface Effort {
  /** How many recent distances, and how many positions with the same hash, are tried. */
  readonly ranks: number;
  readonly candidates: number;
  /** The old bytes are indexed at every so many positions, or fewer. */
  readonly stride: number;
  /** What lies inside a longer copy is found where it was copied from. */
  readonly longestIndexedCopy: number;
}

export const THOROUGH: Effort = {
  ranks: RECENT,
  candidates: 16,
  stride: 1,
  longestIndexedCopy: 256,
};
/** For bytes that change at nearly every tick. It takes about as long as deflating them would. */
export const QUICK: Effort = { ranks: 2, candidates: 1, stride: 7, longestIndexedCopy: 0 };

const firstDistances = (oldLength: number): Int32Array =>
  Int32Array.from({ length: RECENT }, (_, i) => (i === 0 ? Math.max(1, oldLength) : i));

/** `rank` is where it is among them, or `RECENT` for a new one. */
function putFirst(recent: Int32Array, rank: number, distance: number): void {
  for (let i = Math.min(rank, RECENT - 1); i > 0; i--) recent[i] = recent[i - 1];
  recent[0] = distance;
}

class DeltaEncoder {
  readonly commands = new ByteWriter();
  readonly distances = new ByteWriter();
  readonly literals = new ByteWriter();
  private readonly view: DataView;
  private readonly recent: Int32Array;
  /** By hash, the latest indexed position plus one; and by position, the one before with its hash. */
  private readonly heads = new Int32Array(2 ** HASH_BITS);
  private readonly chains: Int32Array;
  private at: number;
  private literalsFrom: number;
  /** The copy that `search` has found. */
  private length = 0;
  private distance = 0;
  private rank = 0;

  /** `bytes` is the old ones, and then the new. */
  constructor(
    private readonly bytes: Uint8Array,
    private readonly oldLength: number,
    private readonly effort: Effort,
  ) {
    this.view = viewOf(bytes);
    this.recent = firstDistances(oldLength);
    this.chains = new Int32Array(Math.min(2 ** (32 - Math.clz32(bytes.length)), MOST_INDEXED * 2));
    this.at = this.literalsFrom = oldLength;
  }

  indexOld(): void {
    // An odd stride, so that it does not keep to one field of like records.
    const stride = Math.max(this.effort.stride, Math.ceil(this.oldLength / MOST_INDEXED)) | 1;
    for (let at = 0; at < this.oldLength; at += stride) this.index(at);
  }

  /** Encodes some more. False once all is done. */
  step(): boolean {
    const end = this.bytes.length;
    const { candidates, longestIndexedCopy } = this.effort;
    for (let left = SEARCHES_PER_STEP; this.at < end; left--) {
      if (left === 0) return true;
      const { at } = this;
      const saving = this.search(at);
      const { length, distance, rank } = this;
      // A new distance is dear, and a byte later there is often a recent one.
      const isBest =
        saving > 0 &&
        (rank < RECENT || length > 64 || candidates === 1 || this.search(at + 1) <= saving);
      // Noise is passed over faster and faster.
      const next = isBest ? at + length : Math.min(end, at + 1 + ((at - this.literalsFrom) >> 7));
      if (isBest) this.write(length, distance, rank);
      if (!isBest) this.index(at);
      else for (let i = length > longestIndexedCopy ? next : at; i < next; i++) this.index(i);
      this.at = next;
    }
    if (this.literalsFrom < end) this.write(0, 0, 0);
    return false;
  }

  private write(length: number, distance: number, rank: number): void {
    const { at, commands, literals, bytes } = this;
    commands.uint(at - this.literalsFrom);
    for (let i = this.literalsFrom; i < at; i++) literals.byte(bytes[i]);
    this.literalsFrom = at + length;
    if (length === 0) return;
    commands.uint(length);
    commands.byte(rank);
    if (rank === RECENT) this.distances.uint(distance);
    putFirst(this.recent, rank, distance);
  }

  private hashAt(at: number): number {
    const { view } = this;
    const mixed = view.getInt32(at, true) ^ Math.imul(view.getInt16(at + 4, true), 0x2545f491);
    return Math.imul(mixed, 0x9e3779b1) >>> (32 - HASH_BITS);
  }

  /** Zeros are everywhere, and would crowd the chains. A recent distance finds them. */
  private isHashed(at: number): boolean {
    return at + HASHED_BYTES <= this.bytes.length && this.view.getInt32(at, true) !== 0;
  }

  private index(at: number): void {
    if (!this.isHashed(at)) return;
    const hash = this.hashAt(at);
    this.chains[at & (this.chains.length - 1)] = this.heads[hash];
    this.heads[hash] = at + 1;
  }

  /** Finds the best copy for a position. Gives about how many bits it saves, or 0. */
  private search(at: number): number {
    const { bytes, view, recent, chains } = this;
    let best = (this.length = 0);
    if (at + 4 > bytes.length) return 0;
    const word = view.getInt32(at, true);
    for (let rank = 0; rank < this.effort.ranks; rank++) {
      const distance = recent[rank];
      if (distance > at || (view.getInt32(at - distance, true) ^ word) << 16 !== 0) continue;
      best = this.consider(at, distance, rank, 12 + (rank >> 2), best);
    }
    if (!this.isHashed(at)) return best;
    let from = this.heads[this.hashAt(at)] - 1;
    // A chain may have been overwritten by another. Any earlier position is safe to try.
    for (let left = this.effort.candidates; left > 0 && from >= 0 && from < at; left--) {
      best = this.consider(at, at - from, RECENT, 22 + (32 - Math.clz32(at - from)), best);
      from = chains[from & (chains.length - 1)] - 1;
    }
    return best;
  }

  private consider(at: number, distance: number, rank: number, bits: number, best: number): number {
    const { bytes, view } = this;
    const beyond = at + this.length;
    if (beyond >= bytes.length || bytes[beyond] !== bytes[beyond - distance]) return best;
    let end = at;
    while (
      end + 4 <= bytes.length &&
      view.getInt32(end, true) === view.getInt32(end - distance, true)
    )
      end += 4;
    while (end < bytes.length && bytes[end] === bytes[end - distance]) end++;
    const saving = (end - at) * 8 - bits;
    if (saving <= best) return best;
    this.length = end - at;
    this.distance = distance;
    this.rank = rank;
    return saving;
  }
}

/** Both are copied at once, and the steps do the rest. */
export function encodeDelta(
  old: Uint8Array,
  next: Uint8Array,
  effort = THOROUGH,
): Steps<ByteDelta> {
  return encode(concatBytes([old, next]), old.length, effort);
}

function* encode(bytes: Uint8Array, oldLength: number, effort: Effort): Steps<ByteDelta> {
  const encoder = new DeltaEncoder(bytes, oldLength, effort);
  encoder.indexOld();
  do yield;
  while (encoder.step());
  return [encoder.commands.bytes(), encoder.distances.bytes(), encoder.literals.bytes()];
}

/** The new bytes, in a buffer of their own. */
export function applyDelta(old: Uint8Array, delta: ByteDelta, length: number): Uint8Array {
  const [commands, distances, literals] = delta.map((part) => new ByteReader(part));
  const recent = firstDistances(old.length);
  const out = new Uint8Array(length);
  for (let at = 0; at < length;) {
    const count = commands.count(length - at, "a run of literal bytes");
    if (count > 32) out.set(literals.raw(count), at);
    else for (let i = 0; i < count; i++) out[at + i] = literals.byte();
    if ((at += count) === length) break;
    const end = at + commands.count(length - at, "the length of a copy");
    const rank = commands.count(RECENT, "the rank of a copy's distance");
    const distance = rank === RECENT ? distances.uint() : recent[rank];
    if (end === at || distance === 0 || distance > old.length + at)
      throw malformed("a copy has no bytes to be made from");
    putFirst(recent, rank, distance);
    copy(old, out, at, end, distance);
    at = end;
  }
  return out;
}

/** As if byte by byte: a copy may run on into its own bytes. */
function copy(old: Uint8Array, out: Uint8Array, at: number, end: number, distance: number): void {
  const from = old.length + at - distance;
  const fromOld = Math.min(end - at, distance - at);
  if (fromOld > 64) out.set(old.subarray(from, from + fromOld), at);
  else for (let i = 0; i < fromOld; i++) out[at + i] = old[from + i];
  for (let i = at + Math.max(0, fromOld); i < end; i++) out[i] = out[i - distance];
}
