import type { Tracker } from "./tracker.js";

/**
 * The tracker of the journal that has each live object, so that no room rewinds what another is using (W5).
 * It is not weak, so a journal must take out all of its own when it closes.
 */
const owners = new Map<unknown, Tracker>();
const shared = new WeakSet<object>();

/** Finds one journal's tracker for an object. Most are in the table that all journals share, and in no other. */
export class ObjectIndex {
  /** Those whose objects it does not own: they are opaque, or another journal's, or may have left. */
  private readonly unowned = new Map<unknown, Tracker>();

  find(object: unknown): Tracker | undefined {
    const tracker = owners.get(object);
    return tracker?.index === this ? tracker : this.unowned.get(object);
  }

  /** It takes the place of any other tracker that this journal has for the object. */
  add(tracker: Tracker): void {
    const { object, adapter } = tracker;
    const owner = owners.get(object)?.index ?? this;
    const isOpaque = adapter.type.kind === "opaque";
    tracker.index = this;
    if (owner === this && !isOpaque) return void owners.set(object, tracker);
    this.unowned.set(object, tracker);
    if (owner === this) owners.delete(object);
    else if (!isOpaque) shared.add(object as object);
  }

  delete(tracker: Tracker): void {
    const { object } = tracker;
    if (owners.get(object) === tracker) owners.delete(object);
    else if (this.unowned.get(object) === tracker) this.unowned.delete(object);
  }

  /** Lets another journal take a tracker's object. The tracker can still be found. */
  release(tracker: Tracker): void {
    if (owners.get(tracker.object) !== tracker) return;
    owners.delete(tracker.object);
    this.unowned.set(tracker.object, tracker);
  }

  /** Takes back what was released. */
  reclaim(tracker: Tracker): void {
    if (this.unowned.get(tracker.object) !== tracker) return;
    this.unowned.delete(tracker.object);
    this.add(tracker);
  }

  /** Two live recordings have reached it, or it has passed from this one to another. */
  isShared(object: object): boolean {
    return shared.has(object) || (owners.get(object)?.index ?? this) !== this;
  }
}
