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
/** A number that keeps changing is noted only once between two checksums. */
const RECENT_SCANS = 120;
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

/** How little of a world changes, and so what `restorePointMs` and `still` could save. */
export interface Activity {
  objects: number;
  /** Those that are synced or have lately changed, which `restorePointMs` still compares at every tick. */
  activeObjects: number;
  /** Large parts in which nothing has lately changed, most values first. */
  unchangedPaths: PathCost[];
}

interface Cost extends Omit<PathCost, "path"> {
  changed: boolean;
}

/** Most values first. */
function costsByPath(journal: Journal, compared: Tracker[]): [Tracker, Cost][] {
  const groups = new Map<Tracker, Tracker>();
  const costs = new Map<Tracker, Cost>();
  for (const tracker of compared) {
    const { parent } = tracker;
    const inCollection = parent && !["object", "schema"].includes(parent.adapter.type.kind);
    const group =
      (parent && (tracker.depth > PATH_DEPTH || inCollection) && groups.get(parent)) || tracker;
    groups.set(tracker, group);
    const cost = costs.get(group) ?? { objects: 0, values: 0, changed: false };
    const bytes = (tracker.memo as TypedShadow | undefined)?.bytes?.length ?? 0;
    costs.set(group, {
      objects: cost.objects + 1,
      values: cost.values + tracker.size + Math.ceil(bytes / 64),
      changed: cost.changed || journal.changedLately(tracker, RECENT_SCANS),
    });
  }
  return [...costs]
    .filter(([tracker]) => tracker.parent)
    .sort(([, a], [, b]) => b.values - a.values);
}

const listed = (costs: [Tracker, Cost][]): PathCost[] =>
  costs.slice(0, MOST_PATHS).map(([tracker, { objects, values }]) => ({
    path: formatPath(tracker.path()),
    objects,
    values,
  }));

export const costliestPaths = (journal: Journal): PathCost[] =>
  listed(costsByPath(journal, journal.compared()));

export function activityOf(journal: Journal): Activity {
  const compared = journal.compared();
  const costs = costsByPath(journal, compared);
  const least = costs.reduce((sum, [, { values }]) => sum + values, 0) / 20;
  const isActive = (tracker: Tracker): boolean =>
    tracker.adapter.type.kind.startsWith("schema") || journal.changedLately(tracker, RECENT_SCANS);
  const unchanged = costs.filter(
    ([top, cost]) => top.zone === "world" && !cost.changed && cost.values >= least,
  );
  return {
    objects: compared.length,
    activeObjects: compared.filter(isActive).length,
    unchangedPaths: listed(unchanged),
  };
}
