import { lastWhere } from "../../shared/timeline/timeline.js";
import { Tracker } from "./tracker.js";

/** The objects that one node stood for before its present one, oldest first. Only ever appended to in place. */
export interface Predecessors {
  readonly objects: unknown[];
  /** The tick at which each was replaced. */
  readonly ticks: number[];
  /** The ids of the nodes in which they were replaced. */
  readonly holders: number[];
}

/** The memory that was left behind in one tick. */
export interface Charge {
  readonly goneAt: number;
  bytes: number;
}

/** What `ReplacedObjects` held at one moment. */
export interface RememberedReplacements {
  /** What a tracker's node stood for then. */
  bindingOf(tracker: Tracker): Tracker;
  /** Has the next `rewind` start from that moment. */
  readmit(): void;
}

/** Its two places in `Predecessors`, in lists that grow by half. */
const ENTRY_BYTES = 20;

/** How many were replaced at or before a tick. */
const countUntil = ({ ticks }: Predecessors, tick: number): number =>
  lastWhere(ticks, (replacedAt) => replacedAt <= tick) + 1;

const part = (
  { objects, ticks, holders }: Predecessors,
  from: number,
  to?: number,
): Predecessors => ({
  objects: objects.slice(from, to),
  ticks: ticks.slice(from, to),
  holders,
});

function objectAt({ predecessors, object }: Tracker, tick: number): unknown {
  return predecessors?.objects[countUntil(predecessors, tick)] ?? object;
}

function bindingTo(object: unknown, tracker: Tracker): Tracker {
  return object === tracker.object ? tracker : new Tracker(tracker.id, object, tracker.adapter);
}

/**
 * `pos = { x, y }` and `list = list.filter(…)` make a new object at every tick. It takes over the node
 * of the one before, so that only what differs is logged. The objects themselves are all kept, because a
 * closure or a `WeakMap` may know one, and a rewind puts back the very one that was there.
 */
export class ReplacedObjects {
  bytes = 0;
  /** In order of tick. */
  charges: Charge[] = [];
  /** Those that have any predecessors. */
  private readonly trackers = new Set<Tracker>();
  private shownTick = Infinity;
  private rewoundTo = Infinity;
  private readmit: (() => void) | undefined;

  /** Call it while the tracker still has the object that is being replaced. */
  add(tracker: Tracker, holder: Tracker, tick: number, bytes: number): void {
    const { objects, ticks, holders } = (tracker.predecessors ??= {
      objects: [],
      ticks: [],
      holders: [],
    });
    if (objects.push(tracker.object) === 1) this.trackers.add(tracker);
    ticks.push(tick);
    if (!holders.includes(holder.id)) holders.push(holder.id);
    const { charges } = this;
    if (charges[charges.length - 1]?.goneAt !== tick) charges.push({ goneAt: tick, bytes: 0 });
    charges[charges.length - 1].bytes += bytes + ENTRY_BYTES;
    this.bytes += bytes + ENTRY_BYTES;
  }

  /** Has nodes stand for the objects of a tick. Gives the ids that must be restored for that. */
  show(tick: number): number[] {
    const moved: number[] = [];
    for (const tracker of this.trackers) {
      if (objectAt(tracker, tick) === objectAt(tracker, this.shownTick)) continue;
      moved.push(tracker.id, ...(tracker.predecessors as Predecessors).holders);
    }
    this.shownTick = tick;
    return moved;
  }

  /** What a tracker's node stands for at the tick that is shown. */
  bindingOf(tracker: Tracker): Tracker {
    return tracker.predecessors ? bindingTo(objectAt(tracker, this.shownTick), tracker) : tracker;
  }

  /** The place of each tracker, with its number of predecessors as a share of the bytes. */
  *byPlace(): Generator<[place: string, bytes: number]> {
    const counts = [...this.trackers].map(
      (one) => [one, one.predecessors?.ticks.length ?? 0] as const,
    );
    const total = counts.reduce((sum, [, count]) => sum + count, 0);
    for (const [tracker, count] of counts) {
      if (tracker.parent) yield [tracker.place(), (this.bytes * count) / total];
    }
  }

  forgetUntil(tick: number): void {
    if (!(this.charges[0]?.goneAt <= tick)) return;
    this.keepCharges(this.charges.filter(({ goneAt }) => goneAt > tick));
    for (const tracker of this.trackers) {
      const predecessors = tracker.predecessors as Predecessors;
      this.give(tracker, part(predecessors, countUntil(predecessors, tick)));
    }
  }

  /** Gives each tracker the object that it had at a tick. None may be in the table by its object. */
  rewind(tick: number): void {
    const { readmit } = this;
    this.readmit = undefined;
    readmit?.();
    this.keepCharges(this.charges.filter(({ goneAt }) => goneAt <= tick));
    for (const tracker of this.trackers) {
      const predecessors = tracker.predecessors as Predecessors;
      tracker.object = objectAt(tracker, tick);
      this.give(tracker, part(predecessors, 0, countUntil(predecessors, tick)));
    }
    this.rewoundTo = tick;
  }

  /** Call it just before a `rewind` that may be taken back. */
  remember(): RememberedReplacements {
    const { charges } = this;
    const had = new Map(
      [...this.trackers].map((one) => [
        one,
        [one.object, one.predecessors as Predecessors] as const,
      ]),
    );
    const readmit = (): void => {
      this.rewind(this.rewoundTo);
      this.keepCharges(charges);
      for (const [tracker, [object, predecessors]] of had) {
        tracker.object = object;
        this.give(tracker, predecessors);
      }
    };
    return {
      bindingOf: (tracker) =>
        bindingTo(had.get(tracker)?.[0] ?? objectAt(tracker, this.rewoundTo), tracker),
      readmit: () => void (this.readmit = readmit),
    };
  }

  private give(tracker: Tracker, predecessors: Predecessors): void {
    tracker.predecessors = predecessors;
    if (predecessors.ticks.length > 0) this.trackers.add(tracker);
    else this.trackers.delete(tracker);
  }

  private keepCharges(charges: Charge[]): void {
    this.charges = charges;
    this.bytes = charges.reduce((sum, charge) => sum + charge.bytes, 0);
  }
}
