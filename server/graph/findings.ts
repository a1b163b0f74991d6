import { NUMBER, type Scanner, type Tracker } from "./tracker.js";

const FIRST_CAPACITY = 64;

/**
 * What a scan has noticed and not yet logged. Objects are scanned in no useful order, so nothing is
 * logged until it is known which of them are still in the world, and under which rules.
 */
export class Findings implements Scanner {
  idle = false;
  /** Objects that changed in more than their numbers, or may have. They are compared one by one. */
  readonly pending: Tracker[] = [];
  /** The changed numbers, each with its object and its position. */
  count = 0;
  owners = new Array<Tracker | undefined>(FIRST_CAPACITY).fill(undefined);
  positions = new Int32Array(FIRST_CAPACITY);
  values = new Float64Array(FIRST_CAPACITY);

  constructor(readonly drift: Scanner["drift"]) {}

  cell(tracker: Tracker, position: number, value: unknown): void {
    const { slab, base } = tracker;
    if (typeof value !== "number" || slab.values[base + position] !== NUMBER) this.other(tracker);
    else if (!Object.is(slab.numbers[base + position], value))
      this.number(tracker, position, value);
  }

  number(tracker: Tracker, position: number, value: number): void {
    const at = this.count++;
    if (at === this.values.length) this.grow();
    this.owners[at] = tracker;
    this.positions[at] = position;
    this.values[at] = value;
  }

  /** Typed arrays are not scanned ahead, as they refer to nothing. */
  element(tracker: Tracker): void {
    this.other(tracker);
  }

  other(tracker: Tracker): void {
    if (tracker.pending === true) return;
    tracker.pending = true;
    this.pending.push(tracker);
  }

  clear(): void {
    if (this.count > 0) this.owners.fill(undefined, 0, this.count);
    this.count = 0;
    while (this.pending.length > 0) (this.pending.pop() as Tracker).pending = false;
  }

  private grow(): void {
    const { positions, values } = this;
    this.positions = new Int32Array(positions.length * 2);
    this.values = new Float64Array(values.length * 2);
    this.positions.set(positions);
    this.values.set(values);
    while (this.owners.length < this.values.length) this.owners.push(undefined);
  }
}
