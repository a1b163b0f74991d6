import type { WireNode, WireSlot } from "../wire/nodes.js";
import type { Value, WorldNode } from "../world/node.js";
import type { Field, Layout } from "./classes.js";
import type { Identity } from "./wire-ids.js";

/** All who are sent a state have the same of it. */
export const ALL = 1n;
const NO_FIELDS: readonly Field[] = [];

/** A game may put anything in a string field. */
export const sentValue = (value: Value, type: unknown): Value =>
  type === "string" && typeof value !== "string" ? String(value || "") : value;

const isPrimitive = (value: Value): boolean => value !== undefined && typeof value !== "object";

/** A recorded Schema object as clients have it. Once it is filled it never changes, and so can be shared. */
export class TapeNode implements WireNode {
  readonly id: number;
  readonly classId: number | undefined;
  readonly fields: readonly Field[];
  readonly filtered = false;
  readonly audience = ALL;

  /** `nodeId` is its id in the world. An instance has a `layout`, and a collection a `childType`. */
  constructor(
    readonly identity: Identity,
    readonly kind: WireNode["kind"],
    readonly nodeId: number,
    readonly recorded: WorldNode,
    readonly layout: Layout | undefined,
    readonly childType: number | string | undefined,
    readonly slots: WireSlot[] = [],
  ) {
    this.id = identity.id;
    this.classId = layout?.classId;
    this.fields = layout?.fields ?? NO_FIELDS;
  }

  /** The same object at another tick, not yet filled unless it is given its slots. */
  at(recorded: WorldNode, slots?: WireSlot[]): TapeNode {
    const { identity, kind, nodeId, layout, childType } = this;
    return new TapeNode(identity, kind, nodeId, recorded, layout, childType, slots);
  }

  /** The usual change, made quickly: some fields of an instance have other values. Nothing for any other. */
  withValues(recorded: WorldNode): TapeNode | undefined {
    if (!this.layout) return undefined;
    const { positions, fields } = this.layout;
    const slots = this.slots.slice();
    for (let i = 0, at = 0; i < positions.length; i++) {
      const field = fields[i];
      const was: Value = this.recorded.values[positions[i]];
      const now: Value = recorded.values[positions[i]];
      const hasSlot = slots[at]?.field === field;
      if (hasSlot) at++;
      if (Object.is(was, now)) continue;
      if (!hasSlot || !isPrimitive(was) || !isPrimitive(now)) return undefined;
      const value = sentValue(now, field.type);
      slots[at - 1] = {
        index: field.index,
        key: undefined,
        field,
        value,
        child: undefined,
        audience: ALL,
      };
    }
    return this.at(recorded, slots);
  }
}
