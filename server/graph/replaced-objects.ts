import { lastWhere } from "../../shared/timeline/timeline.js";
import { Tracker } from "./tracker.js";

/** The objects that one node stood for before its present one, oldest first. A rewind makes new lists. */
export interface Predecessors {
  readonly objects: unknown[];
  /** The tick at which each was replaced. */
  readonly ticks: number[];
  /** The ids of the nodes in which they were replaced. */
  readonly holders: number[];
  lastHolder: number;
  /** Takes the place of those that came and went between two restore points, where only `play` stops. */
  standIn: object | undefined;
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

const blankLike = (object: unknown): object =>
  Array.isArray(object) ? [] : Object.create(Object.getPrototypeOf(object));

function objectAt({ predecessors, object }: Tracker, tick: number): unknown {
  return predecessors?.objects[countUntil(predecessors, tick)] ?? object;
}

function bindingTo(object: unknown, tracker: Tracker): Tracker {
  return object === tracker.object ? tracker : new Tracker(tracker.id, object, tracker.adapter);
}

/**
 * `pos = { x, y }` and `list = list.filter(…)` make a new object at every tick. It takes over the node
 * of the one before, so that only what differs is logged. Each that was there at a restore point is kept,
 * because a closure or a `WeakMap` may know it, and a commit puts back the very one.
 */
export class ReplacedObjects {
  bytes = 0;
  /** The last tick that was compared whole. */
  restorePoint = 0;
  /** In order of tick. */
  charges: Charge[] = [];
  /** Those that have any predecessors. */
  private readonly trackers = new Set<Tracker>();
  private shownTick = Infinity;
  private rewoundTo = Infinity;
  private readmit: (() => void) | undefined;

  /** Call it while the tracker still has the object that is being replaced. */
  add(tracker: Tracker, holder: Tracker, tick: number, bytes: number): void {
    const predecessors = (tracker.predecessors ??= {
      objects: [],
      ticks: [],
      holders: [],
      lastHolder: -1,
      standIn: undefined,
    });
    const { objects, ticks, holders, lastHolder } = predecessors;
    if (lastHolder !== holder.id && !holders.includes(holder.id)) holders.push(holder.id);
    predecessors.lastHolder = holder.id;
    const last = ticks.length - 1;
    const isPassing =
      last >= 0 && ticks[last] > this.restorePoint && tracker.adapter.type.kind !== "typed";
    const kept = isPassing ? (predecessors.standIn ??= blankLike(tracker.object)) : tracker.object;
    if (isPassing && objects[last] === kept) return void (ticks[last] = tick);
    if (objects.push(kept) === 1) this.trackers.add(tracker);
    ticks.push(tick);
    const cost = ENTRY_BYTES + (isPassing ? 0 : bytes);
    const { charges } = this;
    if (charges[charges.length - 1]?.goneAt !== tick) charges.push({ goneAt: tick, bytes: 0 });
    charges[charges.length - 1].bytes += cost;
    this.bytes += cost;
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
      const count = countUntil(predecessors, tick);
      // In place: copies would have to grow again at once, and be most of what is collected.
      predecessors.objects.splice(0, count);
      predecessors.ticks.splice(0, count);
      this.give(tracker, predecessors);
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
      const { objects, ticks } = predecessors;
      const count = countUntil(predecessors, tick);
      this.give(tracker, {
        ...predecessors,
        objects: objects.slice(0, count),
        ticks: ticks.slice(0, count),
      });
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
