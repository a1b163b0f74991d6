import { writeMap } from "../../graph/adapters/collections.js";
import { compiling } from "../../graph/adapters/compile.js";
import { scanFields } from "../../graph/adapters/objects.js";
import type { Scan } from "../../graph/tracker.js";
import { fieldsOf, metadataOf, type DeclaredType, type FieldInfo } from "../fields.js";
import { requireMembers } from "../require-members.js";
import {
  OPERATION,
  type Contents,
  type Resend,
  type SchemaVersion,
  type ViewAccess,
} from "../version.js";
import {
  MEMBERS,
  REF_ID,
  type Bag,
  type Keyed,
  type Keys,
  type List,
  type Root,
  type Tree,
  type View,
} from "./internals.js";
import { listParentsFirst } from "./order.js";
import { maskOf } from "./tags.js";
import { WeakSetViews, visibleKeyOf } from "./views.js";

type Fields = Record<PropertyKey, unknown>;

const NAMES = {
  map: "MapSchema",
  array: "ArraySchema",
  set: "SetSchema",
  collection: "CollectionSchema",
} as const;

const symbolOf = (object: object, description: string): symbol | undefined =>
  Object.getOwnPropertySymbols(object).find((symbol) => symbol.description === description);

/** Schema 3, of Colyseus 0.16, and Schema 4, of 0.17, which differs only in where it keeps ids. */
class Schema3 implements SchemaVersion {
  readonly insertsItems = false;
  readonly keepsSetIndexes = false;
  readonly releasesById = false;
  readonly replacesChildren: boolean;
  readonly tracksUnset = false;
  readonly maskOf = maskOf;
  private childTypeKey: string | symbol | undefined;

  constructor(private readonly keys: Keys) {
    // Some of the releases that use symbols release it twice.
    this.replacesChildren = typeof keys.changes === "string";
  }

  check(object: object): void {
    const tree = this.treeOf(object) as Tree;
    requireMembers("ChangeTree", tree, MEMBERS.ChangeTree);
    if (tree.root) requireMembers("Root", tree.root, MEMBERS.Root);
    if (this.isInstance(tree)) {
      const stored = fieldsOf(object.constructor).map(({ name }) => `_${name}`);
      return requireMembers("Schema", object, stored);
    }
    const name = this.nameOf(object);
    if (name) requireMembers(name, object, { ...MEMBERS[name], [this.childKey(object)]: true });
  }

  checkView(view: View): void {
    requireMembers("StateView", view, { ...MEMBERS.StateView, [visibleKeyOf(view)]: true });
  }

  readonly treeOf = (value: unknown): Tree | undefined =>
    typeof value === "object" && value !== null
      ? ((value as Fields)[this.keys.changes] as Tree | undefined)
      : undefined;

  isInstance({ ref }: Tree): boolean {
    return metadataOf(ref.constructor) !== undefined || !(Symbol.iterator in ref);
  }

  get(instance: object, { name }: FieldInfo): unknown {
    return (instance as Fields)[`_${name}`];
  }

  set(instance: object, { name }: FieldInfo, value: unknown): void {
    (instance as Fields)[`_${name}`] = value;
  }

  /** Each instance has an accessor of its own for each synced field. */
  ownKeysOf(instance: object): string[] {
    const metadata = metadataOf(instance.constructor) ?? {};
    const isSynced = (key: string): boolean =>
      typeof metadata[key] === "number" &&
      "get" in (Object.getOwnPropertyDescriptor(instance, key) ?? {});
    return Object.keys(instance).filter((key) => key !== REF_ID && !isSynced(key));
  }

  scanOf(fields: readonly FieldInfo[]): Scan {
    const layout = { synced: { accessors: fields.map(({ name }) => name) }, inheritsKeys: true };
    return compiling((tracker, scanner) => scanFields(tracker, scanner, 0), layout);
  }

  nameOf(collection: object): (typeof NAMES)[keyof typeof NAMES] | undefined {
    // A bundler may rename the class, and its name is how a rebuild finds it again.
    const Class = collection.constructor as { is?(type: object): boolean };
    return Object.entries(NAMES).find(([kind]) => Class.is?.({ [kind]: true }))?.[1];
  }

  contentsOf(collection: object): Contents {
    return collection as Contents;
  }

  setItems(array: List, items: readonly unknown[]): void {
    array.items = items.slice();
    array.tmpItems = items.slice();
    array.deletedIndexes = {};
  }

  childTypeOf(collection: object): DeclaredType | undefined {
    return (collection as Fields)[this.childKey(collection)] as DeclaredType | undefined;
  }

  setChildType(collection: object, type: DeclaredType): void {
    (collection as Fields)[this.childKey(collection)] = type;
  }

  indexesOf(map: object): Record<string, number> {
    return this.treeOf(map)?.indexes ?? {};
  }

  nextIndexOf(collection: Keyed | Bag): number {
    if ("$refId" in collection) return collection.$refId;
    return this.indexesOf(collection)[this.keys.nextIndex] ?? 0;
  }

