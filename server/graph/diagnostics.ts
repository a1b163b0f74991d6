import { formatPath } from "../../shared/world/path.js";
import type { OpaqueAdapter } from "./classify.js";
import type { Journal } from "./journal.js";
import type { Tracker, TypedShadow } from "./tracker.js";

/** Something in the game's world that is kept by reference. */
export interface Skipped {
  path: string;
  type: string;
  reason: string;
}

/** What one part of the world adds to every capture. */
export interface PathCost {
  path: string;
  objects: number;
  /** Values compared each tick. 64 bytes of a typed array count as one. */
  values: number;
}

const MOST_SKIPPED = 40;
const MOST_PATHS = 8;
/** The root, the world, and two keys: `state.players`. */
const PATH_DEPTH = 3;

export function inGameWorld(tracker: Tracker): boolean {
  let top = tracker;
  while (top.parent?.parent) top = top.parent;
  return top.parent?.keyOf(top) === "world";
}

/** What is not entered, apart from functions and DoOver's own objects, which nobody expects to be. */
export function skippedIn(journal: Journal): Skipped[] {
  const skipped: Skipped[] = [];
  for (const tracker of journal.trackers.live) {
    const { type, reason } = tracker.adapter as OpaqueAdapter;
    if (type.kind !== "opaque" || ["function", "symbol", "redacted", "DoOver"].includes(reason))
      continue;
    if (!inGameWorld(tracker)) continue;
    if (
      skipped.push({ path: formatPath(tracker.path()), type: type.name, reason }) === MOST_SKIPPED
    )
      break;
  }
  return skipped;
}

export function costliestPaths(journal: Journal): PathCost[] {
  const groups = new Map<Tracker, Tracker>();
  const costs = new Map<Tracker, Omit<PathCost, "path">>();
  for (const tracker of journal.compared()) {
    const { parent } = tracker;
    const inCollection = parent && !["object", "schema"].includes(parent.adapter.type.kind);
    const group =
      (parent && (tracker.depth > PATH_DEPTH || inCollection) && groups.get(parent)) || tracker;
    groups.set(tracker, group);
    const cost = costs.get(group) ?? { objects: 0, values: 0 };
    const bytes = (tracker.memo as TypedShadow | undefined)?.bytes?.length ?? 0;
    costs.set(group, {
      objects: cost.objects + 1,
      values: cost.values + tracker.size + Math.ceil(bytes / 64),
    });
  }
  return [...costs]
    .filter(([tracker]) => tracker.parent)
    .sort(([, a], [, b]) => b.values - a.values)
    .slice(0, MOST_PATHS)
    .map(([tracker, cost]) => ({ path: formatPath(tracker.path()), ...cost }));
}
