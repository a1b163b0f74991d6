import type { Snapshot, WireNode } from "./snapshot.js";
import type { SchemaVersion, Tree } from "./version.js";

/** Entries keep the indexes that clients know them by. */
function keepIndexes(
  version: SchemaVersion,
  collection: object,
  known: WireNode | undefined,
): void {
  const name = version.nameOf(collection);
  if (name === "ArraySchema") return;
  const { $items } = version.contentsOf(collection);
  const slots = known?.slots ?? [];
  let next = known?.nextIndex ?? 0;
  let indexes: number[];
  if (name === "MapSchema") {
    const byKey = new Map(slots.map((slot) => [slot.key, slot.index]));
    indexes = [...$items.keys()].map((key) => byKey.get(key as string) ?? next++);
  } else {
    const values = [...$items.values()];
    // A decoder that counts for itself is sent the whole set again if any entry goes.
    const canStay =
      version.keepsSetIndexes || slots.every((slot, i) => Object.is(slot.value, values[i]));
    // Clients list a set in the order that they were sent it, so only entries that are in order can stay.
    let at = canStay ? 0 : slots.length;
    indexes = values.map((value) => {
      while (at < slots.length && !Object.is(slots[at].value, value)) at++;
      return slots[at++]?.index ?? next++;
    });
  }
  version.renumber(collection, indexes, next);
}

/**
 * The ids that clients know restored objects by. An object keeps its own. One that stands where
 * another of its class stood takes over that id, so that clients' callbacks on it go on firing (S13).
 * A collection goes only by where it stands, because a client cannot follow one that moves.
 */
export function reuseRefIds(
  version: SchemaVersion,
  trees: Set<Tree>,
  before: Snapshot,
): Map<Tree, number> {
  const [top] = trees;
  const known = new Map<Tree, WireNode>([[top, before.get(0) as WireNode]]);
  for (const node of before.values()) {
    const { tree } = node;
    if (node.kind === "schema" && trees.has(tree) && node.id !== 0 && tree !== top)
      known.set(tree, node);
  }
  const taken = new Set(known.values());
  const ids = new Map<Tree, number>();
  for (const tree of trees) {
    const node = known.get(tree);
    if (node) ids.set(tree, node.id);
    if (!version.isInstance(tree)) keepIndexes(version, tree.ref, node);
    if (node?.kind !== "schema" && node?.kind !== "map") continue;
    for (const { field, key, child } of node.slots) {
      if (!child || taken.has(child)) continue;
      const standing = version.treeOf(
        field ? version.get(tree.ref, field) : version.contentsOf(tree.ref).$items.get(key),
      );
      if (
        !standing ||
        known.has(standing) ||
        standing.ref.constructor !== child.tree.ref.constructor
      )
        continue;
      known.set(standing, child);
      taken.add(child);
    }
  }
  return ids;
}
