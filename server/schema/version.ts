/**
 * What differs between versions of `@colyseus/schema`. The types are structural and nothing here imports
 * the package, so a game's own copy is the only one, and a `Recording` needs none.
 */
import type { Decoders } from "../../shared/wire/nodes.js";
import type { ValueEncoder } from "../../shared/wire/patch-writer.js";
import type { Scan } from "../graph/tracker.js";
import type { DeclaredType, FieldInfo, SchemaClass } from "./fields.js";
import type { View } from "./views.js";

export { OPERATION } from "../../shared/wire/nodes.js";

export type CollectionName =
  "MapSchema" | "ArraySchema" | "SetSchema" | "CollectionSchema" | "StreamSchema";

/** Schema's bookkeeping for one instance or collection, as far as every version has it. */
export interface Tree {
  ref: object;
  root?: Root;
  isFiltered: boolean;
  isVisibilitySharedWithParent?: boolean;
  /** Only Schema 5 can be told not to send an object's changes. */
  paused?: boolean;
  isFullStateOnly?: boolean;
  change(index: number, operation: number): void;
  delete(index: number): void;
  setRoot(root: Root): void;
  forEachChild(visit: (child: Tree, index: number) => void): void;
}

export interface Root {
  types: { hasFilters: boolean; schemas: Map<SchemaClass, number> };
  refCount: Record<number, number | undefined>;
  changeTrees: Record<number, Tree>;
}

export interface Encoder {
  root: Root;
  state: object;
  encode(): Uint8Array;
  discardChanges(): void;
  tryEncodeTypeId(bytes: Uint8Array, base: unknown, actual: unknown, at: { offset: number }): void;
}

/** An array keeps its contents in `items`. Other collections keep theirs in `$items`, by key or index. */
export interface Contents {
  items: unknown[];
  $items: Map<unknown, unknown>;
}

/** Which views have to do with a tree: a bit for each view, by its id, in words of 32. */
export interface ViewBits {
  visibleViews?: number[];
  subscribedViews?: number[];
  tagViews?: Map<number, number[]>;
}

/** The id that stands for everyone, whatever their view. */
export const EVERY_VIEW = -1;

/** Reads and writes what one room's views see. */
export interface ViewAccess {
  /** The ids of these views in `bitsOf`, until it is next called. */
  idsOf(views: readonly View[]): number[];
  bitsOf(tree: Tree): ViewBits;
  /** For a stream: the entries that each view, or `EVERY_VIEW`, has been sent. */
  sentOf?(tree: Tree): Map<number, Set<number>> | undefined;
  /** For a stream: the entries that are waiting to be sent to each view. */
  queuedOf?(tree: Tree): Map<number, Set<number>> | undefined;
  /** Takes everything from `views`, and from `former` ones what is in this state. */
  revokeAll(root: Root, trees: Iterable<Tree>, views: View[], former: View[]): void;
  /** Takes a tree that is out of the state from `views`. */
  revoke(tree: Tree, views: View[]): void;
  /** `flags` and `tags` are those of `Grants`. */
  grant(view: View, tree: Tree, flags: number, tags: number): void;
  /** Leaves Schema with nothing to send to anyone after a relink, since the restore's patch does that. */
  markSent(encoder: Encoder, views: View[]): void;
}

/** The operation that each of a state's own fields is sent with, by its index. */
export type Resend = ReadonlyMap<number, number>;

export interface SchemaVersion extends Decoders {
  /** Whether `Tree.delete` gets an unset field to every client that sees it. */
  readonly tracksUnset: boolean;

  /** Throws unless an instance or collection, its tree and its root have all that this adapter uses. */
  check(object: object): void;
  checkView(view: View): void;
  treeOf(value: unknown): Tree | undefined;
  /** Whether a tree is a Schema instance's, and no collection's. */
  isInstance(tree: Tree): boolean;

  get(instance: object, field: FieldInfo): unknown;
  /** Schema is not told. */
  set(instance: object, field: FieldInfo, value: unknown): void;
  /** An instance's keys that are not synced. A synced one is among them if Schema cannot see it change. */
  ownKeysOf(instance: object): string[];
  scanOf(fields: readonly FieldInfo[]): Scan;
  /** The bits that stand for a field's view tag on a tape and in `ViewBits`. */
  maskOf(schemaClass: object, tag: number): number;
  /** For a field that is not encoded by the name of its type. */
  encoderOf?(instance: object, field: FieldInfo): ValueEncoder | undefined;

  /** Nothing for a collection of the game's own making. */
  nameOf(collection: object): CollectionName | undefined;
  contentsOf(collection: object): Contents;
  setItems(array: object, items: readonly unknown[]): void;
  childTypeOf(collection: object): DeclaredType | undefined;
  setChildType(collection: object, type: DeclaredType): void;
  /** The index of each of a map's keys on the wire. */
  indexesOf(map: object): Record<string, number>;
  /** The first index that no entry of a map or set has had. */
  nextIndexOf(collection: object): number;
  /** Gives a map's keys, or a set's values, these indexes on the wire. */
  renumber(collection: object, indexes: number[], next: number): void;

  idOf(tree: Tree): number | undefined;
  /** Makes a tree that has no root as good as new, so that attaching it sends it whole. */
  reset(tree: Tree): void;
  /** Forgets a tree's parents, filters and changes, before it is attached again. */
  unlink(tree: Tree): void;
  /**
   * Makes `trees`, which are unlinked and listed parents first, all that the root has. One that is not
   * in `ids` gets a new id. With `resend`, Schema's next patch has all that they hold.
   */
  attach(root: Root, trees: Tree[], ids: ReadonlyMap<Tree, number>, resend?: Resend): void;

  viewAccess(): ViewAccess;
}
