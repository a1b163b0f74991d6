import { types } from "node:util";
import { hashText } from "../../shared/world/checksum.js";
import { TYPED_ARRAYS, type ElementName, type NodeType } from "../../shared/world/node.js";
import {
  OwnFields,
  collectionAdapter,
  ownFieldNames,
  ownFieldsAdapter,
} from "./adapters/collections.js";
import { fieldsAdapter, hasGetter, isOrdinary, ordinaryAdapter } from "./adapters/objects.js";
import { typedAdapter } from "./adapters/typed.js";
import type { ClassAdapters, ObjectModel } from "./object-model.js";
import { LISTENER_KEYS, classNameOf, classReason, isEmitter, objectReason } from "./opaque.js";
import type { Selection, Selector } from "./path-rules.js";
import type { Adapter } from "./tracker.js";

/** An adapter for something that is kept by reference, and whose contents are not recorded. */
export interface OpaqueAdapter extends Adapter {
  readonly reason: string;
}

/** Lets a runtime or the match clock say how its own classes are journaled, or why they are not. */
export type CustomAdapters = (object: object) => Adapter | string | undefined;

/** Adds to a value's type what a rebuild needs to find it again. It is asked once for each new node. */
export type Marker = (value: unknown, adapter: Adapter) => Adapter;

/** What tells one opaque node from another of its name. */
type Marks = Pick<NodeType, "source" | "role" | "session">;

/** Finding a list's other keys costs as much as the list, so a long one is taken to have none. */
const LONGEST_LIST_WITH_FIELDS = 256;
const MOST_OPAQUE_TYPES = 4096;

const nothing = (): void => undefined;
const opaqueAdapters = new Map<string, OpaqueAdapter>();

export function opaqueAdapter(name: string, reason: string, marks: Marks = {}): OpaqueAdapter {
  const key = `${reason}/${marks.source}/${marks.role}/${marks.session}/${name}`;
  let adapter = opaqueAdapters.get(key);
  if (!adapter) {
    if (opaqueAdapters.size === MOST_OPAQUE_TYPES) opaqueAdapters.clear();
    const type: NodeType = { kind: "opaque", name, ...marks };
    opaqueAdapters.set(key, (adapter = { type, reason, read: nothing, write: nothing }));
  }
  return adapter;
}

export const sourceOf = (value: object): number =>
  hashText(Function.prototype.toString.call(value));

function functionAdapter(value: object, role: NodeType["role"]): Adapter {
  const name: unknown = Object.getOwnPropertyDescriptor(value, "name")?.value;
  const description = `function ${typeof name === "string" ? name : ""}`.trim();
  return opaqueAdapter(description, "function", { source: sourceOf(value), role });
}

function symbolAdapter(symbol: symbol): Adapter {
  const key = Symbol.keyFor(symbol);
  return opaqueAdapter(key === undefined ? String(symbol) : `Symbol.for(${key})`, "symbol");
}

/** What is known about one class. Its instances are ordinary, or need the careful adapter. */
interface ClassInfo extends ClassAdapters {
  reason: string | undefined;

  /** Its prototype is an object of the game's, and no class's. */
  inherits: boolean;
  /** One for each mix of careful, frozen and partial. */
  adapters: Adapter[];
}

function describeClass(sample: object): ClassAdapters {
  const name = classNameOf(sample);
  const never = (): boolean => false;
  if (ArrayBuffer.isView(sample) || types.isAnyArrayBuffer(sample)) {
    const tag = String((sample as Uint8Array)[Symbol.toStringTag]);
    const element = (Object.hasOwn(TYPED_ARRAYS, tag) ? tag : "Uint8Array") as ElementName;
    return { isCareful: never, make: () => typedAdapter(name, element) };
  }
  const tests = { array: Array.isArray, map: types.isMap, set: types.isSet, date: types.isDate };
  for (const kind of ["array", "map", "set", "date"] as const) {
    if (!tests[kind](sample)) continue;
    const isSubclass = name.toLowerCase() !== kind;
    const isLong = (object: object): boolean =>
      kind === "array" && (object as unknown[]).length > LONGEST_LIST_WITH_FIELDS;
    return {
      isCareful: (object) => isSubclass || (!isLong(object) && ownFieldNames(object).length > 0),
      make: (_object, props) => collectionAdapter(kind, name, props),
    };
  }
  const bare = Object.getPrototypeOf(sample) === null;
  const type: NodeType = { kind: "object", name, ...(bare && { bare }) };
  const names = (object: object): PropertyKey[] =>
    isEmitter(object)
      ? Object.keys(object).filter((key) => !LISTENER_KEYS.has(key))
      : Reflect.ownKeys(object);
  return {
    isCareful: (object) => isEmitter(object) || !isOrdinary(object),
    make: (object, careful) =>
      careful ? fieldsAdapter(type, names) : ordinaryAdapter(type, Object.getPrototypeOf(object)),
  };
}

