import { DoOverError } from "../../shared/errors.js";
import { limits } from "../../shared/limits.js";
import { formatPath } from "../../shared/world/path.js";
import { Grave, isOrdinary } from "./grave.js";
import { ObjectIndex } from "./object-index.js";
import { ObjectSizes, hidesMemory, ownBytesOf } from "./object-sizes.js";
import { ReplacedObjects, type Charge } from "./replaced-objects.js";
import { SettledChunks } from "./settled-chunks.js";
import { Tracker, type Adapter } from "./tracker.js";

/** The place that a removed object had is noted once for every so many bytes of them. */
const BYTES_PER_SAMPLE = 32 * 1024;

/** A grave with its places in the tables, and the tracker that some graves keep. */
const GRAVE_BYTES = 170;
const TRACKER_BYTES = 360;

const trackerOf = (entry: Tracker | Grave | undefined): Tracker | undefined =>
  entry instanceof Grave ? entry.tracker : entry;

const wasReset = (link: Tracker | undefined): boolean => link?.fresh === true;

/**
 * After a rewind a shadow is still good to compare with, unless it leads to a tracker that has left or
 * that stands for another object. Reading is also what applies path rules, and takes in a drifting value.
 */
const mustBeReadAnew = ({ rules, isSkipped, adapter, links, keyLinks }: Tracker): boolean =>
  Boolean(
    (rules && !isSkipped) || adapter.drifts || links?.some(wasReset) || keyLinks?.some(wasReset),
  );

/** The trackers that a table had at one moment, whatever it has forgotten since. */
export interface RememberedTrackers {
  withId(id: number): Tracker | undefined;
  /** Gives them back to the table, so that `rewind` can go to that moment. */
  readmit(): void;
}

export interface GivenIds {
  readonly byObject: ReadonlyMap<unknown, number>;
  /** Above every id that the earlier journal is known to have used. */
  readonly next: number;
}

/** The trackers of the world's objects, and of removed ones that a rewind could bring back. */
export class TrackerTable {
  readonly live = new Set<Tracker>();
  readonly chunks = new SettledChunks(this.live);
  readonly byObject = new ObjectIndex();
  replaced = new ReplacedObjects();
  private graveBytes = 0;
  /** The last tick at which an object left that may hold more memory than can be counted. */
  private lastUnsizedAt = -1;
  private readonly sizes = new ObjectSizes();
  private bytesToSample = 0;
  private readonly byId = new Map<number, Tracker | Grave>();
  private graves: Grave[] = [];
  private nextId = 0;
  private givenIds: GivenIds["byObject"] | undefined;

  /** About how much memory the removed and replaced objects hold. */
  get removedBytes(): number {
    return this.graveBytes + this.replaced.bytes;
  }

  /** Whether any that left after a tick may hold more than that. */
  hasUnsizedAfter(tick: number): boolean {
    return this.lastUnsizedAt > tick;
  }

  find(object: unknown): Tracker | undefined {
    return this.byObject.find(object);
  }

  withId(id: number): Tracker | undefined {
    return trackerOf(this.byId.get(id));
  }

  liveWithId(id: number): Tracker | undefined {
    const entry = this.byId.get(id);
    return entry instanceof Tracker ? entry : undefined;
  }

  /** Runs `work`, in which each of these objects gets the id that an earlier journal gave it. Others get higher ones. */
  withIds({ byObject, next }: GivenIds, work: () => void): void {
    this.nextId = Math.max(this.nextId, next);
    this.givenIds = byObject;
    work();
    this.givenIds = undefined;
  }

  /** An object that comes back after it was removed gets a new id. */
  add(object: unknown, adapter: Adapter, tick: number, parent?: Tracker, key?: unknown): Tracker {
    const tracker = new Tracker(this.givenIds?.get(object) ?? this.nextId++, object, adapter);
    tracker.bornAt = tick;
    tracker.parent = parent;
    if (typeof key === "string") tracker.firstKey = key;
    this.byId.set(tracker.id, tracker);
    this.enter(tracker);
    if (this.live.size > limits.objects) throw this.tooMany();
    return tracker;
  }

