import { DoOverError } from "../../shared/errors.js";
import { limits } from "../../shared/limits.js";
import { formatPath } from "../../shared/world/path.js";
import { claim, release } from "./sharing.js";
import { Tracker, type Adapter, type TypedShadow } from "./tracker.js";

/** About what a removed object and its tracker take, apart from its contents. */
const OBJECT_BYTES = 400;

interface Grave {
  tracker: Tracker;
  bytes: number;
}

/** The trackers that a table had at one moment, whatever it has forgotten since. */
export interface RememberedTrackers {
  withId(id: number): Tracker | undefined;
  /** Gives them back to the table, so that `rewind` can go to that moment. */
  readmit(): void;
}

const isEntered = (tracker: Tracker): boolean => tracker.adapter.type.kind !== "opaque";

/** The trackers of the world's objects, and of removed ones that a rewind could bring back. */
export class TrackerTable {
  readonly live = new Set<Tracker>();
  /** About how much memory the removed objects hold. */
  removedBytes = 0;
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
  add(object: unknown, adapter: Adapter, tick: number, parent?: Tracker): Tracker {
    const tracker = new Tracker(this.nextId++, object, adapter);
    tracker.bornAt = tick;
    tracker.parent = parent;
    this.byId.set(tracker.id, tracker);
    this.enter(tracker);
    if (this.live.size > limits.objects) throw this.tooMany();
    return tracker;
  }

  remove(tracker: Tracker, tick: number): void {
    const contents = (tracker.memo as TypedShadow | undefined)?.bytes?.length ?? tracker.size * 16;
    this.leave(tracker);
    tracker.goneAt = tick;
    this.graves.push({ tracker, bytes: OBJECT_BYTES + contents });
    this.removedBytes += OBJECT_BYTES + contents;
  }

  /** Lets go of what was removed at or before a tick. */
  forgetUntil(tick: number): void {
    let count = 0;
    while (count < this.graves.length && this.graves[count].tracker.goneAt <= tick) count++;
    for (const grave of this.graves.splice(0, count)) this.forget(grave);
  }

  /** Takes the registry back to a tick at which `ids` were in the world. Every shadow is dropped. */
  rewind(ids: ReadonlyMap<number, unknown>, tick: number): void {
    for (const tracker of [...this.live]) this.remove(tracker, Infinity);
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
      this.graves.push(grave);
      this.removedBytes += grave.bytes;
    };
    const readmit = (): void => {
      for (const { grave, goneAt } of graves) {
        bury(grave);
        if (!this.live.has(grave.tracker)) grave.tracker.goneAt = goneAt;
      }
      for (const tracker of byId.values()) bury({ tracker, bytes: OBJECT_BYTES });
    };
    return { withId: (id) => byId.get(id), readmit };
  }

  clear(): void {
    for (const tracker of this.live) this.leave(tracker);
    this.byId.clear();
    this.graves = [];
    this.removedBytes = 0;
  }

  private enter(tracker: Tracker): void {
    this.live.add(tracker);
    if (isReference(tracker.object)) {
      this.byObject.set(tracker.object, tracker);
    }
    if (isEntered(tracker)) claim(tracker.object as object, this);
  }

  private leave(tracker: Tracker): void {
    this.live.delete(tracker);
    if (this.byObject.get(tracker.object) === tracker) this.byObject.delete(tracker.object);
    if (isEntered(tracker)) release(tracker.object as object, this);
    tracker.dropShadow();
    // A path through removed objects would keep them all, however long ago they left the window.
    tracker.parent = tracker.pinned = undefined;
    tracker.fresh = true;
    tracker.pins = tracker.hash = 0;
  }

  private forget({ tracker, bytes }: Grave): void {
    this.byId.delete(tracker.id);
    this.removedBytes -= bytes;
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
