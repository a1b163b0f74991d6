import type * as wire from "../../shared/wire/nodes.js";
import type { Audience } from "../../shared/wire/nodes.js";
import { DEFAULT_VIEW_TAG, fieldsOf, type FieldInfo } from "./fields.js";
import { EVERY_VIEW, type SchemaVersion, type Tree, type ViewAccess } from "./version.js";
import { NO_BITS, viewersOf, type View } from "./views.js";

export interface Slot extends wire.WireSlot {
  readonly field: FieldInfo | undefined;
  /** The live value. For a child, `child` is its node. */
  readonly value: unknown;
  child: WireNode | undefined;
  audience: Audience;
}

/** An object of a live state. */
export interface WireNode extends wire.WireNode {
  readonly tree: Tree;
  readonly slots: Slot[];
  /** The first index that no entry has had. */
  readonly nextIndex: number;
  /** Whose view sees it, whether or not they are sent the way to it. */
  readonly viewers: Audience;
  audience: Audience;
}

/** What clients have been told, by Schema's id. Each object comes after all of its parents. */
export type Snapshot = Map<number, WireNode>;

const KINDS = { ArraySchema: "array", MapSchema: "map" } as Record<string, WireNode["kind"]>;

const NO_FIELDS: readonly FieldInfo[] = [];

const newSlot = (index: number, value: unknown, key?: string, field?: FieldInfo): Slot => ({
  index,
  key,
  field,
  value,
  child: undefined,
  audience: 0n,
});

function slotsOf(version: SchemaVersion, ref: object, kind: WireNode["kind"]): Slot[] {
  const slots: Slot[] = [];
  if (kind === "schema") {
    for (const field of fieldsOf(ref.constructor)) {
      const value = version.get(ref, field);
      if (value != null) slots.push(newSlot(field.index, value, undefined, field));
    }
    return slots;
  }
  const { items, $items } = version.contentsOf(ref);
  if (kind === "array") {
    items.forEach((value, index) => slots.push(newSlot(index, value)));
  } else if (kind === "set") {
    $items.forEach((value, index) => slots.push(newSlot(index as number, value)));
  } else {
    const indexes = version.indexesOf(ref);
    $items.forEach((value, key) =>
      slots.push(newSlot(indexes[key as string], value, key as string)),
    );
  }
  return slots;
}

/** Turns views, as Schema lists them, into the clients that have those views. */
class Clients {
  readonly everyone: Audience;
  private readonly byViewId = new Map<number, Audience>();
  /** For each byte of view bits, the audience of each of its values. Joining audiences makes garbage. */
  private readonly byByte: Audience[][] = [];
  /** Objects side by side often have the same viewers. */
  private last = { words: NO_BITS, audience: 0n };

  constructor(access: ViewAccess, views: readonly (View | undefined)[]) {
    this.everyone = (1n << BigInt(views.length)) - 1n;
    const ids = access.idsOf(views.filter((view) => view !== undefined));
    let at = 0;
    views.forEach((view, client) => {
      const id = view ? ids[at++] : -1;
      if (id >= 0) this.byViewId.set(id, this.withView(id) | (1n << BigInt(client)));
    });
  }

  withView(id: number): Audience {
    return id === EVERY_VIEW ? this.everyone : (this.byViewId.get(id) ?? 0n);
  }

  withViews(words: readonly number[]): Audience {
    const { last } = this;
    if (words.length === last.words.length && words.every((word, i) => word === last.words[i]))
      return last.audience;
    let audience = 0n;
    for (let at = 0; at < words.length * 4; at++) {
      const byte = (words[at >> 2] >>> ((at & 3) * 8)) & 255;
      if (byte !== 0) audience |= (this.byByte[at] ??= this.audiencesFrom(at * 8))[byte];
    }
    this.last = { words, audience };
    return audience;
  }

  private audiencesFrom(firstId: number): Audience[] {
    const audiences = [0n];
    for (let bit = 0; bit < 8; bit++) {
      const added = this.withView(firstId + bit);
      for (let byte = 0; byte < 1 << bit; byte++) audiences.push(audiences[byte] | added);
    }
    return audiences;
  }
}

/** Works out who has each slot, and so each child, of a node whose own audience is known. */
function spread(
  version: SchemaVersion,
  access: ViewAccess,
  clients: Clients,
  node: WireNode,
): void {
  const { tree, audience, filtered } = node;
  const viewers = audience & node.viewers;
  const sent = access.sentOf?.(tree);
  const sentTo = ({ index, field, child }: Slot): Audience => {
    let chosen = 0n;
    if (sent) {
      for (const [id, indexes] of sent) if (indexes.has(index)) chosen |= clients.withView(id);
      return audience & chosen;
    }
    const tag = field?.tag;
    if (!filtered && tag === undefined) return audience;
    if (!field && child) return viewers & child.viewers;
    if (tag === undefined || tag === DEFAULT_VIEW_TAG) return viewers;
    const mask = version.maskOf(tree.ref.constructor, tag);
    for (const [tags, words] of access.bitsOf(tree).tagViews ?? [])
      if (tags & mask) chosen |= clients.withViews(words);
    return viewers & chosen;
  };
  for (const slot of node.slots) {
    slot.audience = sentTo(slot);
    if (slot.child) slot.child.audience |= slot.audience;
  }
}

/** What each of some clients has of a state, given the view of each. */
export function takeSnapshot(
  version: SchemaVersion,
  access: ViewAccess,
  state: object,
  views: readonly (View | undefined)[],
): Snapshot {
  const clients = new Clients(access, views);
  const visited = new Map<Tree, WireNode>();
  const childrenFirst: WireNode[] = [];
  const visit = (tree: Tree, ofParent: readonly number[], inBroadcast: boolean): WireNode => {
    let node = visited.get(tree);
    if (node) return node;
    const { ref } = tree;
    const kind = version.isInstance(tree) ? "schema" : (KINDS[version.nameOf(ref) ?? ""] ?? "set");
    const isOpen = inBroadcast || access.sentOf?.(tree)?.has(EVERY_VIEW) === true;
    const viewers = viewersOf(tree, access.bitsOf(tree).visibleViews, ofParent);
    node = {
      tree,
      id: version.idOf(tree) as number,
      kind,
      fields: kind === "schema" ? fieldsOf(ref.constructor) : NO_FIELDS,
      childType: kind === "schema" ? undefined : version.childTypeOf(ref),
      slots: slotsOf(version, ref, kind),
      nextIndex: kind === "map" || kind === "set" ? version.nextIndexOf(ref) : 0,
      filtered: Boolean(tree.isFiltered) && !isOpen,
      viewers: clients.withViews(viewers),
      audience: 0n,
    };
    visited.set(tree, node);
    // Backwards, so that children end up in their own order, which is that of clients' callbacks.
    for (let i = node.slots.length - 1; i >= 0; i--) {
      const child = version.treeOf(node.slots[i].value);
      if (child) node.slots[i].child = visit(child, viewers, isOpen);
    }
    childrenFirst.push(node);
    return node;
  };
  visit(version.treeOf(state) as Tree, NO_BITS, false).audience = clients.everyone;
  const snapshot: Snapshot = new Map();
  for (const node of childrenFirst.reverse()) {
    spread(version, access, clients, node);
    snapshot.set(node.id, node);
  }
  return snapshot;
}
