import { lastWhere } from "../../shared/timeline/timeline.js";
import { KeptTicks } from "./kept-ticks.js";
import { ownBytesOf, type ObjectSizes } from "./object-sizes.js";
import { Tracker } from "./tracker.js";

/** The objects that one node stood for before its present one, oldest first. A rewind makes new lists. */
export interface Predecessors {
  readonly objects: unknown[];
  /** The tick at which each was replaced. */
  readonly ticks: number[];
  /** The ids of the nodes in which they were replaced. */
  readonly holders: number[];
  /** Takes the place of those that were only at ticks that cannot be committed, where `play` alone stops. */
  standIn: object | undefined;
}

/** The memory that was left behind in one tick. */
export interface Charge {
  readonly goneAt: number;
  bytes: number;
}

interface Replacements extends Charge {
  /** What thinning would free of that. */
  spareBytes: number;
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

/** A typed array cannot take another's length, so none can stand in for it. */
const mayPass = ({ adapter }: Tracker): boolean => adapter.type.kind !== "typed";

function standInFor({ predecessors, object }: Tracker): object {
  return ((predecessors as Predecessors).standIn ??= Array.isArray(object)
    ? []
    : Object.create(Object.getPrototypeOf(object)));
}

/** Puts one stand-in for each run of objects that were at no kept tick, of those replaced after `from`. */
function thinOut(tracker: Tracker, kept: KeptTicks, from: number): void {
  const predecessors = tracker.predecessors as Predecessors;
  const { objects, ticks } = predecessors;
  const end = countUntil(predecessors, kept.thinnedUntil);
  // When the first came is not known, so it stays.
  let count = Math.max(1, countUntil(predecessors, from));
  for (let i = count; i < end; i++) {
    const object = kept.hasIn(ticks[count - 1], ticks[i]) ? objects[i] : standInFor(tracker);
    if (object !== predecessors.standIn || objects[count - 1] !== object) count++;
    objects[count - 1] = object;
    ticks[count - 1] = ticks[i];
  }
  if (count >= end) return;
  objects.splice(count, end - count);
  ticks.splice(count, end - count);
}

function objectAt({ predecessors, object }: Tracker, tick: number): unknown {
  return predecessors?.objects[countUntil(predecessors, tick)] ?? object;
}

function bindingTo(object: unknown, tracker: Tracker): Tracker {
  return object === tracker.object ? tracker : new Tracker(tracker.id, object, tracker.adapter);
}

/**
 * `pos = { x, y }` and `list = list.filter(…)` make a new object at every tick. It takes over the node
 * of the one before, so that only what differs is logged. Each that was there at a tick that can be
 * committed is kept, because a closure or a `WeakMap` may know it, and a commit puts back the very one.
 */
export class ReplacedObjects {
  bytes = 0;
  /** The last tick that was compared whole. */
  restorePoint = 0;
  kept = new KeptTicks();
  /** In order of tick. */
  charges: Replacements[] = [];
  /** Those that have any predecessors. */
  private readonly trackers = new Set<Tracker>();
  private shownTick = Infinity;
  private rewoundTo = Infinity;
  private readmit: (() => void) | undefined;

  /** Call it while the tracker still has the object that is being replaced. */
  add(tracker: Tracker, holder: Tracker, tick: number, sizes: ObjectSizes): void {
    const predecessors = (tracker.predecessors ??= {
      objects: [],
      ticks: [],
      holders: [],
      standIn: undefined,
    });
    const { objects, ticks, holders } = predecessors;
    if (holders[0] !== holder.id && !holders.includes(holder.id)) holders.push(holder.id);
    const last = ticks.length - 1;
    const since = last >= 0 && mayPass(tracker) ? ticks[last] : 0;
    const isPassing = since > this.restorePoint;
    const object = isPassing ? standInFor(tracker) : tracker.object;
    if (isPassing && objects[last] === object) return void (ticks[last] = tick);
    if (objects.push(object) === 1) this.trackers.add(tracker);
    ticks.push(tick);
    const { charges } = this;
    if (charges[charges.length - 1]?.goneAt !== tick)
      charges.push({ goneAt: tick, bytes: 0, spareBytes: 0 });
    const charge = charges[charges.length - 1];
    const bytes = ownBytesOf(tracker);
    const cost = ENTRY_BYTES + (isPassing ? 0 : bytes + sizes.ofContents(tracker));
    charge.bytes += cost;
    this.bytes += cost;
    // A kept object may share its texts, and the first of a run leaves its places to the stand-in.
    if (!isPassing && since > this.kept.last)
      charge.spareBytes +=
        last > 0 && ticks[last - 1] > this.kept.last ? bytes + ENTRY_BYTES : bytes;
  }

  /** Spares the objects of a tick from thinning, unless it is too late. */
  keep(tick: number): void {
    if (!this.kept.add(tick)) return;
    // If the tick is past, most of its objects were replaced in the next.
    const next = this.charges[lastWhere(this.charges, ({ goneAt }) => goneAt <= tick) + 1];
    if (next) next.spareBytes = 0;
  }

  /**
   * Frees so many bytes, by letting go of the oldest objects that were at no kept tick. It does nothing, and
   * gives false, unless that leaves `leastBytes` of objects for ticks that have them all.
   */
  thin(bytes: number, leastBytes: number, oldestTick: number): boolean {
    const { kept, trackers } = this;
    const from = kept.thinnedUntil;
    let [until, freed, left] = [from, 0, 0];
    for (const { goneAt, bytes: all, spareBytes } of this.charges) {
      if (goneAt <= from) continue;
      if (freed >= bytes) left += all;
      else [until, freed] = [goneAt, freed + spareBytes];
    }
    if (left < leastBytes) return false;
    this.keep(oldestTick);
    kept.thinnedUntil = until;
    for (const tracker of trackers) if (mayPass(tracker)) thinOut(tracker, kept, from);
    const thinned = (charge: Replacements): Replacements =>
      charge.goneAt <= from || charge.goneAt > until
        ? charge
        : { goneAt: charge.goneAt, bytes: charge.bytes - charge.spareBytes, spareBytes: 0 };
    this.keepCharges(this.charges.map(thinned));
    return true;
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
    this.kept.forgetBefore(tick);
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
    this.kept = this.kept.until(tick);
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
    const { charges, kept } = this;
    const had = new Map(
      [...this.trackers].map((one) => [
        one,
        [one.object, one.predecessors as Predecessors] as const,
      ]),
    );
    const readmit = (): void => {
      this.rewind(this.rewoundTo);
      this.keepCharges(charges);
      this.kept = kept;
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

  private keepCharges(charges: Replacements[]): void {
    this.charges = charges;
    this.bytes = charges.reduce((sum, charge) => sum + charge.bytes, 0);
  }
}
