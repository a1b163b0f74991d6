/**
 * The private members of `@colyseus/schema` 3 and 4 that DoOver relies on, and the tables that check
 * them. An optional member is one that some releases lack, or that is only set once it is needed.
 */
import type * as common from "../version.js";
import type { Members } from "../require-members.js";

/** Early releases of Schema 3 use symbols that are private to each copy of the package. */
export interface Keys {
  changes: string | symbol;
  /** Where a map keeps its next index, among the indexes of its keys. */
  nextIndex: string;
}

/** Schema 4 keeps an object's id under this key. Schema 3 keeps it on the tree. */
export const REF_ID = "~refId";

export interface Synced {
  [REF_ID]?: number;
}

export interface List {
  items: unknown[];
  tmpItems: unknown[];
  deletedIndexes: object;
}

export interface Keyed {
  $items: Map<unknown, unknown>;
  /** The key in `$items` of each index. */
  $indexes: Map<number, unknown>;
  deletedItems?: object;
}

/** A `SetSchema` or a `CollectionSchema`. */
export interface Bag extends Keyed {
  /** The next index. */
  $refId: number;
}

interface ChangeSet {
  indexes: Record<number, number>;
  operations: number[];
  queueRootIndex?: number;
}

export interface Tree extends common.Tree {
  ref: Synced;
  refId?: number;
  parent?: object;
  /** The index of each key of a map or a set. */
  indexes?: Record<string, number>;
  indexedOperations: Record<number, number>;
  allChanges: ChangeSet;
  allFilteredChanges?: ChangeSet;
  indexedOperation(index: number, operation: number): void;
  setParent(parent: object, root: undefined, index: number): void;
  discard(): void;
  forEachChild(visit: (child: Tree, index: number) => void): void;
}

export interface Root extends common.Root {
  changeTrees: Record<number, Tree>;
  nextUniqueId: number;
  allChanges: Queue;
  allFilteredChanges: Queue;
}

export interface QueueNode {
  changeTree: Tree;
  next?: QueueNode;
  prev?: QueueNode;
  position: number;
}

/** The order in which trees are sent. Later releases link their nodes. */
export type Queue = Tree[] | { next?: QueueNode; tail?: QueueNode };

export interface View {
  /** What it sees. Before views could be iterable, that was `items`. */
  visible?: WeakSet<Tree>;
  items?: unknown;
  invisible: WeakSet<Tree>;
  /** Later releases of Schema 4 keep a mask. */
  tags?: WeakMap<Tree, Set<number> | number>;
  changes: object;
  add(object: object, tag: number): unknown;
}

const KEYED: Members<Keyed> = { $items: true, $indexes: true };
const BAG: Members<Bag> = { ...KEYED, $refId: true };

// prettier-ignore
export const MEMBERS = {
  ArraySchema: { items: true, tmpItems: true, deletedIndexes: true } satisfies Members<List>,
  MapSchema: KEYED,
  SetSchema: BAG,
  CollectionSchema: BAG,
  ChangeTree: {
    ref: true, isFiltered: true, change: true, delete: true, indexedOperation: true, discard: true,
    indexedOperations: true, allChanges: true,
    setRoot: true, setParent: true, forEachChild: true,
  } satisfies Members<Tree>,
  Root: { types: true, refCount: true, changeTrees: true, nextUniqueId: true, allChanges: true, allFilteredChanges: true } satisfies Members<Root>,
  StateView: { invisible: true, changes: true, add: true } satisfies Members<View>,
} as const;
