import { hashCell, hashKeys, hashNode } from "../../shared/world/checksum.js";
import {
  NO_KEYS,
  Ref,
  type NodeType,
  type TypedArray,
  type Value,
  type WorldNode,
} from "../../shared/world/node.js";
import { formatPath } from "../../shared/world/path.js";
import type { ObjectIndex } from "./object-index.js";
import type { PathRules } from "./path-rules.js";
import type { Succession } from "./replaced-objects.js";
import type { Chunk } from "./settled-chunks.js";
import { NO_SLAB, type Slab } from "./slabs.js";
import type { Shape, TrackerList } from "./tracker-list.js";

/** Stands in a slab's `values` for a number, which is kept unboxed in its `numbers`. */
export const NUMBER = Symbol("number");

/** What an adapter's scan reports to. */
export interface Scanner {
  /** Nothing changed in the last tick, so a scan should not make garbage. */
  readonly idle: boolean;
  /** The value at a position may differ from its shadow. */
  cell(tracker: Tracker, position: number, value: unknown): void;
  /** The shadow at a position is a number, and no longer this one. */
  number(tracker: Tracker, position: number, value: number): void;
  /** What the last value of an object that `drifts` is now. */
  drift(tracker: Tracker, value: unknown): void;
  /** One cell of a typed array changed. */
  element(tracker: Tracker, index: number, from: number | bigint, to: number | bigint): void;
}

/** Compares without reading everything out. False, with nothing reported, when keys or length changed. */
export type Scan = (tracker: Tracker, scanner: Scanner) => boolean;

/** How one class of live object is read and written. */
export interface Adapter {
  readonly type: NodeType;
  /** Its last value runs on with time alone, which is no reason to record a tick. */
  readonly drifts?: boolean;
  /** Appends the object's contents. A list has no keys. */
  read(object: object, keys: unknown[], values: unknown[]): void;
  /** Makes the object hold these contents. */
  write(object: object, keys: unknown[], values: unknown[]): void;
  readonly scan?: Scan | undefined;
  /** The keys that the object had once it was made, if that is known. */
  firstKeys?(object: object): readonly unknown[] | undefined;
}

/** What a restore needs to know about a recorded id. */
export interface Binding {
  readonly object: unknown;
  readonly adapter: Adapter;
  readonly rules?: PathRules | undefined;
  /** It is recorded, but never restored. */
  readonly kept?: boolean;
  /** An instance's keys when it was first seen. */
  readonly firstKeys?: readonly unknown[] | undefined;
}

/** It is of a class, whose fields may be others in another version of the game. */
export const isInstance = ({ kind, name }: NodeType): boolean =>
  kind === "schema" || (kind === "object" && name !== "Object");

/** The game's world, the slices' values, or what DoOver keeps for the match. */
export type Zone = "world" | "slices" | "own";

const NONE: never[] = [];
const LONGEST_PLACE = 6;
/** A plain object with more keys than this is taken for a dictionary. */
const MOST_FIELDS = 64;

/** One live object and its shadow: what it held when it was last compared. */
export class Tracker extends Ref implements Binding {
  // What is read for each changed number comes first, and so lies together in memory.
  /** Its shadow is `size` cells of the slab, from `base` on. */
  slab = NO_SLAB;
  base = 0;
  /** Its `hash` is out of date. */
  stale = false;
  /** Off the tape: because of where it lies, or because it was named. */
  secret: false | "inherited" | "named" = false;
  /** Where it is listed for scanning, if it has been reached. */
  list: TrackerList | undefined = undefined;
  /** The last scans that compared it by itself, and in which it changed. */
  comparedIn = 0;
  changedIn = 0;

  object: unknown;
  /** That of its journal. */
  index: ObjectIndex | undefined = undefined;
  /** Its adapter's scan, or one compiled for its keys. It has none if keys have to be left out. */
  scan: Scan | undefined = undefined;
  /** Its shadow is yet to be read. */
  fresh = true;
  /** Its rules or its secrecy changed, so it must be read and recorded anew. */
  revised = false;
  /** Set when it is not compared: what it keeps in the world. */
  pinned: Tracker[] | undefined = undefined;
  /** Its place in `list`. */
  row = 0;
  /** This scan has found that it must be compared by itself. */
  pending = false;
  /** The group that it could join, and how many scans have found it with its present keys. */
  shape: Shape | undefined = undefined;
  steadyScans = 0;
  /** The last walk that reached it. */
  seen = 0;
  /** How many links of other trackers lead to it. */
  holders = 0;
  /** Its path from the root has been cut in this scan, and no other is known yet. */
  orphaned = false;
  /** The key of the root under which its path lies. */
  zone: Zone = "own";
  /** The trackers of the values, and of the keys, that are not plain data. */
  links: (Tracker | undefined)[] | undefined = undefined;
  keyLinks: (Tracker | undefined)[] | undefined = undefined;
  /** The last step of a path to it: the shortest, when that was last worked out. */
  parent: Tracker | undefined = undefined;
  depth = 0;
  size = 0;
  /** Shared between trackers, and so never changed in place. */
  keys: unknown[] = NONE;
  /** Whatever its adapter wants to keep between scans. */
  memo: unknown = undefined;
  readonly adapter: Adapter;
  /** How many trackers that are not compared hold it. */
  pins = 0;
  /** Where it has been encoded for keyframes, if it is settled. */
  chunk: Chunk | undefined = undefined;
  /** Its share of the world's checksum. */
  hash = 0;
  /** The part of that which comes from its keys, once it is known. They seldom change. */
  keysHash: number | undefined = undefined;
  rules: PathRules | undefined = undefined;
  kept = false;
  firstKeys: readonly unknown[] | undefined = undefined;
  /** The key under which it was first seen, for when its parent no longer has it. */
  firstKey: string | undefined = undefined;
  /** Set once its node has stood for more than one object. */
  succession: Succession | undefined = undefined;
  /** The tick at which it took its present object, or 0 for its first, and the id of its holder then. */
  replacedAt = 0;
  replacedIn = -1;
  bornAt = 0;
  goneAt = Infinity;

