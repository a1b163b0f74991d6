import { lastWhere } from "../../shared/timeline/timeline.js";
import { KeptTicks } from "./kept-ticks.js";
import { ownBytesOf, type ObjectSizes } from "./object-sizes.js";
import { Tracker } from "./tracker.js";

/** What a node has once it has stood for more than one object. */
export interface Succession {
  /** The ids of the nodes in which it was replaced. */
  readonly holders: number[];
  /** Takes the place of its objects at ticks that cannot be committed, where only `play` stops. */
  standIn: object | undefined;
  /** The last search that found it. */
  foundIn: number;
}

/** The memory that was left behind in one tick. */
export interface Charge {
  readonly goneAt: number;
  bytes: number;
}

/** An object that a node stood for, and the tick from which it did, or 0 for the node's first. */
type Tenure = [object: unknown, since: number];

/** The objects that were replaced in one tick. Each has three places in a list: its tracker and its `Tenure`. */
interface Replacements extends Charge {
  /** Those that were there at a kept tick. */
  lasting: unknown[];
  /** The others, which thinning lets go of. */
  passing: unknown[];
  passingBytes: number;
}

/** What `ReplacedObjects` held at one moment. */
export interface RememberedReplacements {
  /** What a tracker's node stood for then. */
  bindingOf(tracker: Tracker): Tracker;
  /** Has the next `rewind` start from that moment. */
  readmit(): void;
}

/** An object that lasts longer than this is worth a node of its own, unless it is a typed array. */
export const LONGEST_REPLACED_LIFE = 8;
const ENTRY_BYTES = 24;
const TICK_BYTES = 130;
const MOST_BLAMED_TICKS = 64;
const NONE: unknown[] = [];

/** A typed array cannot take another's length, so none can stand in for it. */
const mayPass = ({ adapter }: Tracker): boolean => adapter.type.kind !== "typed";

const bytesOf = (log: readonly Charge[]): number => log.reduce((sum, { bytes }) => sum + bytes, 0);

const trimmed = (list: unknown[]): unknown[] => (list.length > 0 ? list.slice() : NONE);

function withoutPassing({ goneAt, bytes, lasting, passingBytes }: Replacements): Replacements[] {
  const left = { goneAt, bytes: bytes - passingBytes, lasting, passing: NONE, passingBytes: 0 };
  return left.bytes > TICK_BYTES ? [left] : [];
}

function standInFor({ succession, object }: Tracker): object {
  return ((succession as Succession).standIn ??= Array.isArray(object)
    ? []
    : Object.create(Object.getPrototypeOf(object)));
}

const tenureOf = ({ object, replacedAt }: Tracker): Tenure => [object, replacedAt];

function giveBack(tenures: ReadonlyMap<Tracker, Tenure>): void {
  for (const [tracker, tenure] of tenures) [tracker.object, tracker.replacedAt] = tenure;
}

