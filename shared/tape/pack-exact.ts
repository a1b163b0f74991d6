import { bytesOf, malformed } from "../bytes.js";
import { HOLE, TYPED_ARRAYS, type ElementName } from "../world/node.js";
import { setOwn } from "../world/plain.js";

/** Something that MessagePack cannot say: what it was, and the keys that lead to what stands for it. */
export type Repair = [kind: string, ...path: (string | number)[]];

const LONE_SURROGATE = /\p{Surrogate}/u;

/**
 * A value in forms that MessagePack keeps, with what `repaired` needs to make it as it was. Repairs are
 * listed innermost first. What `pack` already keeps, or turns into something else on purpose, is left to it.
 */
export function simplified(root: unknown): { value: unknown; repairs: Repair[] } {
  const repairs: Repair[] = [];
  const path: (string | number)[] = [];
  const standIn = (kind: string, value: unknown): unknown => (repairs.push([kind, ...path]), value);
  const at = (key: string | number, item: unknown): unknown => {
    path.push(key);
    const value = visit(item);
    path.pop();
    return value;
  };
  const listOf = (items: Iterable<unknown>): unknown[] =>
    Array.from(items, (item, i) => at(i, item));
  const visit = (item: unknown): unknown => {
    if (item === HOLE) return standIn("hole", undefined);
    if (Object.is(item, -0)) return standIn("-0", 0);
    if (typeof item === "string" && LONE_SURROGATE.test(item))
      return standIn(
        "text",
        item.split("").map((unit) => unit.charCodeAt(0)),
      );
    if (typeof item !== "object" || item === null || item instanceof Uint8Array) return item;
    if (item instanceof Date || item instanceof Error || item instanceof RegExp) return item;
    if (item instanceof ArrayBuffer) return standIn("ArrayBuffer", new Uint8Array(item));
    if (ArrayBuffer.isView(item))
      return standIn(Reflect.get(item, Symbol.toStringTag), bytesOf(item));
    const prototype: unknown = Object.getPrototypeOf(item);
    const { toJSON } = item as { toJSON?: unknown };
    if (prototype !== Object.prototype && typeof toJSON === "function") {
      const json: unknown = toJSON.call(item);
      if (json !== item) return visit(json);
    }
    if (item instanceof Map) return standIn("Map", listOf(item));
    if (item instanceof Set) return standIn("Set", listOf(item));
    if (Array.isArray(item)) return Array.from(item, (child, i) => at(i, i in item ? child : HOLE));
    const copy = {};
    for (const [key, child] of Object.entries(item)) setOwn(copy, key, at(key, child));
    return copy;
  };
  return { value: visit(root), repairs };
}

function rebuilt(kind: unknown, value: unknown): unknown {
  if (kind === "-0") return -0;
  if (Array.isArray(value)) {
    if (kind === "Set") return new Set(value);
    if (kind === "Map" && value.every(Array.isArray)) return new Map(value as [unknown, unknown][]);
    if (kind === "text") return value.map((unit) => String.fromCharCode(Number(unit))).join("");
  }
  if (value instanceof Uint8Array) {
    const { buffer } = new Uint8Array(value);
    if (kind === "ArrayBuffer") return buffer;
    if (kind === "DataView") return new DataView(buffer);
    const Typed = Object.hasOwn(TYPED_ARRAYS, String(kind)) && TYPED_ARRAYS[kind as ElementName];
    if (Typed && value.length % Typed.BYTES_PER_ELEMENT === 0) return new Typed(buffer);
  }
  // A kind that a later release added leaves what stands for it.
  return value;
}

/** Undoes `simplified`, in place. `repairs` comes from a tape, and so may be anything. */
export function repaired(value: unknown, repairs: unknown): unknown {
  const holder = { value };
  const done = new Set<unknown>();
  for (const repair of Array.isArray(repairs) ? repairs : []) {
    if (!Array.isArray(repair)) throw malformed("a note has a bad repair");
    let owner: object = holder;
    let key = "value";
    for (const step of repair.slice(1)) {
      const next: unknown = Reflect.get(owner, key);
      const isHeld = Array.isArray(next)
        ? typeof step === "number"
        : typeof step === "string" &&
          next instanceof Object &&
          Object.getPrototypeOf(next) === Object.prototype;
      if (!isHeld || !Object.hasOwn(next as object, String(step)))
        throw malformed("a note repairs what it does not hold");
      [owner, key] = [next as object, String(step)];
    }
    const old: unknown = Reflect.get(owner, key);
    // Each is copied once, so that a short note cannot take long to read.
    if (typeof old === "object" && done.has(old)) throw malformed("a note repairs a value twice");
    if (repair[0] === "hole") Reflect.deleteProperty(owner, key);
    else setOwn(owner, key, rebuilt(repair[0], old));
    if (typeof old === "object") done.add(Reflect.get(owner, key));
  }
  return holder.value;
}
