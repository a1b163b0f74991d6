import { EventEmitter } from "node:events";
import {
  TYPED_ARRAYS,
  type NodeType,
  type TypedArray,
  type WorldNode,
} from "../../shared/world/node.js";
import { schemaType } from "./adapters/schema.js";
import { fieldsOf } from "./internals.js";
import { LISTENER_KEYS } from "./opaque.js";

type Class = (new (...args: unknown[]) => object) & { prototype: object };

const BUILT_IN = [Object, Array, Map, Set, Date, EventEmitter, Error, TypeError, RangeError];

function overlap(type: NodeType, candidate: Class): number {
  const recorded = type.fields ?? [];
  const present = fieldsOf(candidate).map((field) => field.name);
  const common = recorded.filter((name) => present.includes(name)).length;
  return (common + 0.5) / (recorded.length + present.length - common + 0.5);
}

function makeTyped({ type, values }: WorldNode): object {
  const cells = new TYPED_ARRAYS[type.element ?? "Uint8Array"]((values as TypedArray).length);
  if (type.name === "Buffer") return Buffer.from(cells.buffer);
  if (type.name === "DataView") return new DataView(cells.buffer);
  return type.name.endsWith("ArrayBuffer") ? cells.buffer : cells;
}

/** Finds the class that a recorded type names among those that this process has, and makes instances. */
export class ClassFinder {
  /** How a recorded class differs from today's, in ways that cannot be bridged. */
  readonly differences = new Set<string>();
  private readonly defaultFields = new Map<Class, string[]>();
  private readonly byName = new Map<string, Class[]>();

  constructor(classes: Iterable<object>) {
    for (const known of new Set([...classes, ...BUILT_IN] as Class[])) {
      this.byName.set(known.name, [...(this.byName.get(known.name) ?? []), known]);
    }
  }

  named(name: string): Class | undefined {
    return this.byName.get(name)?.[0];
  }

  /** `declared` is the class of the field that holds it. Unnamed Schema classes all share one name. */
  find(type: NodeType, declared?: unknown): Class | undefined {
    const candidates = this.byName.get(type.name) ?? [];
    if (type.kind !== "schema") return candidates[0];
    const fits = (candidate: Class): boolean =>
      typeof declared !== "function" ||
      candidate === declared ||
      candidate.prototype instanceof declared;
    const rank = (candidate: Class): number =>
      overlap(type, candidate) + (candidate === declared ? 1e-6 : 0);
    return candidates.filter(fits).sort((a, b) => rank(b) - rank(a))[0];
  }

  /** Notes the fields that a Schema class still has, but with another type. */
  compare(recorded: NodeType, current: { name: string }): void {
    const { fields = [], types = [] } = schemaType(current);
    recorded.fields?.forEach((field, i) => {
      const [was, is] = [recorded.types?.[i], types[fields.indexOf(field)]];
      if (was && is && was !== is)
        this.differences.add(`${recorded.name}.${field} was ${was} and is now ${is}`);
    });
  }

  /** An instance to be filled in, or nothing if its class is unknown. */
  make(node: WorldNode, declared?: unknown): object | undefined {
    const { kind } = node.type;
    if (kind === "typed") return makeTyped(node);
    if (node.type.bare) return Object.create(null) as object;
    const found = this.find(node.type, declared);
    if (!found) return undefined;
    const base = { array: Array, map: Map, set: Set, date: Date }[kind as string] as
      Class | undefined;
    if (base) return Reflect.construct(base, [], found) as object;
    // Only a constructor can give an object its Schema tracking, its defaults or its #private fields.
    if (kind === "object" && !hasPrivateFields(found) && !this.hasGained(found, node))
      return Object.create(found.prototype) as object;
    try {
      return new found();
    } catch {
      const initialize: unknown = Reflect.get(found, "initialize");
      if (kind !== "schema" || typeof initialize !== "function") return undefined;
      const instance = Object.create(found.prototype) as object;
      initialize(instance);
      return instance;
    }
  }

  /** Whether a new instance has a field that the node lacks. It is tried once, if it needs no arguments. */
  private hasGained(found: Class, { keys }: WorldNode): boolean {
    if (!this.defaultFields.has(found)) {
      this.defaultFields.set(found, []);
      try {
        const fields = found.length === 0 ? Object.keys(new found()) : [];
        this.defaultFields.set(
          found,
          fields.filter((field) => !LISTENER_KEYS.has(field)),
        );
      } catch {
        // Its instances get what the tape has, and no more.
      }
    }
    return this.defaultFields.get(found)?.some((field) => !keys.includes(field)) === true;
  }
}

export function hasPrivateFields(found: object | null | undefined): boolean {
  if (typeof found !== "function") return false;
  return (
    /this\.#/.test(Function.prototype.toString.call(found)) ||
    hasPrivateFields(Object.getPrototypeOf(found))
  );
}
