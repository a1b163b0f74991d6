import { sameValues } from "../playback/node-differ.js";
import { statePath } from "../tape/layout.js";
import type { Moved } from "../timeline/cursor.js";
import { writeDiff } from "../wire/diff.js";
import { OPERATION, type WireNode, type WireSlot } from "../wire/nodes.js";
import { PatchWriter } from "../wire/patch-writer.js";
import {
  HOLE,
  Ref,
  nodeOf,
  valueAt,
  type Kind,
  type NodeType,
  type Value,
  type World,
  type WorldNode,
} from "../world/node.js";
import type { Classes, Field } from "./classes.js";
import type { Dialect } from "./frames.js";
import type { Identity, WireIds } from "./wire-ids.js";

/** All who are sent a state have the same of it. */
const ALL = 1n;
const KINDS: Record<WireNode["kind"], Kind> = {
  schema: "schema",
  array: "schemaArray",
  map: "schemaMap",
  set: "schemaSet",
};
/** A decoder that numbers a set's entries itself would take one of its own numbers for a replacement. */
const BEYOND_COUNTING = 2 ** 30;

/** A world that holds only what may be sent. */
export interface Sight {
  world: World;
  moved: Moved;
  /** The same for an object at every tick, and for no other object. */
  keyOf(nodeId: number): string;
}

interface Node extends WireNode {
  readonly identity: Identity;
  /** Its id in the world. */
  readonly nodeId: number;
  readonly type: NodeType;
  readonly classId?: number;
  /** For an instance: where each of its fields is among the recorded values. */
  readonly positions?: readonly number[];
  readonly fields: readonly Field[];
  readonly slots: WireSlot[];
}

const childrenOf = ({ slots }: Node): number[] => slots.flatMap(({ child }) => child?.id ?? []);

/** What some clients have of a recorded state. It writes the patch that takes them to another tick. */
export class WireState {
  /** By their id on the wire. A node is never changed, so that copies of this can share it. */
  nodes = new Map<number, Node>();
  /** The ids on the wire of each node of the world. Unset until a world has been read whole. */
  private shown: Map<number, number[]> | undefined;

  constructor(
    private readonly classes: Classes,
    private readonly dialect: Dialect,
    private readonly ids: WireIds,
  ) {}

  copy(): WireState {
    const copy = new WireState(this.classes, this.dialect, this.ids);
    copy.nodes = new Map(this.nodes);
    return copy;
  }

  /** The frame, with a first byte of `code`. Nothing if clients have all of it already. */
  patchTo(sight: Sight, code: number): Uint8Array | undefined {
    const changed = this.readChanged(sight);
    const to = changed ?? this.readAll(sight);
    const out = new PatchWriter(this.classes);
    for (const node of to.values()) this.deleteFirst(out, node);
    writeDiff(out, this.dialect, this.nodes, to);
    if (changed) for (const [id, node] of changed) this.nodes.set(id, node);
    else this.nodes = to;
    return out.finish(1, code)[0];
  }

  /** Deletes what must be sent again, or be released, before the rest of a node is brought up to date. */
  private deleteFirst(out: PatchWriter, { id, kind, slots }: Node): void {
    const { keepsSetIndexes, replacesChildren } = this.dialect;
    const was = this.nodes.get(id);
    let kept: WireSlot[];
    if (was && kind === "set" && keepsSetIndexes) {
      // Clients list a set in the order that they were sent it.
      let inOrder = 0;
      kept = was.slots.filter(({ index }) => index === slots[inOrder]?.index && ++inOrder);
    } else if (was && kind === "schema" && !replacesChildren) {
      // A child that is only overwritten stays in the decoder, and would come back as it then was.
      const now = new Map(slots.map(({ index, child }) => [index, child?.id]));
      kept = was.slots.filter(({ index, child }) => !child || now.get(index) === child.id);
    } else return;
    const stays = new Set(kept);
    for (const slot of was.slots)
      if (!stays.has(slot)) out.write(ALL, was, OPERATION.delete, slot.index);
    this.nodes.set(id, { ...was, slots: kept });
  }

