import type { Comparer } from "./comparer.js";
import { CHANGED, type ShapeGroup } from "./tracker-list.js";
import { NUMBER, type Scanner, type Tracker } from "./tracker.js";

/**
 * What a scan reports to. Objects are scanned in no useful order, so only numbers are logged at once:
 * they can be taken back. The rest waits until it is known what is still in the world, and under which rules.
 */
export class Findings implements Scanner {
  idle = false;
  /** Objects that changed in more than their numbers, or may have. They are compared one by one. */
  readonly pending: Tracker[] = [];
  /** While it is set, a changed number is not logged, and only makes its object pending. */
  private onlyLooking = false;

  constructor(private readonly comparer: Comparer) {}

  cell(tracker: Tracker, position: number, value: unknown): void {
    const { slab, base } = tracker;
    if (typeof value !== "number" || slab.values[base + position] !== NUMBER) this.other(tracker);
    else if (!Object.is(slab.numbers[base + position], value))
      this.number(tracker, position, value);
  }

  number(tracker: Tracker, position: number, value: number): void {
    if (this.onlyLooking === true) this.other(tracker);
    else this.comparer.number(tracker, position, value);
  }

  /** So many numbers of a group are in `CHANGED`. */
  numbers(group: ShapeGroup, count: number): void {
    if (this.onlyLooking === false) this.comparer.numbers(group, count);
    else for (let i = 0; i < count; i++) this.other(group.trackerAt(CHANGED.cells[i]));
  }

  drift(tracker: Tracker, value: unknown): void {
    this.comparer.drift(tracker, value);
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

  /** The objects in which `scan` finds something that may have changed. Nothing is logged. */
  look(scan: () => void): Tracker[] {
    this.onlyLooking = true;
    try {
      scan();
      return [...this.pending];
    } finally {
      this.onlyLooking = false;
      this.clear();
    }
  }

  clear(): void {
    while (this.pending.length > 0) (this.pending.pop() as Tracker).pending = false;
  }
}
