import {
  $changes,
  $childType,
  $refId,
  $values,
  DEFAULT_VIEW_TAG,
  collectionOf,
  fieldsOf,
  treeOf,
  type Collection,
  type DeclaredType,
  type FieldInfo,
  type Root,
  type SchemaInstance,
  type Synced,
  type Tree,
} from "./internals.js";
import { hasBit, tagsOf, viewersOf } from "./view-grants.js";

/** One field, or one entry of a collection, as the wire addresses it. */
export interface Slot {
  readonly index: number;
  readonly key?: string;
  readonly field?: FieldInfo;
  /** The live value. For a child, `child` is its node. */
  readonly value: unknown;
  readonly child?: WireNode;
}

/** One Schema object as clients know it. */
export interface WireNode {
  readonly ref: Synced;
  readonly id: number;
  readonly kind: "schema" | "array" | "map" | "set";
  readonly childType: DeclaredType | undefined;
  readonly slots: Slot[];
  /** The first index that no entry has had. */
  readonly nextIndex: number;
  /** Only views are sent it. */
  readonly filtered: boolean;
  readonly viewers: readonly number[];
  readonly tagViews: Tree["tagViews"];
  /** For a stream: the entries that each view, or under `NO_VIEW` everyone, has been sent. */
  readonly sent: Map<number, Set<number>> | undefined;
}

/** What clients have been told, by Schema's id. The first node is the state itself. */
export type Snapshot = Map<number, WireNode>;

/** The id of a view, for a client that has none, or one that has seen nothing yet. */
export const NO_VIEW = -1;

function entriesOf(tree: Tree): Omit<Slot, "child">[] {
  if (tree._isSchema) {
    const values = (tree.ref as SchemaInstance)[$values];
    const slots = fieldsOf(tree.ref.constructor).map((field) => ({
      index: field.index,
      field,
      value: values[field.index],
    }));
    return slots.filter(({ value }) => value != null);
  }
  const { items, $items, journal } = collectionOf(tree.ref);
  if (items) return items.map((value, index) => ({ index, value }));
  return [...$items].map(([key, value]) =>
    journal
      ? { index: journal.indexByKey[key as string], key: key as string, value }
      : { index: key as number, value },
  );
}

function sentBy({ _stream: stream }: Collection, root: Root): WireNode["sent"] {
  const byView =
    root.activeViews.size === 0
      ? [[NO_VIEW, stream?.sentBroadcast] as const]
      : [...(stream?.sentByView ?? [])];
  return new Map(byView.map(([viewId, indexes]) => [viewId, new Set(indexes)]));
}

export function takeSnapshot(root: Root, state: Synced): Snapshot {
  const snapshot: Snapshot = new Map();
  // With no view anywhere, streams go to everyone.
  const broadcasts = root.activeViews.size === 0;
  const visit = (tree: Tree, ofParent: readonly number[], inBroadcast: boolean): WireNode => {
    const id = tree.ref[$refId] as number;
    let node = snapshot.get(id);
    if (node) return node;
    const collection = tree._isSchema ? undefined : collectionOf(tree.ref);
    const isOpen = inBroadcast || (broadcasts && tree.isStreamCollection);
    node = {
      ref: tree.ref,
      id,
      kind: !collection
        ? "schema"
        : collection.items
          ? "array"
          : collection.journal
            ? "map"
            : "set",
      childType: collection?.[$childType],
      slots: [],
      nextIndex:
        collection?.journal?.nextIndex ?? collection?.$nextPosition ?? collection?.$refId ?? 0,
      filtered: tree.isFiltered && !isOpen,
      viewers: [...viewersOf(tree, ofParent)],
      tagViews:
        tree.tagViews && new Map([...tree.tagViews].map(([tag, words]) => [tag, [...words]])),
      sent: collection && tree.isStreamCollection ? sentBy(collection, root) : undefined,
    };
    snapshot.set(id, node);
    for (const slot of entriesOf(tree)) {
      const child = treeOf(slot.value);
      node.slots.push(child ? { ...slot, child: visit(child, node.viewers, isOpen) } : slot);
    }
    return node;
  };
  visit(state[$changes], [], false);
  return snapshot;
}

function isSent(node: WireNode, slot: Slot, viewId: number): boolean {
  if (node.sent) return (node.sent.get(NO_VIEW) ?? node.sent.get(viewId))?.has(slot.index) === true;
  const tag = slot.field?.tag;
  if (!node.filtered && tag === undefined) return true;
  if (!hasBit(node.viewers, viewId)) return false;
  if (node.kind !== "schema") return !slot.child || hasBit(slot.child.viewers, viewId);
  return (
    tag === undefined || tag === DEFAULT_VIEW_TAG || (tagsOf(node.tagViews, viewId) & tag) !== 0
  );
}

/** What a client with this view has: the slots of each object, by id, parents first. */
export function seenBy(snapshot: Snapshot, viewId: number): Map<number, Slot[]> {
  const seen = new Map<number, Slot[]>();
  const nodes = new Set([snapshot.values().next().value as WireNode]);
  for (const node of nodes) {
    const slots = node.slots.filter((slot) => isSent(node, slot, viewId));
    seen.set(node.id, slots);
    for (const { child } of slots) if (child) nodes.add(child);
  }
  return seen;
}
