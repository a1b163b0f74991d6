import type { Nodes } from "../../../shared/world/mismatch.js";
import { Ref } from "../../../shared/world/node.js";
import { formatPath } from "../../../shared/world/path.js";
import type { Journal } from "../../graph/journal.js";

const sameCells = (a: ArrayLike<unknown>, b: ArrayLike<unknown>): boolean =>
  a.length === b.length &&
  Array.from(a).every((x, i) => (x instanceof Ref ? x.id === Object(b[i]).id : Object.is(x, b[i])));

/** Finds the objects that change during play and that another room also has. */
export class SharedObjects {
  readonly paths = new Set<string>();
  private readonly changed = new WeakSet<object>();

  /** Notes what differs between two copies of the checked room's world. */
  compare(journal: Journal, before: Nodes, now: Nodes): void {
    for (const tracker of journal.trackers.live) {
      if (tracker.kept || tracker.adapter.type.kind === "opaque") continue;
      const [a, b] = [before.get(tracker.id), now.get(tracker.id)];
      if (!a || !b || a === b || (sameCells(a.keys, b.keys) && sameCells(a.values, b.values)))
        continue;
      this.changed.add(tracker.object as object);
    }
    this.findIn(journal);
  }

  /** Looks in any room's world. What the first room has used up does not change again in a second. */
  findIn(journal: Journal): void {
    for (const tracker of journal.trackers.live) {
      const object = tracker.object as object;
      if (this.changed.has(object) && journal.isShared(object))
        this.paths.add(formatPath(tracker.path()));
    }
  }
}
