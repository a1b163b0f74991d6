import { statePath } from "../tape/layout.js";
import type { Moved } from "../timeline/cursor.js";
import { writeDiff } from "../wire/diff.js";
import { OPERATION, type WireNode, type WireSlot } from "../wire/nodes.js";
import { PatchWriter } from "../wire/patch-writer.js";
import { HOLE, Ref, nodeOf, valueAt, type Kind, type Value, type World } from "../world/node.js";
import type { Classes, Field } from "./classes.js";
import type { Dialect } from "./frames.js";
import { ALL, TapeNode, sentValue } from "./tape-node.js";
import type { WireIds } from "./wire-ids.js";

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

/** By their id on the wire. */
type Nodes = Map<number, TapeNode>;

const holdsChildren = ({ slots }: TapeNode): boolean => slots.some(({ child }) => child);

/** What some clients have of a recorded state. It writes the patch that takes them to another tick. */
export class WireState {
  nodes: Nodes = new Map();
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
    const out = new PatchWriter(this.classes);
    const changed = this.readValues(sight);
    if (changed) {
      writeDiff(out, this.dialect, this.nodes, changed);
      for (const [id, node] of changed) this.nodes.set(id, node);
    } else {
      const [all, differing] = this.readAll(sight);
      for (const node of differing.values()) this.deleteFirst(out, node);
      writeDiff(out, this.dialect, this.nodes, differing);
      this.nodes = all;
    }
    return out.finish(1, code)[0];
  }

  /** Deletes what must be sent again, or be released, before the rest of a node is brought up to date. */
  private deleteFirst(out: PatchWriter, { id, kind, slots }: TapeNode): void {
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
    this.nodes.set(id, was.at(was.recorded, kept));
  }

  /** The nodes that have changed, if that is only in the values of fields. */
  private readValues({ world, moved }: Sight): Nodes | undefined {
    const { shown, nodes } = this;
    if (moved === "all" || !shown || stateOf(world)?.id !== nodes.get(0)?.nodeId) return undefined;
    const changed: Nodes = new Map();
    for (const nodeId of moved) {
      for (const id of shown.get(nodeId) ?? []) {
        const [was, recorded] = [nodes.get(id) as TapeNode, world.get(nodeId)];
        const node = recorded?.type === was.recorded.type && was.withValues(recorded);
        if (!node) return undefined;
        changed.set(id, node);
      }
    }
    return changed;
  }

  /** All nodes, and those that may have changed. Each comes after the first that holds it. */
  private readAll(sight: Sight): [all: Nodes, differing: Nodes] {
    const [all, differing]: Nodes[] = [new Map(), new Map()];
    const shown = (this.shown = new Map<number, number[]>());
    const meet = (fresh: TapeNode): TapeNode => {
      const { id, nodeId, recorded } = fresh;
      const met = all.get(id);
      if (met) return met;
      const was = this.nodes.get(id);
      const node =
        was?.recorded === recorded && was.nodeId === nodeId && !holdsChildren(was) ? was : fresh;
      all.set(id, node);
      if (node === fresh) differing.set(id, node);
      if (!shown.get(nodeId)?.push(id)) shown.set(nodeId, [id]);
      return node;
    };
    const state = stateOf(sight.world);
    const recorded = nodeOf(sight.world, state);
    if (state && recorded) {
      const layout = this.classes.layoutOf(recorded.type, this.classes.wire.root);
      meet(new TapeNode(this.ids.root, "schema", state.id, recorded, layout, undefined));
    }
    for (const node of differing.values()) this.fill(node, sight, meet);
    return [all, differing];
  }

  private fill(node: TapeNode, sight: Sight, meet: (child: TapeNode) => TapeNode): void {
    const { kind, slots, identity, layout } = node;
    const { ids } = this;
    const counts = kind === "set" ? new Map<unknown, number>() : undefined;
    const put = (given: Value, field?: Field, key?: string): void => {
      const type = field ? field.type : node.childType;
      const holdsChild = field ? field.kind !== undefined : typeof type === "number";
      // A redacted value is a reference to nothing.
      if (given == null || given === HOLE || holdsChild !== given instanceof Ref) return;
      const made = given instanceof Ref ? this.childOf(node, given, field, sight) : undefined;
      if (holdsChild && !made) return;
      const child = made && meet(made);
      const value = child ? undefined : sentValue(given, type);
      let index = field?.index ?? (key === undefined ? slots.length : ids.indexIn(identity, key));
      if (counts) {
        const member = child?.id ?? value;
        counts.set(member, (counts.get(member) ?? 0) + 1);
        index = ids.indexIn(identity, `${counts.get(member)} ${String(member)}`);
        if (!this.dialect.keepsSetIndexes) index += BEYOND_COUNTING;
      }
      slots.push({ index, key, field, value, child, audience: ALL });
    };
    const { keys, values, type } = node.recorded;
    if (layout) return layout.positions.forEach((at, i) => put(values[at], layout.fields[i]));
    for (let i = type.props ? 1 : 0; i < values.length; i++)
      put(values[i], undefined, kind === "map" ? String(keys[i]) : undefined);
  }

  private childOf(
    parent: TapeNode,
    { id }: Ref,
    field: Field | undefined,
    { world, keyOf }: Sight,
  ): TapeNode | undefined {
    const kind = field?.kind ?? "schema";
    const recorded = world.get(id);
    if (recorded?.type.kind !== KINDS[kind]) return undefined;
    if (field && kind !== "schema") {
      const identity = this.ids.collection(parent.identity, field.index);
      return new TapeNode(identity, kind, id, recorded, undefined, field.childType);
    }
    const layout = this.classes.layoutOf(
      recorded.type,
      (field?.type ?? parent.childType) as number,
    );
    const identity = this.ids.instance(`${keyOf(id)} ${layout.classId}`);
    return new TapeNode(identity, kind, id, recorded, layout, undefined);
  }
}

function stateOf(world: World): Ref | undefined {
  const state = valueAt(world, statePath("room"));
  return nodeOf(world, state)?.type.kind === "schema" ? (state as Ref) : undefined;
}
