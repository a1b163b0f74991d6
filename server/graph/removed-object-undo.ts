import type { World } from "../../shared/world/node.js";
import type { Journal } from "./journal.js";
import type { Resolver, Write } from "./restore.js";
import { unsettledPart } from "./settled-world.js";
import { isSnapshot } from "./snapshots.js";
import { Tracker } from "./tracker.js";

/**
 * What objects that had left the world held before a scrub wrote to them. A closure may still have
 * one, such as a boss that it checks for dead, and must not see where the bar has been.
 */
export class RemovedObjectUndo {
  private readonly undoing = new Map<unknown, Write>();

  constructor(private readonly journal: Journal) {}

  /** Call it with the writes of each restore that succeeds. */
  note(writes: readonly Write[]): void {
    for (const { binding, from, to } of writes) {
      if (!(binding instanceof Tracker) || this.journal.trackers.find(binding.object)) continue;
      if (isSnapshot(binding.object)) continue;
      const before = this.undoing.get(binding.object)?.to ?? from;
      this.undoing.set(binding.object, { binding, from: to, to: before });
    }
  }

  /** The writes that put back those which are no part of `world`. */
  writesBeside(world: World, resolver: Resolver): Write[] {
    if (this.undoing.size === 0) return [];
    const shown = new Set(
      [...unsettledPart(world).keys()].map((id) => resolver.bindingOf(id)?.object),
    );
    return [...this.undoing.values()].filter(
      ({ binding: { object }, from, to }) =>
        from !== to && !shown.has(object) && !this.journal.isShared(object as object),
    );
  }

  /** For when the game's code may have changed them. */
  clear(): void {
    this.undoing.clear();
  }
}