function bindingTo(object: unknown, tracker: Tracker): Tracker {
  const isOwn = object === undefined || object === tracker.object;
  return isOwn ? tracker : new Tracker(tracker.id, object, tracker.adapter);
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
  /** In order of tick. A rewind makes a new list, and thinning new entries. */
  log: Replacements[] = [];
  /** What the nodes that have been replaced since stand for, at the tick that is shown. */
  private shown = new Map<Tracker, unknown>();
  private searches = 0;
  private readmit: (() => void) | undefined;

  /** Call it while the tracker still has the object that is being replaced. */
  add(tracker: Tracker, holder: Tracker, tick: number, sizes: ObjectSizes): void {
    if (tracker.replacedIn !== holder.id) {
      const { holders } = (tracker.succession ??= { holders: [], standIn: undefined, foundIn: 0 });
      if (!holders.includes((tracker.replacedIn = holder.id))) holders.push(holder.id);
    }
    const { object, replacedAt: since } = tracker;
    tracker.replacedAt = tick;
    if (since > this.restorePoint && mayPass(tracker)) return;
    const ofTick = this.replacementsAt(tick);
    const ownBytes = ENTRY_BYTES + ownBytesOf(tracker);
    const bytes = ownBytes + sizes.ofContents(tracker);
    ofTick.bytes += bytes;
    this.bytes += bytes;
    if (since <= this.kept.last || !mayPass(tracker))
      return void ofTick.lasting.push(tracker, object, since);
    ofTick.passing.push(tracker, object, since);
    // Its texts stay counted, as an object that lasts may share them.
    ofTick.passingBytes += ownBytes;
  }

  /** Spares the objects of a tick from thinning, unless it is too late. */
  keep(tick: number): void {
    if (!this.kept.add(tick)) return;
    const { log } = this;
    for (let i = this.firstAfter(tick); log[i]?.goneAt <= tick + LONGEST_REPLACED_LIFE; i++) {
      const { lasting, passing } = log[i];
      if (!passing.some((since, at) => at % 3 === 2 && (since as number) <= tick)) continue;
      // In place, for the sake of a line of history that `redo` may bring back.
      Object.assign(log[i], { lasting: lasting.concat(passing), passing: NONE, passingBytes: 0 });
    }
  }

  /**
   * Frees so many bytes, by letting go of the oldest objects that were at no kept tick. It does nothing, and
   * gives false, unless that leaves `leastBytes` for the ticks that still have all of theirs.
   */
  thin(bytes: number, leastBytes: number, oldestTick: number): boolean {
    const { log, kept } = this;
    const start = this.firstAfter(kept.thinnedUntil);
    let end = start;
    for (let freed = 0; end < log.length && freed < bytes;) freed += log[end++].passingBytes;
    if (bytesOf(log.slice(end)) < leastBytes) return false;
    this.keep(oldestTick);
    kept.thinnedUntil = log[end - 1].goneAt;
    const thinned = log.slice(start, end).flatMap(withoutPassing);
    this.setLog([...log.slice(0, start), ...thinned, ...log.slice(end)]);
    return true;
  }

  /**
   * Has nodes stand for the objects of a tick, which is at or after the restore point `point`. Gives the
   * ids that must be restored for that.
   */
  show(tick: number, point = tick): number[] {
    const before = this.shown;
    const shown = (this.shown = new Map());
    for (const [tracker, [object, since]] of this.tenuresAfter(tick, point))
      shown.set(tracker, since <= tick ? object : standInFor(tracker));
    const moved: number[] = [];
    for (const tracker of new Set([...before.keys(), ...shown.keys()])) {
      if ((before.get(tracker) ?? tracker.object) !== (shown.get(tracker) ?? tracker.object))
        moved.push(tracker.id, ...(tracker.succession as Succession).holders);
    }
    return moved;
  }

  /** What a tracker's node stands for at the tick that is shown. */
  bindingOf(tracker: Tracker): Tracker {
    return tracker.succession ? bindingTo(this.shown.get(tracker), tracker) : tracker;
  }

  /** The place of each tracker, with its share of the bytes in a sample of ticks. */
  *byPlace(): Generator<[place: string, bytes: number]> {
    const { log } = this;
    const stride = Math.ceil(log.length / MOST_BLAMED_TICKS);
    const shares = new Map<Tracker, number>();
    for (let at = 0; at < log.length; at += stride) {
      const entries = log[at].lasting.concat(log[at].passing);
      const share = (bytesOf(log.slice(at, at + stride)) * 3) / entries.length;
      for (let i = 0; i < entries.length; i += 3)
        shares.set(entries[i] as Tracker, (shares.get(entries[i] as Tracker) ?? 0) + share);
    }
    for (const [tracker, bytes] of shares) if (tracker.parent) yield [tracker.place(), bytes];
  }

  forgetUntil(tick: number): void {
    this.kept.forgetBefore(tick);
    if (this.log[0]?.goneAt <= tick) this.setLog(this.log.slice(this.firstAfter(tick)));
  }

  /** Gives each tracker the object that it had at a restore point. None may be in the table by its object. */
  rewind(tick: number): void {
    const { readmit } = this;
    this.readmit = undefined;
    readmit?.();
    giveBack(this.tenuresAfter(tick));
    this.setLog(this.log.slice(0, this.firstAfter(tick)));
    this.kept = this.kept.until(tick);
    this.shown = new Map();
  }

  /** Call it just before a `rewind` to `tick` that may be taken back. */
  remember(tick: number): RememberedReplacements {
    const { log, kept } = this;
    const had = new Map([...this.tenuresAfter(tick).keys()].map((one) => [one, tenureOf(one)]));
    const readmit = (): void => {
      this.rewind(tick);
      this.setLog(log);
      this.kept = kept;
      giveBack(had);
    };
    const objectOf = (tracker: Tracker): unknown =>
      (had.get(tracker) ??
        (tracker.replacedAt > tick ? this.tenuresAfter(tick).get(tracker) : undefined))?.[0];
    return {
      bindingOf: (tracker) => bindingTo(objectOf(tracker), tracker),
      readmit: () => void (this.readmit = readmit),
    };
  }

  /** For each node that has been replaced since `point`, the first object that is kept and outlasted `tick`. */
  private tenuresAfter(tick: number, point = tick): Map<Tracker, Tenure> {
    const search = ++this.searches;
    const tenures = new Map<Tracker, Tenure>();
    const take = (entries: unknown[], goneAt: number): void => {
      for (let i = 0; i < entries.length; i += 3) {
        const tracker = entries[i] as Tracker;
        const succession = tracker.succession as Succession;
        if (succession.foundIn === search) continue;
        if (goneAt > tick) succession.foundIn = search;
        tenures.set(
          tracker,
          goneAt > tick ? (entries.slice(i + 1, i + 3) as Tenure) : tenureOf(tracker),
        );
      }
    };
    for (const { goneAt, lasting, passing } of this.log.slice(this.firstAfter(point))) {
      take(lasting, goneAt);
      take(passing, goneAt);
    }
    return tenures;
  }

  private replacementsAt(tick: number): Replacements {
    const { log } = this;
    const last = log[log.length - 1];
    if (last?.goneAt === tick) return last;
    if (last) [last.lasting, last.passing] = [trimmed(last.lasting), trimmed(last.passing)];
    this.bytes += TICK_BYTES;
    log.push({ goneAt: tick, bytes: TICK_BYTES, lasting: [], passing: [], passingBytes: 0 });
    return log[log.length - 1];
  }

  private firstAfter(tick: number): number {
    return lastWhere(this.log, ({ goneAt }) => goneAt <= tick) + 1;
  }

  private setLog(log: Replacements[]): void {
    this.log = log;
    this.bytes = bytesOf(log);
  }
}
