/** The private members of `@colyseus/schema` 5 that DoOver relies on, and the tables that check them. */
import type * as common from "../version.js";
import type { ValueEncoder } from "../../../shared/wire/patch-writer.js";
import type { DeclaredType } from "../fields.js";
import type { Members } from "../require-members.js";

export const $changes: unique symbol = Symbol.for("$changes");
export const $values: unique symbol = Symbol.for("$values");
export const $refId: unique symbol = Symbol.for("$refId");
export const $childType: unique symbol = Symbol.for("$childType");

/** A Schema instance or collection. */
export interface Synced {
  [$changes]: Tree;
  [$refId]?: number;
}

export interface Instance extends Synced {
  [$values]: unknown[];
}

/** An array's members lie on the target of its proxy. */
export interface Collection extends Synced {
  [$childType]: DeclaredType | undefined;
}

export interface List extends Collection {
  items: unknown[];
  tmpItems: unknown[];
  deletedIndexes: boolean[];
}

export interface Keyed extends Collection {
  $items: Map<unknown, unknown>;
  /** Only a collection that is streamed has it. */
  _stream?: StreamState;
}

export interface KeyMap extends Keyed {
  journal: Journal;
}

export interface Journal {
  indexByKey: Record<string, number>;
  nextIndex: number;
  reset(): void;
  setIndex(index: number, key: string): void;
}

/** A `SetSchema` or a `CollectionSchema`. */
export interface Bag extends Keyed {
  deletedItems: object;
  /** The next index. */
  $refId: number;
}

export interface Stream extends Keyed {
  $nextPosition: number;
  _itemIndex: Map<unknown, number>;
}

export interface StreamState {
  pendingByView: Map<number, Set<number>>;
  sentByView: Map<number, Set<number>>;
  broadcastPending: Set<number>;
  sentBroadcast: Set<number>;
  broadcastDeletes: Set<number>;
}

export interface Tree extends common.Tree, common.ViewBits {
  ref: Synced;
  refTarget: Synced;
  _isSchema: boolean;
  root?: Root;
  parentRef: Synced | undefined;
  flags: number;
  paused: boolean;
  isFullStateOnly: boolean;
  isStreamCollection: boolean;
  isVisibilitySharedWithParent: boolean;
  encDescriptor: { encoders: (ValueEncoder | undefined)[] };
  addParent(parent: Synced, index: number): void;
  recycle(): void;
  endEncode(): void;
  forEachChild(visit: (child: Tree, index: number) => void): void;
  forEachLive(visit: (index: number) => void): void;
}

interface Queue {
  next: unknown;
  tail: unknown;
}

export interface Root extends common.Root {
  changes: Queue;
  unreliableChanges: Queue;
  pendingFilterRefresh: unknown[];
  streamTrees: Set<Keyed>;
  activeViews: Map<number, WeakRef<View>>;
}

export interface View {
  id: number;
  changes: Map<number, unknown>;
  /** Set when the view is first given something. */
  _root?: Root;
  _bindRoot(root: Root): void;
  _setSubscribed(tree: Tree): void;
  dispose(): void;
  markVisible(tree: Tree): void;
  addTag(tree: Tree, tag: number): void;
}

const SYNCED: Members<Synced> = { [$changes]: true };
const COLLECTION: Members<Collection> = { ...SYNCED, [$childType]: true };
const KEYED: Members<Keyed> = { ...COLLECTION, $items: true };
const BAG: Members<Bag> = { ...KEYED, deletedItems: true, $refId: true };

// prettier-ignore
export const MEMBERS: Record<string, Record<PropertyKey, true>> = {
  Schema: { ...SYNCED, [$values]: true } satisfies Members<Instance>,
  ArraySchema: { ...COLLECTION, items: true, tmpItems: true, deletedIndexes: true } satisfies Members<List>,
  MapSchema: { ...KEYED, journal: true } satisfies Members<KeyMap>,
  MapJournal: { indexByKey: true, nextIndex: true, reset: true, setIndex: true } satisfies Members<Journal>,
  SetSchema: BAG,
  CollectionSchema: BAG,
  StreamSchema: { ...KEYED, $nextPosition: true, _itemIndex: true } satisfies Members<Stream>,
  StreamState: {
    pendingByView: true, sentByView: true, broadcastPending: true, sentBroadcast: true, broadcastDeletes: true,
  } satisfies Members<StreamState>,
  ChangeTree: {
    ref: true, refTarget: true, _isSchema: true, parentRef: true, flags: true, paused: true, isFiltered: true,
    isFullStateOnly: true, isStreamCollection: true, isVisibilitySharedWithParent: true, encDescriptor: true,
    change: true, delete: true, setRoot: true, addParent: true, recycle: true, endEncode: true,
    forEachChild: true, forEachLive: true,
  } satisfies Members<Tree>,
  Root: {
    types: true, refCount: true, changeTrees: true, changes: true, unreliableChanges: true,
    pendingFilterRefresh: true, streamTrees: true, activeViews: true,
  } satisfies Members<Root>,
  StateView: {
    id: true, changes: true, _bindRoot: true, _setSubscribed: true, dispose: true, markVisible: true, addTag: true,
  } satisfies Members<View>,
};

export const targetOf = <T extends Collection>(collection: object): T =>
  (collection as Synced)[$changes].refTarget as T;