  /** The nodes that have changed, unless objects have come, gone or moved. */
  private readChanged(sight: Sight): Map<number, Node> | undefined {
    const { shown, nodes } = this;
    if (sight.moved === "all" || !shown) return undefined;
    if (stateOf(sight.world)?.id !== nodes.get(0)?.nodeId) return undefined;
    const changed = new Map<number, Node>();
    for (const nodeId of sight.moved) {
      for (const id of shown.get(nodeId) ?? []) {
        const was = nodes.get(id) as Node;
        const recorded = sight.world.get(nodeId);
        if (recorded?.type !== was.type) return undefined;
        const node = { ...was, slots: [] };
        let isSame = true;
        this.fill(node, recorded, sight, (child) => {
          isSame &&= nodes.get(child.id)?.nodeId === child.nodeId;
          return child;
        });
        if (!isSame || !sameValues(childrenOf(node), childrenOf(was))) return undefined;
        changed.set(id, node);
      }
    }
    return changed;
  }

  /** Each node comes after the first that holds it. */
  private readAll(sight: Sight): Map<number, Node> {
    const { world } = sight;
    const nodes = new Map<number, Node>();
    const shown = (this.shown = new Map<number, number[]>());
    const meet = (node: Node): Node => {
      const met = nodes.get(node.id);
      if (met) return met;
      nodes.set(node.id, node);
      if (!shown.get(node.nodeId)?.push(node.id)) shown.set(node.nodeId, [node.id]);
      return node;
    };
    const state = stateOf(world);
    if (!state) return nodes;
    const { type } = world.get(state.id) as WorldNode;
    const layout = this.classes.layoutOf(type, this.classes.wire.root);
    meet({ ...newNode(this.ids.root, state, type, "schema"), ...layout });
    for (const node of nodes.values())
      this.fill(node, world.get(node.nodeId) as WorldNode, sight, meet);
    return nodes;
  }

  private fill(node: Node, recorded: WorldNode, sight: Sight, meet: (child: Node) => Node): void {
    const { kind, slots, identity } = node;
    const { ids } = this;
    const counts = kind === "set" ? new Map<unknown, number>() : undefined;
    const put = (given: Value, field?: Field, key?: string): void => {
      const type = field ? field.type : node.childType;
      const holdsChild = field ? field.kind !== undefined : typeof type === "number";
      // A redacted value is a reference to nothing.
      if (given == null || given === HOLE || holdsChild !== given instanceof Ref) return;
      const made = given instanceof Ref ? this.childOf(node, given, type, field, sight) : undefined;
      if (holdsChild && !made) return;
      const child = made && meet(made);
      const value = child ? undefined : type === "string" ? String(given || "") : given;
      let index = field?.index ?? (key === undefined ? slots.length : ids.indexIn(identity, key));
      if (counts) {
        const member = child?.id ?? value;
        counts.set(member, (counts.get(member) ?? 0) + 1);
        index = ids.indexIn(identity, `${counts.get(member)} ${String(member)}`);
        if (!this.dialect.keepsSetIndexes) index += BEYOND_COUNTING;
      }
      slots.push({ index, key, field, value, child, audience: ALL });
    };
    const { keys, values, type } = recorded;
    if (node.positions) return node.positions.forEach((at, i) => put(values[at], node.fields[i]));
    for (let i = type.props ? 1 : 0; i < values.length; i++)
      put(values[i], undefined, kind === "map" ? String(keys[i]) : undefined);
  }

  private childOf(
    parent: Node,
    ref: Ref,
    declared: unknown,
    field: Field | undefined,
    { world, keyOf }: Sight,
  ): Node | undefined {
    const kind = field?.kind ?? "schema";
    const type = world.get(ref.id)?.type;
    if (type?.kind !== KINDS[kind]) return undefined;
    if (field && kind !== "schema") {
      const identity = this.ids.collection(parent.identity, field.index);
      return { ...newNode(identity, ref, type, kind), childType: field.childType };
    }
    const layout = this.classes.layoutOf(type, declared as number);
    const identity = this.ids.instance(`${keyOf(ref.id)} ${layout.classId}`);
    return { ...newNode(identity, ref, type, kind), ...layout };
  }
}

function stateOf(world: World): Ref | undefined {
  const state = valueAt(world, statePath("room"));
  return nodeOf(world, state)?.type.kind === "schema" ? (state as Ref) : undefined;
}

const newNode = (identity: Identity, ref: Ref, type: NodeType, kind: WireNode["kind"]): Node => ({
  identity,
  id: identity.id,
  nodeId: ref.id,
  type,
  kind,
  fields: [],
  childType: undefined,
  slots: [],
  filtered: false,
  audience: ALL,
});