  remove(trackers: readonly Tracker[], tick: number): void {
    // Leaving takes away the shadows and the parents that sizes and places come from.
    for (const tracker of trackers) this.bury(this.graveOf(tracker, tick));
    for (const tracker of trackers) {
      this.leave(tracker);
      tracker.goneAt = tick;
      // A path through removed objects would keep them all, however long ago they left the window.
      tracker.parent = undefined;
    }
  }

  /** Has a tracker's node stand for another object from this tick on. */
  replace(tracker: Tracker, object: object, holder: Tracker, tick: number): void {
    this.replaced.add(tracker, holder, tick, this.sizes);
    if (hidesMemory(tracker)) this.lastUnsizedAt = tick;
    this.byObject.delete(tracker);
    tracker.object = object;
    this.byObject.add(tracker);
  }

  /** The tick up to which removed objects must be let go to free so many bytes, or else the last. */
  tickThatFrees(bytes: number): number {
    const { graves, replaced } = this;
    let tick = 0;
    for (let i = 0, j = 0; bytes > 0 && i + j < graves.length + replaced.log.length;) {
      const isGrave = j === replaced.log.length || graves[i]?.goneAt <= replaced.log[j].goneAt;
      const charge: Readonly<Charge> = isGrave ? graves[i++] : replaced.log[j++];
      bytes -= charge.bytes;
      tick = charge.goneAt;
    }
    return tick;
  }

  /** About how many bytes of the removed objects were at each place. */
  *removedByPlace(): Generator<[place: string, bytes: number]> {
    for (const { place, bytes } of this.graves) {
      if (place !== undefined) yield [place, Math.max(bytes, BYTES_PER_SAMPLE)];
    }
    yield* this.replaced.byPlace();
  }

  /** A sample of the places of the removed objects that could not be sized. */
  *unsizedByPlace(): Generator<[place: string, count: number]> {
    for (const { place, isUnsized } of this.graves) {
      if (place !== undefined && isUnsized) yield [place, 1];
    }
  }

  /** Lets go of what was removed at or before a tick. */
  forgetUntil(tick: number): void {
    let count = 0;
    while (count < this.graves.length && this.graves[count].goneAt <= tick) count++;
    for (const grave of this.graves.splice(0, count)) this.forget(grave);
    this.replaced.forgetUntil(tick);
  }

  /**
   * Takes the registry back to a tick at which `ids` were in the world, once all others have been removed.
   * The next `scan` must compare every tracker that is not settled.
   */
  rewind(ids: ReadonlyMap<number, unknown>, tick: number, scan: number): void {
    const { unsettled } = this.chunks;
    // A redacted value that is the same again keeps its later tracker.
    for (const tracker of unsettled) tracker.bornAt = Math.min(tracker.bornAt, tick);
    // These may be about to stand for another object.
    const entering = [...unsettled].filter(({ succession }) => succession);
    for (const tracker of entering) this.leave(tracker);
    const outdated = [...unsettled].filter(mustBeReadAnew);
    for (const tracker of outdated) tracker.reset();
    this.replaced.rewind(tick);
    this.graves = this.graves.filter((grave) => {
      const isAlive = ids.has(grave.id);
      grave.goneAt = isAlive ? Infinity : Math.min(grave.goneAt, tick + 1);
      if (!isAlive && grave.bornAt <= tick) return true;
      this.forget(grave);
      if (isAlive) entering.push(grave.tracker);
      return false;
    });
    for (const tracker of entering) {
      this.byId.set(tracker.id, tracker);
      this.enter(tracker);
    }
    for (const tracker of entering.concat(outdated)) tracker.changedIn = scan;
  }

