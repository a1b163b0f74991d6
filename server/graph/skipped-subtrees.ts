import type { Tracker } from "./tracker.js";

/** Everything that can be reached from a tracker, apart from itself. */
function reachableFrom(top: Tracker): Tracker[] {
  const found = [top];
  const seen = new Set(found);
  const add = (link: Tracker | undefined): void => {
    if (link === undefined || link === top) return;
    // Most have one holder, and so cannot be met twice.
    if (link.holders === 1 || seen.size < seen.add(link).size) found.push(link);
  };
  for (const { links, keyLinks } of found) {
    links?.forEach(add);
    keyLinks?.forEach(add);
  }
  return found.slice(1);
}

function cannotChange({ adapter, object, rules }: Tracker): boolean {
  const { kind, props } = adapter.type;
  if (kind === "opaque") return true;
  const plain = (kind === "object" || kind === "array") && !props && !rules?.excludesKeys;
  return plain && adapter.scan !== undefined && Object.isFrozen(object);
}

/**
 * The parts of a world that are not compared: what is frozen all the way down, and what the game
 * has declared still. Such a tracker pins what it holds, so that it stays in the world unvisited.
 */
export class SkippedSubtrees {
  /** Trackers that lost their last pin. */
  readonly loosened: Tracker[] = [];
  /** Grows whenever the set of skipped trackers changes. */
  changes = 0;
  /** What is still, with the tick since which it has held the same objects. */
  private readonly declared = new Map<Tracker, number>();

  /** `onToggle` is called when a tracker begins or ceases to be skipped. */
  constructor(private readonly onToggle: (tracker: Tracker) => void) {}

  /** Stops comparing each new tracker that can never change. Children come after their parents. */
  skipFrozen(created: readonly Tracker[]): void {
    const inert = (child: Tracker): boolean =>
      child.pinned !== undefined && !this.declared.has(child);
    for (let i = created.length - 1; i >= 0; i--) {
      const tracker = created[i];
      if (tracker.pinned || !cannotChange(tracker)) continue;
      const children = tracker.children();
      if (children.every(inert)) this.hold(tracker, children);
    }
  }

  skipStill(tracker: Tracker, tick: number): void {
    // It is frozen all the way down. If it were ever released, no walk would come to it through a frozen holder.
    if (tracker.pinned && !this.declared.has(tracker)) return;
    this.declared.set(tracker, tick);
    this.hold(tracker, reachableFrom(tracker));
  }

  /** After a reference changed somewhere under a still object. */
  refresh(tick: number): void {
    for (const tracker of this.declared.keys()) this.skipStill(tracker, tick);
  }

  /** Lists of all that is still. They may overlap. */
  *stillObjects(): Generator<readonly Tracker[]> {
    yield [...this.declared.keys()];
    for (const { pinned = [] } of this.declared.keys()) yield pinned;
  }

  isDeclared(tracker: Tracker): boolean {
    return this.declared.has(tracker);
  }

  release(tracker: Tracker): void {
    this.declared.delete(tracker);
    this.hold(tracker, undefined);
  }

  /** Releases what was declared still after a tick, or has held other objects since. */
  releaseAfter(tick: number): void {
    for (const [tracker, since] of this.declared) if (since > tick) this.release(tracker);
  }

  private hold(tracker: Tracker, held: Tracker[] | undefined): void {
    if (held === tracker.pinned) return;
    if (held?.length || tracker.pinned?.length) this.changes++;
    for (const member of held ?? []) member.pins++;
    for (const member of tracker.pinned ?? []) if (--member.pins === 0) this.loosened.push(member);
    const toggles = !held || !tracker.pinned;
    tracker.pinned = held;
    if (toggles) this.onToggle(tracker);
  }
}
