import {
  HOLE,
  Ref,
  isKeyed,
  type NodeType,
  type TypedArray,
  type Value,
  type World,
  type WorldNode,
} from "./node.js";

export const REDACTED = "[redacted]";

export type Origins = WeakMap<object, { id: number; type: NodeType }>;

/** Sets a key as data, even one named `__proto__`. */
export function setOwn(object: object, key: PropertyKey, value: unknown): void {
  if (key === "__proto__") {
    Object.defineProperty(object, key, {
      value,
      enumerable: true,
      writable: true,
      configurable: true,
    });
  } else {
    (object as Record<PropertyKey, unknown>)[key] = value;
  }
}

function emptyFor(node: WorldNode): unknown {
  switch (node.type.kind) {
    case "object":
    case "schema":
    case "schemaMap":
      return {};
    case "array":
    case "schemaArray":
    case "schemaSet":
      return [];
    case "map":
      return new Map();
    case "set":
      return new Set();
    case "date": {
      const time = node.values.at(-1);
      return new Date(typeof time === "number" ? time : NaN);
    }
    case "typed": {
      const cells = (node.values as TypedArray).slice();
      if (node.type.name === "DataView") return new DataView(cells.buffer);
      return node.type.name.endsWith("ArrayBuffer") ? cells.buffer : cells;
    }
    case "opaque":
      return `[${node.type.name}]`;
  }
}

function fill(
  target: unknown,
  node: WorldNode,
  syncedOnly: boolean,
  convert: (value: Value) => unknown,
): void {
  const { kind, fields = [], props } = node.type;
  if (kind === "typed" || kind === "date" || kind === "opaque") return;
  const count = syncedOnly && kind === "schema" ? fields.length : node.values.length;
  for (let i = props ? 1 : 0; i < Math.min(count, node.values.length); i++) {
    const value = node.values[i];
    const key = node.keys[i];
    if (target instanceof Map) target.set(convert(key), convert(value));
    else if (target instanceof Set) target.add(convert(value));
    else if (!isKeyed(kind)) {
      if (value === HOLE) (target as unknown[]).length++;
      else (target as unknown[]).push(convert(value));
    } else if (typeof key === "string" && !(i < fields.length && value == null)) {
      setOwn(target as object, key, convert(value));
    }
  }
}

/**
 * Makes ordinary values from a recorded one, with its cycles and shared references. Class instances
 * become plain objects. With `syncedOnly`, a Schema gives what its `toJSON()` gave. `origins` is told
 * which node each object was made from.
 */
export function toPlain(
  world: World,
  start: Value,
  syncedOnly = false,
  origins?: Origins,
): unknown {
  const made = new Map<number, unknown>();
  const pending: [unknown, WorldNode][] = [];
  const convert = (value: Value): unknown => {
    if (!(value instanceof Ref)) return value === HOLE ? undefined : value;
    let target = made.get(value.id);
    if (target === undefined) {
      const node = world.get(value.id);
      if (!node) return REDACTED;
      made.set(value.id, (target = emptyFor(node)));
      pending.push([target, node]);
      if (typeof target === "object")
        origins?.set(target as object, { id: value.id, type: node.type });
    }
    return target;
  };
  const result = convert(start);
  for (const [target, node] of pending) fill(target, node, syncedOnly, convert);
  return result;
}
