import type { Column } from "./columns.js";

function grown<T extends Float64Array | Int32Array | Uint16Array>(old: T, length: number): T {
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
  private counts = new Uint16Array(64);
  private lasts = new Int32Array(64);
  private values = new Float64Array(1024);
  private previous = new Int32Array(1024);
  private ticks = new Uint16Array(1024);

  get byteLength(): number {
    return this.values.length * 14 + this.ids.length * 26;
  }

  open(id: number, position: number, origin: number): number {
    const column = this.columns++;
    if (column === this.ids.length) {
      this.ids = grown(this.ids, column * 2);
      this.positions = grown(this.positions, column * 2);
      this.origins = grown(this.origins, column * 2);
      this.counts = grown(this.counts, column * 2);
      this.lasts = grown(this.lasts, column * 2);
    }
    this.ids[column] = id;
    this.positions[column] = position;
    this.origins[column] = origin;
    this.counts[column] = 0;
    return column;
  }

  push(column: number, tick: number, value: number): void {
    const at = this.size++;
    if (at === this.values.length) this.grow();
    this.values[at] = value;
    this.ticks[at] = tick;
    this.previous[at] = this.lasts[column];
    this.lasts[column] = at;
    this.counts[column]++;
  }

  /** Copies one column's values into `out`, and their ticks into `ticks`. */
  gather(column: number, out: Column, ticks: Uint16Array): void {
    const { values, previous, ticks: logged } = this;
    const target = out.values;
    out.count = this.counts[column];
    out.origin = this.origins[column];
    let stride = 0;
    for (let i = out.count - 1, at = this.lasts[column]; i >= 0; i--) {
      target[i] = values[at];
      ticks[i] = logged[at];
      // Entries are mostly evenly spaced. As a branch, that lets the CPU load the next ones early.
      if (previous[at] !== at - stride) stride = at - previous[at];
      at -= stride;
    }
  }

  /** This log emptied, or a small new one when a burst has left it far too large. */
  recycled(): NumberLog {
    if (this.values.length > 1024 + this.size * 8) return new NumberLog();
    this.size = this.columns = 0;
    return this;
  }

  private grow(): void {
    const length = Math.ceil(this.values.length * 1.5);
    this.values = grown(this.values, length);
    this.previous = grown(this.previous, length);
    this.ticks = grown(this.ticks, length);
  }
}
