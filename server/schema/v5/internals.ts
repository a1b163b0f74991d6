/**
 * The private members of `@colyseus/schema` 5 that DoOver relies on. The symbols are registered ones and
 * the types are structural, so a `Recording` can journal Schema objects without importing the package.
 */
import { requireMembers } from "../require-members.js";

export const $changes: unique symbol = Symbol.for("$changes");
export const $values: unique symbol = Symbol.for("$values");
export const $refId: unique symbol = Symbol.for("$refId");
export const $childType: unique symbol = Symbol.for("$childType");

export const DEFAULT_VIEW_TAG = -1;
export const OPERATION = {
  replace: 0,
  clear: 10,
  deleteByRefId: 33,
  delete: 64,
  add: 128,
  addByRefId: 129,
  deleteAndAdd: 192,
  switchTo: 255,
} as const;

/** A Schema class, or a primitive's name, or a collection's or a quantized field's description. */
export type DeclaredType = string | SchemaClass | Record<string, unknown>;
export type SchemaClass = new () => Synced;

export interface FieldInfo {
  name: string;
  index: number;
  type: DeclaredType;
  tag?: number;
  deprecated?: boolean;
  unreliable?: boolean;
  fullStateOnly?: boolean;
  stream?: boolean;
}

export type FieldEncoder = (bytes: Uint8Array, value: unknown, at: { offset: number }) => void;

/** A Schema instance or collection. */
export interface Synced {
  [$changes]: Tree;
  [$refId]: number | undefined;
}

export interface SchemaInstance extends Synced {
  [$values]: unknown[];
}

export interface StreamState {
  pendingByView: Map<number, Set<number>>;
  sentByView: Map<number, Set<number>>;
  broadcastPending: Set<number>;
  sentBroadcast: Set<number>;
  broadcastDeletes: Set<number>;
}

/** The fields of all five collections. An array's lie on the target of its proxy. */
export interface Collection extends Synced {
  [$childType]: DeclaredType | undefined;
  items?: unknown[];
  tmpItems?: unknown[];
  deletedIndexes?: boolean[];
  $items: Map<unknown, unknown>;
  journal?: {
    indexByKey: Record<string, number>;
    nextIndex: number;
    reset(): void;
    setIndex(index: number, key: string): void;
  };
  deletedItems?: object;
  /** The next index of a set or a collection, and of a stream. */
  $refId?: number;
  $nextPosition?: number;
  _itemIndex?: Map<unknown, number>;
  _stream?: StreamState;
}

export interface Tree {
  ref: Synced;
  refTarget: Synced;
  _isSchema: boolean;
  root: Root | undefined;
  parentRef: Synced | undefined;
  parentIndex: number | undefined;
  extraParents: { ref: Synced; next: Tree["extraParents"] } | undefined;
  flags: number;
  paused: boolean;
  isFiltered: boolean;
  isFullStateOnly: boolean;
  isStreamCollection: boolean;
  isVisibilitySharedWithParent: boolean;
  visibleViews: number[] | undefined;
  subscribedViews: number[] | undefined;
  tagViews: Map<number, number[]> | undefined;
  encDescriptor: { encoders: (FieldEncoder | undefined)[] };
  change(index: number, operation: number): void;
  delete(index: number): void;
  addParent(parent: Synced, index: number): void;
  setRoot(root: Root): void;
  recycle(): void;
  endEncode(): void;
  forEachChild(visit: (child: Tree, index: number) => void): void;
  forEachLive(visit: (index: number) => void): void;
}

interface Queue {
  next: unknown;
  tail: unknown;
}

export interface Root {
  types: { hasFilters: boolean; schemas: Map<SchemaClass, number> };
  nextUniqueId: number;
  refCount: Record<number, number | undefined>;
  changeTrees: Record<number, Tree>;
  changes: Queue;
  unreliableChanges: Queue;
  pendingFilterRefresh: unknown[];
  streamTrees: Set<Collection>;
  activeViews: Map<number, WeakRef<View>>;
}

export interface View {
  id: number;
  items: unknown[] | undefined;
  iterable: boolean;
  changes: Map<number, unknown>;
  _root: Root | undefined;
  _bindRoot(root: Root): void;
  _setSubscribed(tree: Tree): void;
  dispose(): void;
  isVisible(tree: Tree): boolean;
  markVisible(tree: Tree): void;
  addTag(tree: Tree, tag: number): void;
}

export interface Encoder {
  root: Root;
  state: Synced;
  encode(): Uint8Array;
  discardChanges(): void;
  tryEncodeTypeId(bytes: Uint8Array, base: unknown, actual: unknown, at: { offset: number }): void;
}

export function treeOf(value: unknown): Tree | undefined {
  if (typeof value !== "object" || value === null) return undefined;
  return Object.hasOwn(value, $changes) ? (value as Synced)[$changes] : undefined;
}

export function collectionOf(object: object): Collection {
  return ((object as Synced)[$changes].refTarget ?? object) as Collection;
}

const fieldCache = new WeakMap<object, FieldInfo[]>();

/** The synced fields of a Schema class, inherited ones first, without the deprecated. */
export function fieldsOf(schemaClass: object): FieldInfo[] {
  let fields = fieldCache.get(schemaClass);
  if (!fields) {
    const key = (Symbol as { metadata?: symbol }).metadata ?? Symbol.for("Symbol.metadata");
    const metadata = (schemaClass as Record<symbol, Record<string, unknown> | undefined>)[key];
    const length = Number(metadata?.["~__numFields"] ?? -1) + 1;
    fields = Array.from({ length }, (_, i) => metadata?.[i] as FieldInfo);
    fieldCache.set(schemaClass, (fields = fields.filter((field) => field && !field.deprecated)));
  }
  return fields;
}

/** The name of a collection's kind and its children's type, or nothing for other declared types. */
export function collectionType(type: DeclaredType): [string, DeclaredType] | undefined {
  if (typeof type !== "object" || "quantized" in type) return undefined;
  return Object.entries(type)[0] as [string, DeclaredType];
}

export function checkSchema(state: object): void {
  const tree = treeOf(state);
  requireMembers("Schema", state, ["~getByIndex"]);
  requireMembers("ChangeTree", tree, [
    "refTarget",
    "_isSchema",
    "encDescriptor",
    "recycle",
    "addParent",
  ]);
  if (tree?.root)
    requireMembers("Root", tree.root, ["refCount", "changeTrees", "streamTrees", "activeViews"]);
}
