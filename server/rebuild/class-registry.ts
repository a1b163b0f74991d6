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
import { codeOf, hasSameOutline, isMinified, type Class } from "./code.js";
import { keepsArguments, needsConstructor } from "./private-state.js";

/** The classes that a recorded type may be. If there are several, nothing tells which it was. */
export interface ClassChoice {
  classes: Class[];
  /** Why the choice may be wrong. */
  doubt?: string;
}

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

function overlap(recorded: readonly unknown[], present: readonly unknown[]): number {
  const common = recorded.filter((name) => present.includes(name)).length;
  return (common + 0.5) / (recorded.length + present.length - common + 0.5);
}

function best(classes: Class[], score: (candidate: Class) => number | boolean): Class[] {
  const scores = classes.map((candidate) => Number(score(candidate)));
  const highest = Math.max(...scores);
  return classes.filter((_, i) => scores[i] === highest);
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

/** Finds the class of a recorded node among those that this process has, and makes instances. */
export class ClassRegistry {
  /** How a recorded class differs from today's, in ways that cannot be bridged. */
  readonly differences = new Set<string>();
  private readonly known: Class[];
  private readonly defaultFields = new Map<Class, string[] | undefined>();
  private readonly choices = new Map<unknown, Map<string, ClassChoice>>();

  constructor(
    classes: Iterable<object>,
    private readonly model: ObjectModel,
  ) {
    this.known = [...new Set([...classes, ...BUILT_IN] as Class[])];
  }

  /** The classes and functions that the game has named, or that the room has instances of. */
  get all(): readonly object[] {
    return this.known;
  }

  /** `declared` is the class of the Schema field that holds the node. */
  choose({ type, keys }: WorldNode, declared?: unknown): ClassChoice {
    const choices = this.choices.get(declared) ?? new Map<string, ClassChoice>();
    const key = `${type.kind} ${type.name} ${String(type.code ?? type.fields)}`;
    this.choices.set(declared, choices);
    if (!choices.has(key)) {
      const isRight = (candidate: Class): boolean =>
        isOfKind(candidate, type.kind, this.model) &&
        (type.kind !== "schema" || typeof declared !== "function" || descends(candidate, declared));
      choices.set(key, this.among(this.known.filter(isRight), type, keys));
    }
    return choices.get(key) as ClassChoice;
  }

  /** Why `make` gives nothing for a node. */
  obstacle(node: WorldNode, declared?: unknown): string {
    if (node.type.partial) return "it has a getter of its own, or inherits from another object";
    const { classes, doubt } = this.choose(node, declared);
    if (classes.length === 0) return doubt ?? "add it to `classes`";
    return classes.length > 1
      ? "several classes have that name"
      : "its constructor needs arguments";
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

  /** An instance to be filled in, or nothing if there is an `obstacle`. `lacksFields` says that some were excluded. */
  make(node: WorldNode, declared?: unknown, lacksFields = false): object | undefined {
    const { kind, pattern, partial, bare } = node.type;
    if (kind === "typed") return makeTyped(node);
    if (pattern !== undefined) return makeRegExp(pattern);
    if (partial) return undefined;
    if (bare) return Object.create(null) as object;
    const [found, ...others] = this.choose(node, declared).classes;
    if (!found || others.length > 0 || (kind === "object" && keepsArguments(found)))
      return undefined;
    const base = BASES[kind];
    if (base) return Reflect.construct(base, [], found) as object;
    // Only a constructor can give an object its Schema tracking, its defaults or its #private fields.
    if (kind === "object" && !needsConstructor(found) && !this.hasGained(found, node, lacksFields))
      return Object.create(found.prototype) as object;
    try {
      return new found();
    } catch {
      return kind === "schema" ? this.model.instantiate(found) : undefined;
    }
  }

  private among(pool: Class[], type: NodeType, keys: readonly unknown[]): ClassChoice {
    const { name, code, fields } = type;
    const isUnedited = (one: Class): boolean =>
      code !== undefined && hasSameOutline(codeOf(one), code);
    const hasSameMembers = (one: Class): boolean => codeOf(one)[2] === code?.[2];
    const fieldOverlap = (one: Class): number =>
      overlap(
        fields ?? [],
        this.model.declaredFields(one).map((field) => field.name),
      );
    const narrowed = (classes: Class[]): Class[] =>
      [
        (one: Class) => !BUILT_IN.includes(one as never),
        fieldOverlap,
        isUnedited,
        (one: Class) => one.name === name,
        (one: Class) => codeOf(one)[0] === code?.[0],
      ].reduce(best, classes);
    const named = pool.filter((one) => one.name === name);
    if (!isMinified(name) && named.length > 0) {
      const classes = narrowed(named);
      const rival = !fields && !classes.some(isUnedited) && pool.find(isUnedited);
      if (!rival) return { classes };
      const doubt = `today's ${rival.name} has the code that it had`;
      return { classes: classes.some(hasSameMembers) ? classes : [], doubt };
    }
    const renamed = pool.filter((one) => isMinified(one.name));
    if (fields) {
      // A Schema's fields are on every tape. Without its name, most of them have to be there.
      const fitting = renamed.filter((one) => one.name === name || fieldOverlap(one) > 0.5);
      return { classes: isMinified(name) ? narrowed(fitting) : [] };
    }
    if (!code) return this.byMinifiedName(named, renamed, keys);
    const unedited = renamed.filter(isUnedited);
    if (unedited.length > 1)
      return { classes: narrowed(unedited), doubt: "several classes have the same code" };
    if (unedited.length === 1 || !isMinified(name)) return { classes: unedited };
    const edited = pool.filter((one) => !BUILT_IN.includes(one as never) && hasSameMembers(one));
    if (edited.length === 1 && isMinified(edited[0].name))
      return { classes: edited, doubt: "it has been edited, and its name is a minifier's" };
    const doubt =
      "its name is a minifier's, and no class has its code. Build with names kept, and add it to `classes`";
    return { classes: [], doubt };
  }

  /** An older tape says nothing of a class's code, so the fields of its instance have to bear the name out. */
  private byMinifiedName(named: Class[], renamed: Class[], keys: readonly unknown[]): ClassChoice {
    if (named.length === 0) return { classes: [] };
    const likeliest = best(renamed, (one) => overlap(keys, this.fieldsOf(one) ?? []));
    const classes = named.filter((one) => likeliest.includes(one));
    return classes.length > 0
      ? { classes, doubt: "the tape has only its name, which is a minifier's" }
      : { classes, doubt: "its name is a minifier's, and its fields are those of another class" };
  }

  /** Whether a class that is edited, or whose fields are excluded, gives its instances a field that the node lacks. */
  private hasGained(found: Class, { type, keys }: WorldNode, lacksFields: boolean): boolean {
    if (found.length > 0 || (!lacksFields && type.code?.[0] === codeOf(found)[0])) return false;
    return this.fieldsOf(found)?.some((field) => !keys.includes(field)) === true;
  }

  /** The fields of a new instance. The constructor is tried once, with no arguments. */
  private fieldsOf(found: Class): string[] | undefined {
    if (!this.defaultFields.has(found)) {
      this.defaultFields.set(found, undefined);
      try {
        const fields = Object.keys(new found()).filter((field) => !LISTENER_KEYS.has(field));
        this.defaultFields.set(found, fields);
      } catch {
        // Its instances get what the tape has, and no more.
      }
    }
    return this.defaultFields.get(found);
  }
}