  /** Call it before a `rewind` to `tick` that may be taken back. */
  remember(tick: number): RememberedTrackers {
    const lists = [[...this.chunks.unsettled], ...this.chunks.list.map(({ members }) => members)];
    const graves = this.graves.map((grave) => ({ grave, goneAt: grave.goneAt }));
    const replaced = this.replaced.remember(tick);
    // Most commits stand, and need no more than the lists.
    let byId: Map<number, Tracker | Grave> | undefined;
    const had = (): Map<number, Tracker | Grave> =>
      (byId ??= new Map(
        [...lists.flat(), ...graves.map(({ grave }) => grave)].map((one) => [one.id, one]),
      ));
    const readmit = (): void => {
      for (const { grave, goneAt } of graves) {
        if (this.byId.get(grave.id) instanceof Tracker) continue;
        grave.goneAt = goneAt;
        if (!this.byId.has(grave.id)) this.bury(grave);
      }
      for (const [id, entry] of had()) {
        const now = this.byId.get(id);
        if (!now) this.bury(new Grave(trackerOf(entry) as Tracker, Infinity, 0));
        else if (now instanceof Grave && entry instanceof Tracker) now.goneAt = Infinity;
      }
      replaced.readmit();
    };
    const withId = (id: number): Tracker | undefined => {
      // One that the table still has may have been given another tracker since.
      const tracker = had().has(id) ? trackerOf(this.byId.get(id) ?? had().get(id)) : undefined;
      return tracker && replaced.bindingOf(tracker);
    };
    return { withId, readmit };
  }

  clear(): void {
    for (const tracker of this.live) {
      this.leave(tracker);
      tracker.parent = tracker.pinned = undefined;
    }
    this.chunks.clear();
    this.byId.clear();
    this.graves = [];
    this.replaced = new ReplacedObjects();
    this.graveBytes = 0;
  }

  private enter(tracker: Tracker): void {
    this.live.add(tracker);
    this.chunks.enter(tracker);
    if (isReference(tracker.object)) this.byObject.add(tracker);
  }

  private leave(tracker: Tracker): void {
    this.live.delete(tracker);
    this.chunks.leave(tracker);
    this.byObject.delete(tracker);
    tracker.reset();
  }

  private graveOf(tracker: Tracker, tick: number): Grave {
    const overhead = GRAVE_BYTES + (isOrdinary(tracker) ? 0 : TRACKER_BYTES);
    const bytes = ownBytesOf(tracker) + this.sizes.ofContents(tracker) + overhead;
    if (hidesMemory(tracker)) this.lastUnsizedAt = tick;
    const isSample = (this.bytesToSample -= bytes) < 0;
    // Finding a place takes a step for each level, and a linked list has many.
    if (isSample) this.bytesToSample = Math.max(BYTES_PER_SAMPLE, tracker.depth * GRAVE_BYTES);
    return new Grave(tracker, tick, bytes, isSample ? tracker.place() : undefined);
  }

  private bury(grave: Grave): void {
    this.byId.set(grave.id, grave);
    this.graves.push(grave);
    this.graveBytes += grave.bytes;
  }

  private forget(grave: Grave): void {
    this.byId.delete(grave.id);
    this.graveBytes -= grave.bytes;
  }

  /** Names the deepest path under which most of the objects lie. */
  private tooMany(): DoOverError {
    const sizes = new Map<Tracker | undefined, number>();
    let culprit: Tracker | undefined;
    for (const tracker of [...this.live].reverse()) {
      const size = (sizes.get(tracker) ?? 0) + 1;
      sizes.set(tracker.parent, (sizes.get(tracker.parent) ?? 0) + size);
      if (size > this.live.size / 2) culprit ??= tracker;
    }
    const path = formatPath(culprit?.path() ?? []);
    return new DoOverError(
      "limit",
      `The world has more than ${limits.objects} objects, most of them under ${path}. Exclude that path, or keep its data in a typed array.`,
    );
  }
}

/** Whether a value is recorded as a reference to a node. */
export function isReference(value: unknown): boolean {
  const type = typeof value;
  return type === "object" ? value !== null : type === "function" || type === "symbol";
}
