import { writeMap } from "../../graph/adapters/collections.js";
import { compiling } from "../../graph/adapters/compile.js";
import { scanFields } from "../../graph/adapters/objects.js";
import { differs, type Scan } from "../../graph/tracker.js";
import { requireMembers } from "../require-members.js";
import { OPERATION, type CollectionName, type SchemaVersion } from "../version.js";
import {
  $changes,
  $childType,
  $refId,
  $values,
  MEMBERS,
  targetOf,
  type Bag,
  type Instance,
  type KeyMap,
  type Keyed,
  type List,
  type Root,
  type Stream,
  type Synced,
  type Tree,
} from "./internals.js";
import { viewAccess } from "./views.js";

const NAMES = [
  "MapSchema",
  "ArraySchema",
  "SetSchema",
  "CollectionSchema",
  "StreamSchema",
] as const;

// A bundler may rename the class, and its name is how a rebuild finds it again.
const nameOf = (collection: object): CollectionName | undefined =>
  NAMES[((collection.constructor as { COLLECTION_KIND?: number }).COLLECTION_KIND ?? 0) - 1];

function emptyQueues(root: Root): void {
  for (const queue of [root.changes, root.unreliableChanges]) queue.next = queue.tail = undefined;
}

function setId({ ref }: Tree, id: number | undefined): void {
  if (ref[$refId] !== id)
    Object.defineProperty(ref, $refId, { value: id, enumerable: false, writable: true });
}

/** Schema 5, of Colyseus 0.18. */
export const schema5: SchemaVersion = {
  insertsItems: true,
  keepsSetIndexes: true,
  releasesById: true,
  replacesChildren: true,
  tracksUnset: true,

  check(object) {
    const tree = (object as Synced)[$changes];
    requireMembers("ChangeTree", tree, MEMBERS.ChangeTree);
    if (tree.root) requireMembers("Root", tree.root, MEMBERS.Root);
    const name = tree._isSchema ? "Schema" : nameOf(object);
    if (name) requireMembers(name, tree.refTarget, MEMBERS[name]);
    const { journal, _stream } = tree.refTarget as KeyMap;
    if (name === "MapSchema") requireMembers("MapJournal", journal, MEMBERS.MapJournal);
    if (!tree._isSchema && _stream) requireMembers("StreamState", _stream, MEMBERS.StreamState);
  },
  checkView: (view) => requireMembers("StateView", view, MEMBERS.StateView),
  treeOf: (value) =>
    typeof value === "object" && value !== null && Object.hasOwn(value, $changes)
      ? (value as Synced)[$changes]
      : undefined,
  isInstance: (tree: Tree) => tree._isSchema,

  get: (instance: Instance, { index }) => instance[$values][index],
  set(instance: Instance, { index }, value) {
    instance[$values][index] = value;
  },
  ownKeysOf: Object.keys,
  scanOf(fields) {
    const indexes = fields.map((field) => field.index);
    const loop: Scan = (tracker, scanner) => {
      if (!scanFields(tracker, scanner, indexes.length)) return false;
      const synced = (tracker.object as Instance)[$values];
      for (let i = 0; i < indexes.length; i++) {
        const value = synced[indexes[i]];
        if (differs(tracker, i, value)) scanner.cell(tracker, i, value);
      }
      return true;
    };
    return compiling(loop, { synced: { under: $values, indexes }, inheritsKeys: true });
  },
  maskOf: (_class, tag) => tag,
  encoderOf: (instance: Instance, { index }) => instance[$changes].encDescriptor.encoders[index],

  nameOf,
  contentsOf: targetOf<List & Keyed>,
  setItems(array, items) {
    const list = { items: items.slice(), tmpItems: items.slice(), deletedIndexes: [] };
    Object.assign(targetOf<List>(array), list satisfies Partial<List>);
  },
  childTypeOf: (collection) => targetOf(collection)[$childType],
  setChildType(collection, type) {
    targetOf(collection)[$childType] = type;
  },
  indexesOf: (map: KeyMap) => map.journal.indexByKey,
  nextIndexOf: (collection: Partial<KeyMap & Stream & Bag>) =>
    collection.journal?.nextIndex ?? collection.$nextPosition ?? collection.$refId ?? 0,
  renumber(collection: KeyMap | Stream | Bag, indexes, next) {
    const { $items } = collection;
    if ("journal" in collection) {
      const { journal } = collection;
      journal.reset();
      [...$items.keys()].forEach((key, i) => journal.setIndex(indexes[i], key as string));
      journal.nextIndex = next;
      return;
    }
    const values = [...$items.values()];
    writeMap($items, indexes, values);
    if ("_itemIndex" in collection) {
      writeMap(collection._itemIndex, values, indexes);
      collection.$nextPosition = next;
    } else {
      collection.deletedItems = {};
      collection.$refId = next;
    }
  },

  idOf: (tree: Tree) => tree.ref[$refId],
  reset(tree: Tree) {
    const { paused } = tree;
    tree.recycle();
    tree.paused = paused;
    setId(tree, undefined);
  },
  unlink(tree: Tree) {
    const { paused, visibleViews, tagViews, subscribedViews } = tree;
    tree.recycle();
    Object.assign(tree, { paused, visibleViews, tagViews, subscribedViews, flags: 0 });
  },
  attach(root: Root, trees: Tree[], ids, resend) {
    root.changeTrees = {};
    root.pendingFilterRefresh.length = 0;
    root.streamTrees.clear();
    emptyQueues(root);
    for (const tree of trees) setId(tree, ids.get(tree));
    // Flags are inherited from the parent that was added last, so that must be the one nearest the root.
    for (const tree of [...trees].reverse())
      tree.forEachChild((child, index) => child.addParent(tree.ref, index));
    trees[0].setRoot(root);
    for (const tree of trees) tree.endEncode();
    emptyQueues(root);
    if (!resend) return;
    const [top, ...others] = trees;
    for (const [index, operation] of resend) {
      if (operation === OPERATION.delete) top.delete(index);
      else top.change(index, operation);
    }
    for (const tree of others) tree.forEachLive((index) => tree.change(index, OPERATION.add));
  },

  viewAccess: () => viewAccess,
};
