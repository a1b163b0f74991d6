import type { Nodes } from "../../../shared/world/mismatch.js";
import { Ref } from "../../../shared/world/node.js";
import { formatPath } from "../../../shared/world/path.js";
import type { Journal } from "../../graph/journal.js";

const sameCells = (a: ArrayLike<unknown>, b: ArrayLike<unknown>): boolean =>
  a.length === b.length &&
  Array.from(a).every((x, i) => (x instanceof Ref ? x.id === Object(b[i]).id : Object.is(x, b[i])));

/** The paths of the objects that another room also has, and that differ between two copies of a world. */
export function* changedAndShared(journal: Journal, before: Nodes, now: Nodes): Generator<string> {
  for (const tracker of journal.trackers.live) {
    if (tracker.kept || tracker.adapter.type.kind === "opaque") continue;
    if (!journal.isShared(tracker.object as object)) continue;
    const [a, b] = [before.get(tracker.id), now.get(tracker.id)];
    if (!a || !b || a === b || (sameCells(a.keys, b.keys) && sameCells(a.values, b.values)))
      continue;
    yield formatPath(tracker.path());
  }
}
