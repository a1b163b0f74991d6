import { DoOverError } from "../../shared/errors.js";
import { limits } from "../../shared/limits.js";
import { formatPath } from "../../shared/world/path.js";
import { ObjectSizes, hidesMemory } from "./object-sizes.js";
import { claim, release } from "./sharing.js";
import { Tracker, type Adapter } from "./tracker.js";

/** The place that a removed object had is noted once for every so many bytes of them. */
const BYTES_PER_SAMPLE = 32 * 1024;

interface Grave {
  tracker: Tracker;
  bytes: number;
  hidesMemory: boolean;
  place: string | undefined;
}

/** The trackers that a table had at one moment, whatever it has forgotten since. */
export interface RememberedTrackers {
  withId(id: number): Tracker | undefined;
  /** Gives them back to the table, so that `rewind` can go to that moment. */
  readmit(): void;
}

/** The trackers of the world's objects, and of removed ones that a rewind could bring back. */
export class TrackerTable {
  readonly live = new Set<Tracker>();
  /** About how much memory the removed objects hold. */
  removedBytes = 0;
  /** How many of them may hold more than that. */
  removedUnsized = 0;
  private readonly sizes = new ObjectSizes();
  private bytesToSample = 0;
  private readonly byObject = new Map<unknown, Tracker>();
  private readonly byId = new Map<number, Tracker>();
  private graves: Grave[] = [];
  private nextId = 0;

  find(object: unknown): Tracker | undefined {
    return this.byObject.get(object);
  }

  withId(id: number): Tracker | undefined {
    return this.byId.get(id);
  }

  /** What was there when the recording began and is still within reach of a rewind, in order of id. */
  firstBorn(): Tracker[] {
    return [...this.byId.values()].filter(({ bornAt }) => bornAt === 0).sort((a, b) => a.id - b.id);
  }

  /** An object that comes back after it was removed gets a new id. */
  add(object: unknown, adapter: Adapter, tick: number, parent?: Tracker, key?: unknown): Tracker {
    const tracker = new Tracker(this.nextId++, object, adapter);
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
    for (const tracker of trackers) this.bury(this.graveOf(tracker));
    for (const tracker of trackers) {
      this.leave(tracker);
      tracker.goneAt = tick;
    }
  }

  /** The tick up to which removed objects must be let go to free so many bytes, or else the last. */
  tickThatFrees(bytes: number): number {
    const last = this.graves.find((grave) => (bytes -= grave.bytes) <= 0) ?? this.graves.at(-1);
    return last?.tracker.goneAt ?? 0;
  }

  /** About how many bytes of the removed objects were at each place. */
  *removedByPlace(): Generator<[place: string, bytes: number]> {
    for (const { place, bytes } of this.graves) {
      if (place !== undefined) yield [place, Math.max(bytes, BYTES_PER_SAMPLE)];
    }
  }

  /** A sample of the places of the removed objects that could not be sized. */
  *unsizedByPlace(): Generator<[place: string, count: number]> {
    for (const { place, hidesMemory } of this.graves) {
      if (place !== undefined && hidesMemory) yield [place, 1];
    }
  }

  /** Lets go of what was removed at or before a tick. */
  forgetUntil(tick: number): void {
    let count = 0;
    while (count < this.graves.length && this.graves[count].tracker.goneAt <= tick) count++;
    for (const grave of this.graves.splice(0, count)) this.forget(grave);
  }

  /** Takes the registry back to a tick at which `ids` were in the world. Every shadow is dropped. */
  rewind(ids: ReadonlyMap<number, unknown>, tick: number): void {
    this.remove([...this.live], Infinity);
    this.graves = this.graves.filter((grave) => {
      const { tracker } = grave;
      const alive = ids.has(tracker.id);
      tracker.goneAt = alive ? Infinity : Math.min(tracker.goneAt, tick + 1);
      if (!alive && tracker.bornAt <= tick) return true;
      this.forget(grave);
      if (alive) {
        this.byId.set(tracker.id, tracker);
        this.enter(tracker);
      }
      return false;
    });
  }

  /** Call it before a `rewind` that may be taken back. */
  remember(): RememberedTrackers {
    const byId = new Map(this.byId);
    const graves = this.graves.map((grave) => ({ grave, goneAt: grave.tracker.goneAt }));
    const bury = (grave: Grave): void => {
      if (this.byId.has(grave.tracker.id)) return;
      this.byId.set(grave.tracker.id, grave.tracker);
      this.bury(grave);
    };
    const readmit = (): void => {
      for (const { grave, goneAt } of graves) {
        bury(grave);
        if (!this.live.has(grave.tracker)) grave.tracker.goneAt = goneAt;
      }
      for (const tracker of byId.values())
        bury({ tracker, bytes: 0, hidesMemory: false, place: undefined });
    };
    return { withId: (id) => byId.get(id), readmit };
  }

  clear(): void {
    for (const tracker of this.live) this.leave(tracker);
    this.byId.clear();
    this.graves = [];
    this.removedBytes = this.removedUnsized = 0;
  }

  private enter(tracker: Tracker): void {
    this.live.add(tracker);
    if (isReference(tracker.object)) {
      this.byObject.set(tracker.object, tracker);
    }
    claim(tracker, this);
  }

  private leave(tracker: Tracker): void {
    this.live.delete(tracker);
    if (this.byObject.get(tracker.object) === tracker) this.byObject.delete(tracker.object);
    release(tracker, this);
    tracker.dropShadow();
    // A path through removed objects would keep them all, however long ago they left the window.
    tracker.parent = tracker.pinned = undefined;
    tracker.fresh = true;
    tracker.pins = tracker.hash = 0;
  }

  private graveOf(tracker: Tracker): Grave {
    const bytes = this.sizes.of(tracker);
    const isSample = (this.bytesToSample -= bytes) < 0;
    if (isSample) this.bytesToSample = BYTES_PER_SAMPLE;
    const place = isSample ? tracker.place() : undefined;
    return { tracker, bytes, hidesMemory: hidesMemory(tracker), place };
  }

  private bury(grave: Grave): void {
    this.graves.push(grave);
    this.removedBytes += grave.bytes;
    if (grave.hidesMemory) this.removedUnsized++;
  }

  private forget(grave: Grave): void {
    this.byId.delete(grave.tracker.id);
    this.removedBytes -= grave.bytes;
    if (grave.hidesMemory) this.removedUnsized--;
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