/** By model and prototype. Recordings share it, and with it their compiled scans. */
const classesByModel = new WeakMap<ObjectModel, WeakMap<object, ClassInfo>>();
const NULL_PROTOTYPE = {};

function classInfoOf(object: object, model: ObjectModel): ClassInfo {
  let classes = classesByModel.get(model);
  if (!classes) classesByModel.set(model, (classes = new WeakMap()));
  const prototype = (Object.getPrototypeOf(object) as object | null) ?? NULL_PROTOTYPE;
  let info = classes.get(prototype);
  if (!info) {
    const plain = prototype === Object.prototype || prototype === NULL_PROTOTYPE;
    const synced = plain ? undefined : model.adaptersFor(object);
    const reason = plain || synced ? undefined : classReason(object, model);
    classes.set(
      prototype,
      (info = {
        reason,
        ...(synced ?? describeClass(plain ? Object.create(Object.getPrototypeOf(object)) : object)),
        inherits: !plain && !Object.hasOwn(prototype, "constructor"),
        adapters: [],
      }),
    );
  }
  return info;
}

const marked = (adapter: Adapter, marks: Partial<NodeType>): Adapter => ({
  ...adapter,
  type: { ...adapter.type, ...marks },
});

/** Its type also says what another process must know to find the same object, or to make one. */
function enteringAdapter(object: object, info: ClassInfo): Adapter {
  const careful = info.isCareful(object);
  const usual = (info.adapters[careful ? 1 : 0] ??= info.make(object, careful));
  const { kind } = usual.type;
  if (kind !== "object" && kind !== "array") return usual;
  if (object instanceof RegExp && types.isRegExp(object))
    return marked(usual, { pattern: `${object.flags}/${object.source}` });
  const frozen = Object.isFrozen(object);
  const partial =
    kind === "object" && (info.inherits || (careful && hasGetter(object, Object.keys(object))));
  const variant = (careful ? 1 : 0) + (frozen ? 2 : 0) + (partial ? 4 : 0);
  return (info.adapters[variant] ??= marked(usual, {
    ...(frozen && { frozen }),
    ...(partial && { partial }),
  }));
}

const named = (selectors: Selector[], object: object): boolean =>
  selectors.some((selector) => typeof selector === "function" && object instanceof selector);

/** Decides how each value in a world is journaled. */
export class Classifier {
  constructor(
    private readonly selection: Selection,
    readonly model: ObjectModel,
    private readonly custom: CustomAdapters,
    private readonly roleOf: (value: object) => NodeType["role"],
    readonly mark: Marker = (_value, adapter) => adapter,
  ) {}

  excludesClass(object: object): boolean {
    return named(this.selection.exclude, object) && !named(this.selection.include, object);
  }

  /** `value` is an object, a function or a symbol. `included` enters what would be skipped. */
  adapterFor(value: unknown, included = false): Adapter {
    if (typeof value === "function") return functionAdapter(value, this.roleOf(value));
    if (typeof value !== "object" || value === null) return symbolAdapter(value as symbol);
    if (value instanceof OwnFields) return ownFieldsAdapter;
    const custom = this.custom(value);
    if (typeof custom === "object") return custom;
    const info = classInfoOf(value, this.model);
    const skipped = custom ?? objectReason(value) ?? info.reason;
    if (skipped && !included && !named(this.selection.include, value)) {
      return opaqueAdapter(/^[A-Z]/.test(skipped) ? skipped : classNameOf(value), skipped);
    }
    return enteringAdapter(value, info);
  }
}
