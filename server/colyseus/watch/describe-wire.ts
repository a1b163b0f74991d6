import type { Room } from "@colyseus/core";
import type { ClassField, TapeWire } from "../../../shared/tape/wire.js";
import {
  collectionType,
  declaredFieldsOf,
  type FieldInfo,
  type SchemaClass,
} from "../../schema/fields.js";
import { serializerOf } from "../sync/serializer.js";

type Sections = NonNullable<TapeWire["inputs"]>["sections"];

function describeField({ name, type }: FieldInfo, ids: Map<SchemaClass, number>): ClassField {
  if (typeof type === "string") return { name, type };
  if (typeof type === "function") return { name, type: "ref", child: ids.get(type) };
  const [kind, child] = collectionType(type) ?? [];
  if (kind) {
    return { name, type: kind, child: typeof child === "function" ? ids.get(child) : `${child}` };
  }
  const { min, max, bits, wrap } = type.quantized as NonNullable<ClassField["quantized"]>;
  return { name, type: "quantized", quantized: { min, max, bits, wrap } };
}

/** What the room's handshake says, for its tape. Nothing if its state is no Schema. */
export function describeWire(room: Room): TapeWire | undefined {
  const { encoder } = serializerOf(room);
  if (!encoder) return undefined;
  const ids = encoder.root.types.schemas;
  const wire: TapeWire = {
    classes: [],
    root: ids.get(encoder.state.constructor as SchemaClass) ?? 0,
  };
  for (const [Class, id] of ids) {
    const base = ids.get(Object.getPrototypeOf(Class));
    const fields = declaredFieldsOf(Class).map((field) => describeField(field, ids));
    wire.classes[id] = { name: Class.name, ...(base !== undefined && { base }), fields };
  }
  const { _inputController: inputs } = room as unknown as {
    _inputController?: { handshakeSections(): Sections | undefined };
  };
  const sections = inputs?.handshakeSections();
  if (sections) wire.inputs = { sections, clockMs: room.clock.elapsedTime };
  return wire;
}