  renumber(collection: Keyed | Bag, indexes: number[], next: number): void {
    const byKey: Record<string, number> = {};
    if ("$refId" in collection) {
      writeMap(collection.$items, indexes, [...collection.$items.values()]);
      collection.$refId = next;
    } else {
      byKey[this.keys.nextIndex] = next;
    }
    const keys = [...collection.$items.keys()];
    keys.forEach((key, i) => (byKey[key as string] = indexes[i]));
    writeMap(collection.$indexes, indexes, keys);
    if (collection.deletedItems) collection.deletedItems = {};
    (this.treeOf(collection) as Tree).indexes = byKey;
  }

  idOf(tree: Tree): number | undefined {
    return tree.refId ?? tree.ref[REF_ID];
  }

  reset(tree: Tree): void {
    this.unlink(tree);
    this.markAll(tree);
  }

  /** Releases differ in what a tree has, so it is made the same as a new one. */
  unlink(tree: Tree): void {
    tree.discard();
    const { ref, indexes } = tree;
    for (const key of Object.keys(tree)) (tree as unknown as Fields)[key] = undefined;
    Object.assign(tree, new (tree.constructor as new (ref: object) => Tree)(ref), { indexes });
    if (ref[REF_ID] !== undefined) ref[REF_ID] = undefined;
  }

  /** A joiner is sent what is marked, so everything is. `markSent` then drops it from the next patch. */
  attach(root: Root, trees: Tree[], ids: ReadonlyMap<Tree, number>, resend?: Resend): void {
    const idsOnObjects = Object.hasOwn(root.changeTrees[0].ref, REF_ID);
    const { types, nextUniqueId, refCount } = root;
    const empty = new (root.constructor as new (types: object) => Root)(types);
    Object.assign(root, empty, { nextUniqueId, refCount });
    for (const [tree, value] of ids) {
      if (idsOnObjects)
        Object.defineProperty(tree.ref, REF_ID, { value, enumerable: false, writable: true });
      else tree.refId = value;
    }
    // Filters are inherited from the parent that was set last, so that must be the one nearest the root.
    for (const tree of [...trees].reverse())
      tree.forEachChild((child, index) => child.setParent(tree.ref, undefined, index));
    trees[0].setRoot(root);
    const isShared = (tree: Tree): boolean => Number(refCount[this.idOf(tree) as number]) > 1;
    if (trees.some(isShared)) listParentsFirst(root, trees[0]);
    for (const tree of trees) this.markAll(tree);
    resend?.forEach((operation, index) => this.markField(trees[0], index, operation));
  }

  viewAccess(): ViewAccess {
    return new WeakSetViews(this.treeOf);
  }

  /** `change` would list a filtered tree twice in early releases, and only it keeps a public field public. */
  private markAll(tree: Tree): void {
    const { ref } = tree;
    if (!this.isInstance(tree)) {
      const { items, $items } = ref as Partial<List> & Keyed;
      // Early releases leave a deleted key's index in `$indexes`.
      const indexes =
        items?.flatMap((_, i) => i) ??
        [...$items.keys()].map((key) => this.indexesOf(ref)[key as string]);
      for (const index of indexes) tree.indexedOperation(index, OPERATION.add);
      return;
    }
    for (const field of fieldsOf(ref.constructor)) {
      if (this.get(ref, field) == null) continue;
      if (field.tag === undefined && !tree.isFiltered) tree.change(field.index, OPERATION.add);
      else tree.indexedOperation(field.index, OPERATION.add);
    }
  }

  private markField(tree: Tree, index: number, operation: number): void {
    // `delete` sends a public field's removal to views alone, if the class has a field for views.
    tree.change(index, operation);
    tree.indexedOperations[index] = operation;
    if (operation !== OPERATION.delete) return;
    // It has just been marked, so it is the last that a joiner would be sent.
    for (const all of [tree.allChanges, tree.allFilteredChanges]) {
      if (all?.indexes[index] === undefined) continue;
      all.operations.pop();
      delete all.indexes[index];
    }
  }

  private childKey(collection: object): string | symbol {
    return (this.childTypeKey ??= symbolOf(collection, "$childType") ?? "~childType");
  }
}

const byKey = new Map<string | symbol, Schema3>();

/** The adapter for an instance or collection of Schema 3 or 4. */
export function schema3For(object: object): SchemaVersion | undefined {
  const changes = Object.hasOwn(object, "~changes") ? "~changes" : symbolOf(object, "$changes");
  // A spread copies the key, but not what it means.
  if (!changes || ((object as Fields)[changes] as Tree | undefined)?.ref !== object)
    return undefined;
  const nextIndex = changes === "~changes" ? "~__numFields" : "$__numFields";
  if (!byKey.has(changes)) byKey.set(changes, new Schema3({ changes, nextIndex }));
  return byKey.get(changes);
}
