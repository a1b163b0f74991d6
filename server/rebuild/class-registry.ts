import { EventEmitter } from "node:events";
import {
  TYPED_ARRAYS,
  type Kind,
  type NodeType,
  type TypedArray,
  type WorldNode,
} from "../../shared/world/node.js";
import type { ObjectModel } from "../graph/object-model.js";
import { LISTENER_KEYS } from "../graph/opaque.js";
import { hasPrivateFields, keepsArguments } from "./private-fields.js";

type Class = (new (...args: unknown[]) => object) & { prototype: object };

const BUILT_IN = [Object, Array, Map, Set, Date, EventEmitter, Error, TypeError, RangeError];

const BASES = { array: Array, map: Map, set: Set, date: Date } as Partial<Record<Kind, Class>>;

const descends = (candidate: Class, base: object): boolean =>
  candidate === base || Object.prototype.isPrototypeOf.call(base, candidate);

/** A game may have a class called `Map`, or a plain and a Schema class of one name. */
function isOfKind(candidate: Class, kind: Kind, model: ObjectModel): boolean {
  const base = Object.values(BASES).find((one) => descends(candidate, one));
  if (base !== BASES[kind]) return false;
  return kind !== "object" || model.declaredFields(candidate).length === 0;
}

function overlap(type: NodeType, candidate: Class, model: ObjectModel): number {
  const recorded = type.fields ?? [];
  const present = model.declaredFields(candidate).map((field) => field.name);
  const common = recorded.filter((name) => present.includes(name)).length;
  return (common + 0.5) / (recorded.length + present.length - common + 0.5);
}

function makeTyped({ type, values }: WorldNode): object {
  const cells = new TYPED_ARRAYS[type.element ?? "Uint8Array"]((values as TypedArray).length);
  if (type.name === "Buffer") return Buffer.from(cells.buffer);
  if (type.name === "DataView") return new DataView(cells.buffer);
  return type.name.endsWith("ArrayBuffer") ? cells.buffer : cells;
}

function makeRegExp(pattern: string): RegExp | undefined {
  const slash = pattern.indexOf("/");
  try {
    return new RegExp(pattern.slice(slash + 1), pattern.slice(0, slash));
  } catch {
    return undefined; // It is from a newer Node.
  }
}

/** Finds the class that a recorded type names among those that this process has, and makes instances. */
export class ClassRegistry {
  /** How a recorded class differs from today's, in ways that cannot be bridged. */
  readonly differences = new Set<string>();
  private readonly defaultFields = new Map<Class, string[]>();
  private readonly byName = new Map<string, Class[]>();

  constructor(
    classes: Iterable<object>,
    private readonly model: ObjectModel,
  ) {
    for (const known of new Set([...classes, ...BUILT_IN] as Class[])) {
      this.byName.set(known.name, [...(this.byName.get(known.name) ?? []), known]);
    }
  }

  named(name: string): Class[] {
    return this.byName.get(name) ?? [];
  }

  /**
   * The classes that fit a type best. If there are several, nothing tells which it was. `declared` is
   * the class of the field that holds it. Unnamed Schema classes all share one name.
   */
  candidates(type: NodeType, declared?: unknown): Class[] {
    const alike = this.named(type.name).filter((candidate) =>
      isOfKind(candidate, type.kind, this.model),
    );
    if (type.kind !== "schema") {
      const games = alike.filter((candidate) => !BUILT_IN.includes(candidate as never));
      return games.length > 0 ? games : alike;
    }
    const fitting = alike.filter(
      (candidate) => typeof declared !== "function" || descends(candidate, declared),
    );
    const overlaps = fitting.map((candidate) => overlap(type, candidate, this.model));
    const best = Math.max(...overlaps);
    return fitting.filter((_, i) => overlaps[i] === best);
  }

  /** Why `make` gives nothing for a node. */
  obstacle(type: NodeType, declared?: unknown): string {
    if (type.partial) return "it has a getter of its own, or inherits from another object";
    const { length } = this.candidates(type, declared);
    if (length === 0) return "add it to `classes`";
    return length > 1 ? "several classes have that name" : "its constructor needs arguments";
  }

  /** Notes the fields that a Schema class still has, but with another type. */
  compare(recorded: NodeType, current: { name: string }): void {
    const fields = this.model.declaredFields(current);
    recorded.fields?.forEach((field, i) => {
      const [was, is] = [recorded.types?.[i], fields.find(({ name }) => name === field)?.type];
      if (was && is && was !== is)
        this.differences.add(`${recorded.name}.${field} was ${was} and is now ${is}`);
    });
  }

  /** An instance to be filled in, or nothing if there is an `obstacle`. */
  make(node: WorldNode, declared?: unknown): object | undefined {
    const { kind, pattern, partial, bare } = node.type;
    if (kind === "typed") return makeTyped(node);
    if (pattern !== undefined) return makeRegExp(pattern);
    if (partial) return undefined;
    if (bare) return Object.create(null) as object;
    const [found, ...others] = this.candidates(node.type, declared);
    if (!found || others.length > 0 || (kind === "object" && keepsArguments(found)))
      return undefined;
    const base = BASES[kind];
    if (base) return Reflect.construct(base, [], found) as object;
    // Only a constructor can give an object its Schema tracking, its defaults or its #private fields.
    if (kind === "object" && !hasPrivateFields(found) && !this.hasGained(found, node))
      return Object.create(found.prototype) as object;
    try {
      return new found();
    } catch {
      return kind === "schema" ? this.model.instantiate(found) : undefined;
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
