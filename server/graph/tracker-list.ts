import type { Findings } from "./findings.js";
import { Slab } from "./slabs.js";
import type { Tracker } from "./tracker.js";

/**
 * Where a group's scan leaves the numbers that changed: their cells in its slab, and their new values.
 * V8 reads and writes these faster than typed arrays.
 */
export const CHANGED = { cells: [] as number[], numbers: [] as number[] };
for (let i = 0; i < 1024; i++) {
  CHANGED.cells.push(0);
  CHANGED.numbers.push(NaN);
}

/** What objects with the same keys, or lists of the same length, have in common. */
export interface Shape {
  readonly width: number;
  /** Reports what differs in any object of a group. It reads no tracker for one that is unchanged. */
  scanGroup(group: ShapeGroup, findings: Findings): void;
}

/** Trackers in no order. Each is in at most one list, and knows its row there. */
export class TrackerList {
  readonly trackers: Tracker[] = [];

  /** A list that `rests` is compared only at restore points. */
  constructor(readonly rests: boolean) {}

  add(tracker: Tracker): void {
    tracker.list = this;
    tracker.row = this.trackers.push(tracker) - 1;
  }

  /** The last tracker takes its row. */
  delete(tracker: Tracker): void {
    const last = this.trackers.pop() as Tracker;
    tracker.list = undefined;
    if (last === tracker) return;
    this.trackers[tracker.row] = last;
    last.row = tracker.row;
  }
}

/** The objects of one shape, with their shadows row after row in one slab, for one loop to scan. None is secret. */
export class ShapeGroup extends TrackerList {
  readonly objects: unknown[] = [];
  readonly slab: Slab;

  constructor(
    readonly shape: Shape,
    rests: boolean,
  ) {
    super(rests);
    this.slab = new Slab(shape.width, 0);
  }

  trackerAt(cell: number): Tracker {
    return this.trackers[Math.floor(cell / this.shape.width)];
  }

  /** Moves its shadow here. */
  override add(tracker: Tracker): void {
    const { slab, base } = tracker;
    super.add(tracker);
    this.objects.push(tracker.object);
    tracker.slab = this.slab;
    tracker.base = tracker.row * this.shape.width;
    this.slab.copyRow(tracker.base, slab, base);
    slab.release(base);
  }

  /** Its shadow must have been moved elsewhere, or dropped. */
  override delete(tracker: Tracker): void {
    const { slab, objects } = this;
    const { row } = tracker;
    super.delete(tracker);
    const last = objects.pop();
    if (row < objects.length) {
      const moved = this.trackers[row];
      objects[row] = last;
      slab.copyRow(row * slab.width, slab, objects.length * slab.width);
      moved.base = row * slab.width;
    }
    slab.dropLastRow();
  }
}
