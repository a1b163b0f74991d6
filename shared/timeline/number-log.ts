import { limits } from "../limits.js";
import type { Column } from "./columns.js";

const FEWEST_ENTRIES = 512;
/** Up to this many values, a loop is quicker than the call of a built-in. */
export const SHORT_COLUMN = 32;

function grown<T extends Float64Array | Int32Array>(old: T, length: number): T {
  const larger = new (old.constructor as new (length: number) => T)(length);
  larger.set(old);
  return larger;
}

/**
 * The changed numbers of an open segment, in the order they were seen. Each entry points at the
 * one before it in its column, so appending is sequential and allocates nothing.
 */
export class NumberLog {
  size = 0;
  columns = 0;
  ids = new Float64Array(64);
  positions = new Int32Array(64);
  private origins = new Float64Array(64);
  /** Each column's last entry, or -1. */
  private lasts = new Int32Array(64);
  /** Two views of the entries. Each is 16 bytes, read together: a value, the entry before, a tick. */
  private values: Float64Array;
  private words: Int32Array;
  private capacity: number;

  constructor(entries = 0) {
    this.capacity = Math.max(Math.ceil(entries), FEWEST_ENTRIES) | 0;
    this.values = new Float64Array(this.capacity * 2);
    this.words = new Int32Array(this.values.buffer);
  }

  open(id: number, position: number, origin: number): number {
    const column = this.columns++;
    if (column === this.ids.length) {
      this.ids = grown(this.ids, column * 2);
      this.positions = grown(this.positions, column * 2);
      this.origins = grown(this.origins, column * 2);
      this.lasts = grown(this.lasts, column * 2);
    }
    this.ids[column] = id;
    this.positions[column] = position;
    this.origins[column] = origin;
    this.lasts[column] = -1;
    return column;
  }

  /** Gives the entry before it in its column, or -1. */
  push(column: number, tick: number, value: number): number {
    const at = this.size++;
    if (at === this.capacity) this.grow();
    const { words, lasts } = this;
    this.values[at << 1] = value;
    const before = (words[(at << 2) | 2] = lasts[column]);
    words[(at << 2) | 3] = tick;
    lasts[column] = at;
    return before;
  }

  /** The tick of a column's last entry, or -1. */
  lastTick(column: number): number {
    const at = this.lasts[column];
    return at < 0 ? -1 : this.words[(at << 2) | 3];
  }

  /** Drops a column's last entry, and gives the value before it. */
  retract(column: number): number {
    const at = (this.lasts[column] = this.words[(this.lasts[column] << 2) | 2]);
    return at < 0 ? this.origins[column] : this.values[at << 1];
  }

  /** The columns that have entries, by node. Like columns then lie together, and deflate better. */
  inOrder(): number[] {
    const { ids } = this;
    const columns: number[] = [];
    for (let i = 0; i < this.columns; i++) if (this.lasts[i] >= 0) columns.push(i);
    return columns.sort((a, b) => ids[a] - ids[b]);
  }

  /** Copies one column's values into `out`, and their ticks into `ticks`. */
  gather(column: number, out: Column, ticks: Uint16Array): void {
    const { values, words } = this;
    const target = out.values;
    let first = limits.segmentTicks | 0;
    for (let at = this.lasts[column], stride = 0; at >= 0; at = (at - stride) | 0) {
      first = (first - 1) | 0;
      target[first] = values[at << 1];
      ticks[first] = words[(at << 2) | 3];
      // Entries are mostly evenly spaced. As a branch, that lets the CPU load the next ones early.
      const back = (at - words[(at << 2) | 2]) | 0;
      if (back !== stride) stride = back;
    }
    const count = (out.count = limits.segmentTicks - first);
    if (count > SHORT_COLUMN) {
      target.copyWithin(0, first);
      ticks.copyWithin(0, first);
    } else {
      for (let i = 0; i < count; i++) {
        target[i] = target[first + i];
        ticks[i] = ticks[first + i];
      }
    }
    out.origin = this.origins[column];
  }

  /** An empty log for about as many entries as this one has: `spare`, unless it is far too large. */
  successor(spare: NumberLog | undefined): NumberLog {
    if (!spare || spare.capacity > FEWEST_ENTRIES + Math.max(this.size, spare.size) * 8)
      return new NumberLog(this.size * 1.1);
    spare.size = spare.columns = 0;
    return spare;
  }

  private grow(): void {
    this.capacity += this.capacity >> 1;
    this.values = grown(this.values, this.capacity * 2);
    this.words = new Int32Array(this.values.buffer);
  }
}
