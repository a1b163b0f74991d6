import { renumber } from "./adapters.js";
import {
  $refId,
  $values,
  collectionOf,
  treeOf,
  type Collection,
  type SchemaInstance,
  type Synced,
  type Tree,
} from "./internals.js";
import type { Snapshot, WireNode } from "./snapshot.js";

function setId(ref: Synced, id: number | undefined): void {
  if (ref[$refId] !== id)
    Object.defineProperty(ref, $refId, { value: id, enumerable: false, writable: true });
}

/** Entries keep the indexes that clients know them by. */
function keepIndexes(collection: Collection, known: WireNode | undefined): void {
  const slots = known?.slots ?? [];
  let next = known?.nextIndex ?? 0;
  let indexes: number[];
  if (collection.journal) {
    const byKey = new Map(slots.map((slot) => [slot.key, slot.index]));
    indexes = [...collection.$items.keys()].map((key) => byKey.get(key as string) ?? next++);
  } else {
    // Clients list a set in the order that they were sent it, so only entries that are in order can stay.
    let at = 0;
    indexes = [...collection.$items.values()].map((value) => {
      while (at < slots.length && !Object.is(slots[at].value, value)) at++;
      return slots[at++]?.index ?? next++;
    });
  }
  renumber(collection, indexes, next);
}

/**
 * Gives restored objects the ids that clients know. An object keeps its own. One that stands where
 * another of its class stood takes over that id, so that clients' callbacks on it go on firing (S13).
 * A collection goes only by where it stands, because a client cannot follow one that moves.
 */
export function reuseRefIds(trees: Set<Tree>, before: Snapshot): void {
  const [top] = trees;
  const known = new Map<Tree, WireNode>([[top, before.values().next().value as WireNode]]);
  for (const node of before.values()) {
    const tree = treeOf(node.ref) as Tree;
    if (tree._isSchema && trees.has(tree) && node.id !== 0 && tree !== top) known.set(tree, node);
  }
  const taken = new Set(known.values());
  for (const tree of trees) {
    const node = known.get(tree);
    const collection = tree._isSchema ? undefined : collectionOf(tree.ref);
    setId(tree.ref, node?.id);
    if (collection && !collection.items) keepIndexes(collection, node);
    if (node?.kind !== "schema" && node?.kind !== "map") continue;
    for (const { index, key, child } of node.slots) {
      if (!child || taken.has(child)) continue;
      const standing = treeOf(
        collection ? collection.$items.get(key) : (tree.ref as SchemaInstance)[$values][index],
      );
      if (!standing || known.has(standing) || standing.ref.constructor !== child.ref.constructor)
        continue;
      known.set(standing, child);
      taken.add(child);
    }
  }
}
