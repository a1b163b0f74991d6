import { holdsChild } from "./adapters.js";
import {
  $changes,
  $childType,
  $refId,
  $values,
  OPERATION,
  collectionOf,
  collectionType,
  fieldsOf,
  treeOf,
  type Root,
  type SchemaInstance,
  type Synced,
  type Tree,
} from "./internals.js";
import type { Write } from "../../graph/restore.js";

/** Whether a write changes which Schema objects there are, or where: more than a setter can tell clients. */
export function reshapesSchema({ binding, from, to }: Write): boolean {
  const { kind } = binding.adapter.type;
  if (kind !== "schema") return kind.startsWith("schema");
  const changesChild = (field: ReturnType<typeof fieldsOf>[number], i: number): boolean =>
    holdsChild(field) && from.values[i] !== to.values[i];
  return fieldsOf((binding.object as object).constructor).some(changesChild);
}

/** Makes a detached object as good as new, so that attaching it sends it whole. */
export function resetDetached(tree: Tree): void {
  if (tree.root) return;
  const { paused } = tree;
  tree.recycle();
  tree.paused = paused;
  if (tree.ref[$refId] !== undefined) tree.ref[$refId] = undefined;
}

/** Collections learn what they hold from the field that they are put in. */
export function typeCollections(instance: SchemaInstance): void {
  for (const { type, index } of fieldsOf(instance.constructor)) {
    const child = collectionType(type) && (instance[$values][index] as Synced | undefined);
    if (treeOf(child)) collectionOf(child as Synced)[$childType] = collectionType(type)?.[1];
  }
}

function emptyQueues(root: Root): void {
  for (const queue of [root.changes, root.unreliableChanges]) queue.next = queue.tail = undefined;
}

/** Every tree under `state`, parents first, each cleared of all but what views may see of it. */
function clearTrees(state: Synced, root: Root): Set<Tree> {
  const trees = new Set([state[$changes]]);
  for (const tree of trees) {
    const { paused, visibleViews, tagViews, subscribedViews } = tree;
    // An id from another encoder means nothing here.
    if (tree.root && tree.root !== root) tree.ref[$refId] = undefined;
    tree.root = undefined;
    tree.recycle();
    Object.assign(tree, { paused, visibleViews, tagViews, subscribedViews, flags: 0 });
    if (tree._isSchema) typeCollections(tree.ref as SchemaInstance);
    tree.forEachChild((child) => trees.add(child));
  }
  return trees;
}

/**
 * Rebuilds Schema's bookkeeping (parents, reference counts, filters) after raw writes, leaving nothing
 * to be sent. `identify` may set each object's `$refId` first; one without gets a new id.
 */
export function relink(
  root: Root,
  state: Synced,
  identify?: (trees: Set<Tree>) => void,
): Set<Tree> {
  const old = Object.values(root.changeTrees);
  for (const tree of old) {
    tree.root = undefined;
    root.refCount[tree.ref[$refId] as number] = 0;
  }
  root.changeTrees = {};
  root.pendingFilterRefresh.length = 0;
  root.streamTrees.clear();
  emptyQueues(root);
  const trees = clearTrees(state, root);
  for (const tree of old) if (!trees.has(tree)) resetDetached(tree);
  identify?.(trees);
  // Flags are inherited from the parent that was added last, so that must be the one nearest the root.
  for (const tree of [...trees].reverse())
    tree.forEachChild((child, index) => child.addParent(tree.ref, index));
  // A count of zero would have Schema queue the whole object to be sent again.
  for (const { ref } of trees)
    if (ref[$refId] !== undefined) root.refCount[ref[$refId]] = undefined;
  state[$changes].setRoot(root);
  for (const tree of trees) tree.endEncode();
  emptyQueues(root);
  return trees;
}

/**
 * For a `Recording` whose Schema state has an encoder of the game's own: relinks it, and has its next
 * patch send everything under the root anew.
 */
export function relinkOwnEncoders(writes: readonly Write[], write: () => void): void {
  const trees = writes.filter(reshapesSchema).map(({ binding }) => treeOf(binding.object) as Tree);
  const roots = new Set(trees.map((tree) => tree.root).filter((root) => root !== undefined));
  const childrenOf = (root: Root): unknown[] => [
    ...(root.changeTrees[0].ref as SchemaInstance)[$values],
  ];
  const before = new Map([...roots].map((root) => [root, childrenOf(root)]));
  try {
    write();
  } finally {
    for (const [root, children] of before) resend(root, children);
    for (const tree of trees) {
      if (tree._isSchema) typeCollections(tree.ref as SchemaInstance);
      resetDetached(tree);
    }
  }
}

function resend(root: Root, before: unknown[]): void {
  const state = root.changeTrees[0].ref as SchemaInstance;
  const trees = relink(root, state, (attached) => {
    for (const { ref } of attached) if (ref !== state) ref[$refId] = undefined;
  });
  for (const { index } of fieldsOf(state.constructor)) {
    const replaces = treeOf(before[index]) ? OPERATION.deleteAndAdd : OPERATION.add;
    if (state[$values][index] == null) state[$changes].delete(index);
    else state[$changes].change(index, replaces);
  }
  for (const tree of trees) {
    if (tree.ref !== state) tree.forEachLive((index) => tree.change(index, OPERATION.add));
  }
}