  constructor(id: number, object: unknown, adapter: Adapter) {
    super(id);
    this.object = object;
    this.adapter = adapter;
  }

  /** It is still or frozen, or is held by something that is. */
  get isSkipped(): boolean {
    return this.pins > 0 || this.pinned !== undefined;
  }

  /** What the object held at a position. */
  shadowAt(position: number): unknown {
    const value = this.slab.values[this.base + position];
    return value === NUMBER ? this.slab.numbers[this.base + position] : value;
  }

  /** The same as it is recorded. */
  valueAt(position: number): Value {
    return (this.links?.[position] ?? this.shadowAt(position)) as Value;
  }

  keyAt(position: number): Value {
    return (this.keyLinks?.[position] ?? this.keys[position]) as Value;
  }

  /** Its shadow as a recorded node, good until the next scan. */
  node(): WorldNode {
    const { type } = this.adapter;
    if (type.kind === "typed")
      return { type, keys: NO_KEYS, values: (this.memo as TypedShadow).cells };
    const values: Value[] = [];
    for (let i = 0; i < this.size; i++) values.push(this.valueAt(i));
    const keys = this.keyLinks ? this.keys.map((_, i) => this.keyAt(i)) : (this.keys as Value[]);
    return { type, keys, values };
  }

  /** The hash of `node()`, without making one. */
  hashOfShadow(): number {
    if (this.adapter.type.kind === "typed") return hashNode(this.id, this.node());
    let sum = (this.keysHash ??= hashKeys(this.id, this.node().keys));
    for (let i = 0; i < this.size; i++) sum = (sum + hashCell(this.id, i, this.valueAt(i))) | 0;
    return sum;
  }

  children(): Tracker[] {
    return [...(this.links ?? NONE), ...(this.keyLinks ?? NONE)].filter(
      (link) => link !== undefined,
    );
  }

  /** From the game's world down. DoOver's own parts of the root keep their first key. */
  path(): unknown[] {
    const path = this.parent ? [this.parent.keyOf(this)] : [];
    for (let at = this.parent; at?.parent; at = at.parent) path.push(at.parent.keyOf(at));
    return path.reverse().slice(path[0] === "world" ? 1 : 0);
  }

  /** The start of its path, with `*` for each entry of a collection, so that like objects have one. */
  place(): string {
    const steps: Tracker[] = [this];
    for (let at = this.parent; at; at = at.parent) steps.push(at);
    const top = steps.slice(-LONGEST_PLACE - 2).reverse();
    const keys = top.slice(1).map((child, i) => {
      const { adapter, size } = top[i];
      const hasFields =
        adapter.type.kind === "schema" || (adapter.type.kind === "object" && size <= MOST_FIELDS);
      return (hasFields && (top[i].keyOf(child) ?? child.firstKey)) || "*";
    });
    return formatPath(keys.slice(keys[0] === "world" ? 1 : 0));
  }

  keyOf(child: Tracker): unknown {
    const position = Math.max(
      this.links?.indexOf(child) ?? -1,
      this.keyLinks?.indexOf(child) ?? -1,
    );
    return this.keys.length > 0 ? this.keys[position] : position;
  }

  /** Takes a blank row for its shadow. The caller releases the one before. */
  moveTo(slab: Slab, size: number): void {
    this.slab = slab;
    this.base = slab.take();
    this.size = size;
  }

  /** It must not be in a group. */
  dropShadow(): void {
    if (this.links) for (const link of this.links) if (link) link.holders--;
    if (this.keyLinks) for (const link of this.keyLinks) if (link) link.holders--;
    this.slab.release(this.base);
    this.moveTo(NO_SLAB, 0);
    this.keys = NONE;
    this.links = this.keyLinks = undefined;
    this.forgetKeys();
  }

  /** Makes it as it was before it was first read. */
  reset(): void {
    this.dropShadow();
    this.fresh = true;
  }

  /** Drops what was worked out from its keys or its length. */
  forgetKeys(): void {
    this.memo = this.keysHash = this.shape = undefined;
    this.steadyScans = 0;
  }
}

/** The shadow of a typed array. */
export interface TypedShadow {
  cells: TypedArray;
  bytes: Buffer;
  live: TypedArray;
  liveBytes: Buffer;
  handles: Map<number, number>;
}

/** True when a value may not be the one in the shadow. NaN always may. */
export function differs({ slab, base }: Tracker, position: number, value: unknown): boolean {
  const old = slab.numbers[base + position];
  if (old !== old || typeof value !== "number")
    return !Object.is(value, slab.values[base + position]);
  return value !== old || (value === 0 && 1 / value !== 1 / old);
}
