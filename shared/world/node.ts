/** A reference to another node of the same world. */
export class Ref {
  constructor(readonly id: number) {}
}

/** An index that a sparse array does not have. */
export const HOLE = Symbol("hole");

export type Value = number | string | boolean | null | undefined | bigint | Ref | typeof HOLE;

export const TYPED_ARRAYS = {
  Int8Array,
  Uint8Array,
  Uint8ClampedArray,
  Int16Array,
  Uint16Array,
  Int32Array,
  Uint32Array,
  Float32Array,
  Float64Array,
  BigInt64Array,
  BigUint64Array,
};

export type ElementName = keyof typeof TYPED_ARRAYS;
export type TypedArray = InstanceType<(typeof TYPED_ARRAYS)[ElementName]>;

export const KINDS = [
  "object",
  "array",
  "map",
  "set",
  "date",
  "typed",
  "opaque",
  "schema",
  "schemaMap",
  "schemaArray",
  "schemaSet",
] as const;

export type Kind = (typeof KINDS)[number];

/** What a tape knows about a class. */
export interface NodeType {
  readonly kind: Kind;
  /** The class's name. For an opaque node, a description of the object that it stands for. */
  readonly name: string;
  /** Typed: what each cell is. */
  readonly element?: ElementName;
  /** Array, map, set, date: the first entry refers to an object with the instance's own fields. */
  readonly props?: boolean;
  /** Object: it has no prototype. */
  readonly bare?: boolean;
  /** Schema: the synced fields, which come first among its keys. */
  readonly fields?: readonly string[];
  /** Schema: each field's declared type, such as `float32` or `map:ref`. */
  readonly types?: readonly string[];
  /** Schema: each field's view tag. 0 is public, and -1 is the default tag. */
  readonly tags?: readonly number[];
  /** Schema: the fields that are streamed collections. */
  readonly streams?: readonly string[];
  /** Opaque functions: a hash of the source, to find the same function in another process. */
  readonly source?: number;
  /** Opaque functions: how it is known once edited. By its name, or by its place in a new world. */
  readonly role?: "named" | "original";
  /** A client: its session id. */
  readonly session?: string;
  /** A RegExp: its flags, a slash and its source. */
  readonly pattern?: string;
  /** Object, array: it was frozen when it was first seen. */
  readonly frozen?: boolean;
  /** Object: it has getters of its own, or inherits from another object, which no tape holds. */
  readonly partial?: boolean;
  /** An instance, or a named function: hashes of its source, of that without names, and of its members' names. */
  readonly code?: readonly [source: number, outline: number, members: number];
  /** Its path in the `constants` option. */
  readonly constant?: string;
  /** It was made with the room or by a join: hashes of where it lay then, and of what it held. */
  readonly origin?: readonly [place: number, contents: number];
  /** With `origin`: the session id of the join. */
  readonly joined?: string;
  /** The root: whether the first tick's nodes have their `origin`, or lie where they were made. */
  readonly origins?: "marked" | "implied";
}

/** One object at one tick. Nodes are shared between ticks, and so never changed. */
export interface WorldNode {
  readonly type: NodeType;
  /** One for each value in a keyed node, and none otherwise. */
  readonly keys: readonly Value[];
  readonly values: readonly Value[] | TypedArray;
}

/** Every object at one tick, by id. A reference to a missing node was redacted. */
export type World = ReadonlyMap<number, WorldNode>;

export const ROOT = new Ref(0);
export const NO_KEYS: readonly Value[] = [];

export function isKeyed(kind: Kind): boolean {
  return kind === "object" || kind === "map" || kind === "schema" || kind === "schemaMap";
}

export function nodeOf(world: World, value: Value): WorldNode | undefined {
  return value instanceof Ref ? world.get(value.id) : undefined;
}

/** Follows keys, or indexes in a list, from the root or from `start`. */
export function valueAt(world: World, path: readonly Value[], start: Value = ROOT): Value {
  let value = start as Value;
  for (const key of path) {
    const node = nodeOf(world, value);
    if (!node) return undefined;
    const index = isKeyed(node.type.kind)
      ? node.keys.indexOf(key)
      : Number(key) + (node.type.props ? 1 : 0);
    value = node.values[index];
  }
  return value;
}
