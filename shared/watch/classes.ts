import { malformed } from "../bytes.js";
import type { TapeFile } from "../tape/file.js";
import { statePath } from "../tape/layout.js";
import type { ClassField, TapeWire, WireClass } from "../tape/wire.js";
import { Cursor } from "../timeline/cursor.js";
import type { WireField, WireNode } from "../wire/nodes.js";
import type { Codec, ValueEncoder } from "../wire/patch-writer.js";
import { PRIMITIVES, quantizedEncoder } from "../wire/primitives.js";
import { nodeOf, valueAt, type NodeType } from "../world/node.js";

const TYPE_ID = 213;
/** A field's index shares a byte with its operation. */
const MOST_FIELDS = 64;
const MOST_CLASSES = 4096;

/** A field that can be sent. `type` is a primitive's name, a class's id, or else a description. */
export interface Field extends WireField {
  readonly name: string;
  /** For a field that holds a child. */
  readonly kind?: WireNode["kind"];
  readonly childType?: number | string;
  readonly encode?: ValueEncoder;
}

/** The class that stands for a recorded type, and where each of its fields is among a node's values. */
export interface Layout {
  readonly classId: number;
  readonly fields: readonly Field[];
  readonly positions: readonly number[];
}

const isPrimitive = (type: unknown): boolean =>
  typeof type === "string" && Object.hasOwn(PRIMITIVES, type);

/** Nothing for a type of the game's own making, which only its own code could encode. */
function fieldOf({ name, type, child, quantized }: ClassField, index: number): Field | undefined {
  if (quantized) return { name, index, type: { quantized }, encode: quantizedEncoder(quantized) };
  if (child === undefined) return isPrimitive(type) ? { name, index, type } : undefined;
  if (type === "ref") return { name, index, type: child, kind: "schema" };
  if (typeof child === "string" && !isPrimitive(child)) return undefined;
  const kind = type === "array" || type === "map" ? type : "set";
  return { name, index, type: { [type]: child }, kind, childType: child };
}

/** A field's type as the nodes of a tape spell it. */
const spelling = ({ type, child }: ClassField): string =>
  child === undefined || type === "ref"
    ? type
    : `${type}:${typeof child === "string" ? child : "ref"}`;

function check({ classes, root, inputs }: TapeWire): void {
  const isClass = (id: unknown): boolean => typeof id === "number" && classes[id] !== undefined;
  const isField = (field: ClassField | undefined): boolean =>
    typeof field?.name === "string" &&
    typeof field.type === "string" &&
    (field.type === "ref" || typeof field.child === "number" ? isClass(field.child) : true);
  const isSection = (each: { bytes?: unknown } | undefined): boolean =>
    each?.bytes instanceof Uint8Array;
  const isSound = (each: WireClass | undefined): boolean =>
    Array.isArray(each?.fields) &&
    each.fields.length <= MOST_FIELDS &&
    each.fields.every(isField) &&
    (each.base === undefined || isClass(each.base));
  if (
    !Array.isArray(classes) ||
    classes.length > MOST_CLASSES ||
    !isClass(root) ||
    !classes.every(isSound) ||
    (inputs && !(Array.isArray(inputs.sections) && inputs.sections.every(isSection)))
  )
    throw malformed("The tape's list of Schema classes is damaged.");
}

/** The Schema classes of a recorded room, as its clients know them. */
export class Classes implements Codec {
  readonly encode = PRIMITIVES;
  private readonly layouts = new WeakMap<NodeType, Map<number, Layout>>();
  /** Each class's id, and then those of its ancestors. */
  readonly lineages: number[][];

  constructor(readonly wire: TapeWire) {
    check(wire);
    this.lineages = wire.classes.map((_, id) => {
      const lineage = new Set([id]);
      for (const each of lineage) lineage.add(wire.classes[each].base ?? each);
      return [...lineage];
    });
  }

  /** For an instance that stands where the class `declared` is expected. */
  layoutOf(type: NodeType, declared: number): Layout {
    let known = this.layouts.get(type);
    if (!known) this.layouts.set(type, (known = new Map()));
    let layout = known.get(declared);
    if (!layout) known.set(declared, (layout = this.match(type, declared)));
    return layout;
  }

  encoderOf(_node: WireNode, field: Field): ValueEncoder | undefined {
    return field.encode;
  }

  writeClass(
    bytes: Uint8Array,
    declared: unknown,
    { classId }: WireNode & { classId?: number },
    at: { offset: number },
  ): void {
    if (classId === declared) return;
    bytes[at.offset++] = TYPE_ID;
    PRIMITIVES.number(bytes, classId, at);
  }

  /** A minifier gives many classes one name, so it is the fields that count most. */
  private match({ name, fields: names = [], types = [] }: NodeType, declared: number): Layout {
    const { classes } = this.wire;
    const positionOf = (field: ClassField): number => {
      const position = names.indexOf(field.name);
      const recorded =
        types[position] === "quantized" && !field.quantized ? "float64" : types[position];
      return recorded === spelling(field) ? position : -1;
    };
    const fit = (id: number): number => {
      const { fields, name: own } = classes[id];
      const found = fields.filter((field) => positionOf(field) >= 0).length;
      return (found * 2 + Number(own === name)) * (MOST_FIELDS + 1) - fields.length;
    };
    let classId = declared;
    this.lineages.forEach((lineage, id) => {
      if (lineage.includes(declared) && fit(id) > fit(classId)) classId = id;
    });
    const all = classes[classId].fields;
    const fields = all.flatMap((field, i) => (positionOf(field) >= 0 && fieldOf(field, i)) || []);
    return { classId, fields, positions: fields.map(({ index }) => positionOf(all[index])) };
  }
}

/**
 * For a tape that does not list its classes, which must then be read through for them. It does not say
 * which class a field was declared with, so they all extend an empty one. Nothing if it has no Schema.
 */
export async function inferWire(file: TapeFile): Promise<TapeWire | undefined> {
  const classes: WireClass[] = [{ name: "", fields: [] }];
  const ids = new Map<string, number>();
  const idOf = ({ name, fields = [], types = [] }: NodeType): number => {
    const key = JSON.stringify([name, fields, types]);
    const describe = (field: string, i: number): ClassField => {
      const [type, child] = String(types[i]).replace("quantized", "float64").split(":");
      return { name: field, type, child: type === "ref" || child === "ref" ? 0 : child };
    };
    if (!ids.has(key))
      ids.set(key, classes.push({ name, base: 0, fields: fields.map(describe) }) - 1);
    return ids.get(key) as number;
  };
  const cursor = new Cursor(file.timeline());
  await file.seek(cursor, cursor.timeline.last.toTick);
  const state = nodeOf(cursor.world, valueAt(cursor.world, statePath("room")));
  if (state?.type.kind !== "schema") return undefined;
  const root = idOf(state.type);
  for (const part of cursor.timeline.parts.filter(({ empty }) => !empty)) {
    const [{ tracks }] = await file.load([part]);
    const types = new Set<NodeType>();
    for (const track of tracks.values())
      for (const item of track) if (item.op === "create") types.add(item.node.type);
    for (const type of types) if (type.kind === "schema") idOf(type);
  }
  return { classes, root };
}

export async function classesOf(file: TapeFile): Promise<Classes | undefined> {
  const wire = file.contents.header.wire ?? (await inferWire(file));
  return wire && new Classes(wire);
}
