/** Shadows of more cells than this get a slab of their own. */
const WIDEST_ROW = 24;
const FEWEST_ROWS = 4;
const MOST_ROWS = 256;

// A map that gains or loses an entry needs a new slab, and copying these is far quicker than filling one.
// They are filled in order, so that they never have holes: V8 boxes a number read from an array that may.
const BLANK_VALUES: unknown[] = [];
const BLANK_NUMBERS: number[] = [];
const BLANK_HANDLES: number[] = [];
for (let i = 0; i < 2048; i++) {
  BLANK_VALUES.push(undefined);
  BLANK_NUMBERS.push(NaN);
  BLANK_HANDLES.push(-1);
}

/**
 * The shadows of objects of one size, row after row. A tick reads every shadow, and rows that lie
 * side by side come from memory several times faster than arrays of their own would.
 */
export class Slab {
  /** `NUMBER` wherever the value is in `numbers`. */
  readonly values: unknown[];
  /** NaN wherever the value is not a number. */
  readonly numbers: number[];
  /** Each number's column in the open segment, or -1. */
  readonly handles: number[];
  /** Where each free row starts. */
  private readonly free: number[] = [];

  /** `vacant` lists the slabs of this width that have a free row. A slab of its own has no such list. */
  constructor(
    readonly width: number,
    rows = 1,
    private readonly vacant?: Slab[],
  ) {
    const cells = width * rows;
    this.values = BLANK_VALUES.slice(0, cells);
    this.numbers = BLANK_NUMBERS.slice(0, cells);
    this.handles = BLANK_HANDLES.slice(0, cells);
    this.blank(this.values.length, cells);
    for (let row = rows - 1; row >= 0; row--) this.free.push(row * width);
    vacant?.push(this);
  }

  /** Where a blank row starts. */
  take(): number {
    const base = this.free.pop() ?? 0;
    if (this.free.length === 0) this.vacant?.pop();
    return base;
  }

  release(base: number): void {
    if (!this.vacant) return;
    this.blank(base, base + this.width);
    if (this.free.push(base) === 1) this.vacant.push(this);
  }

  /** `to` may be the end of this slab, which then grows. */
  copyRow(to: number, source: Slab, from: number): void {
    const { values, numbers, handles, width } = this;

    for (let i = 0; i < width; i++) {
      values[to + i] = source.values[from + i];
      numbers[to + i] = source.numbers[from + i];
      handles[to + i] = source.handles[from + i];
    }
  }

  dropLastRow(): void {
    for (let i = 0; i < this.width; i++) {
      this.values.pop();
      this.numbers.pop();
      this.handles.pop();
    }
  }

  private blank(from: number, to: number): void {
    const { values, numbers, handles } = this;
    for (let at = from; at < to; at++) {
      values[at] = undefined;
      numbers[at] = NaN;
      handles[at] = -1;
    }
  }
}

export const NO_SLAB = new Slab(0);

/** The slabs of one journal. */
export class Slabs {
  private readonly vacant = Array.from({ length: WIDEST_ROW + 1 }, (): Slab[] => []);
  private readonly rows = this.vacant.map(() => FEWEST_ROWS / 2);

  /** A slab from which a row of `width` cells is to be taken at once. */
  withRoom(width: number): Slab {
    if (width === 0) return NO_SLAB;
    if (width > WIDEST_ROW) return new Slab(width);
    const vacant = this.vacant[width];
    if (vacant.length > 0) return vacant[vacant.length - 1];
    this.rows[width] = Math.min(this.rows[width] * 2, MOST_ROWS);
    return new Slab(width, this.rows[width], vacant);
  }
}
