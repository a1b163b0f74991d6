import type { Write } from "../graph/restore.js";
import { collectionType, fieldsOf, holdsChild, type FieldInfo } from "./fields.js";
import type { Resend, Root, SchemaVersion, Tree } from "./version.js";
import { versionOf } from "./versions.js";

/** Whether a write does more than a setter can tell clients, such as changing which objects are where. */
export function needsRelink({ binding, from, to }: Write): boolean {
  const { kind } = binding.adapter.type;
  if (kind !== "schema") return kind.startsWith("schema");
  const object = binding.object as object;
  // Either way round, because a restore that fails is undone.
  const unsets = (i: number): boolean => from.values[i] == null || to.values[i] == null;
  const isUntracked = (field: FieldInfo, i: number): boolean =>
    from.values[i] !== to.values[i] &&
    (holdsChild(field) || (unsets(i) && !versionOf(object)?.tracksUnset));
  return fieldsOf(object.constructor).some(isUntracked);
}

/** Collections learn what they hold from the field that they are put in. */
function typeCollections(version: SchemaVersion, tree: Tree): void {
  if (!version.isInstance(tree)) return;
  for (const field of fieldsOf(tree.ref.constructor)) {
    const type = collectionType(field.type);
    const child = type && version.treeOf(version.get(tree.ref, field));
    if (child) version.setChildType(child.ref, type[1]);
  }
}

/** An object that is in the world but not in the state must be whole when the game attaches it. */
export function resetDetached(writes: readonly Write[]): void {
  for (const { binding } of writes) {
    const version = versionOf(binding.object);
    const tree = version?.treeOf(binding.object);
    if (!version || !tree || tree.root) continue;
    typeCollections(version, tree);
    version.reset(tree);
  }
}

export interface Relinking {
  /** The ids that the trees are to have. Without it, those that were in the state keep theirs. */
  identify?(trees: Set<Tree>): Map<Tree, number>;
  /** Has Schema send everything anew. */
  resend?: Resend;
}

/** Rebuilds Schema's bookkeeping (parents, reference counts, filters) after raw writes. */
export function relink(
  version: SchemaVersion,
  root: Root,
  state: object,
  { identify, resend }: Relinking,
): Set<Tree> {
  const old = new Map(Object.entries(root.changeTrees).map(([id, tree]) => [tree, Number(id)]));
  for (const [tree, id] of old) {
    tree.root = undefined;
    root.refCount[id] = 0;
  }
  const trees = new Set([version.treeOf(state) as Tree]);
  for (const tree of trees) {
    tree.root = undefined;
    version.unlink(tree);
    typeCollections(version, tree);
    tree.forEachChild((child) => trees.add(child));
  }
  for (const tree of old.keys()) {
    if (trees.has(tree)) continue;
    version.reset(tree);
    old.delete(tree);
  }
  const ids = identify?.(trees) ?? old;
  // A count of zero would have Schema queue the whole object to be sent again.
  for (const id of ids.values()) root.refCount[id] = undefined;
  version.attach(root, [...trees], ids, resend);
  return trees;
}
