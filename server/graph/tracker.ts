import {
  NO_KEYS,
  Ref,
  type NodeType,
  type TypedArray,
  type Value,
  type WorldNode,
} from "../../shared/world/node.js";
import type { Rules } from "./rules.js";

/** Stands in `Tracker.values` for a number, which is kept unboxed in `Tracker.numbers`. */
export const NUMBER = Symbol("number");

/** What an adapter's scan reports to. */
export interface Scanner {
  /** Nothing changed in the last tick, so a scan should not make garbage. */
  readonly idle: boolean;
  /** The value at a position may differ from its shadow. */
  cell(tracker: Tracker, position: number, value: unknown): void;
  /** As `cell`, for a value that is known to be a number. */
  number(tracker: Tracker, position: number, value: number): void;
  /** One cell of a typed array changed. */
  element(tracker: Tracker, index: number, from: number | bigint, to: number | bigint): void;
}

/** How one class of live object is read and written. */
export interface Adapter {
  readonly type: NodeType;
  /** Its last value runs on with time alone, which is no reason to record a tick. */
  readonly drifts?: boolean;
  /** Appends the object's contents. A list has no keys. */
  read(object: object, keys: unknown[], values: unknown[]): void;
  /** Makes the object hold these contents. */
  write(object: object, keys: unknown[], values: unknown[]): void;
  /** Compares without reading everything out. False, with nothing reported, when keys or length changed. */
  scan?(tracker: Tracker, scanner: Scanner): boolean;
}

/** What a restore needs to know about a recorded id. */
export interface Binding {
  readonly object: unknown;
  readonly adapter: Adapter;
  readonly rules?: Rules | undefined;
  /** It is recorded, but never restored. */
  readonly kept?: boolean;
}

const NONE: never[] = [];

/** One live object and its shadow: what it held when it was last compared. */
export class Tracker extends Ref implements Binding {
  /** The last scan that reached it. */
  seen = 0;
  /** Its shadow is yet to be read. */
  fresh = true;
  /** Its adapter's scan, unless keys have to be left out. Every tick reads it, so it is kept at hand. */
  scan: Adapter["scan"] = undefined;
  /** Shared between trackers, and so never changed in place. */
  keys: unknown[] = NONE;
  values: unknown[] = NONE;
  /** NaN wherever the value is not a number. */
  numbers: number[] = NONE;
  /** Each number's column in the open segment. */
  handles: number[] = NONE;
  /** The trackers of the values, and of the keys, that are not plain data. */
  links: (Tracker | undefined)[] | undefined = undefined;
  keyLinks: (Tracker | undefined)[] | undefined = undefined;
  /** Whatever its adapter wants to keep between scans. */
  memo: unknown = undefined;
  /** Set when it is not compared: what it keeps in the world. */
  held: Tracker[] | undefined = undefined;
  /** How many such trackers hold it. */
  pins = 0;
  /** Its share of the world's checksum, and whether that is out of date. */
  hash = 0;
  stale = false;
  rules: Rules | undefined = undefined;
  kept = false;
  /** Off the tape: because of where it lies, or because it was named. */
  secret: false | "inherited" | "named" = false;
  /** Its rules or its secrecy changed, so it must be read and recorded anew. */
  revised = false;
  /** The last step of the shortest path to it. */
  parent: Tracker | undefined = undefined;
  depth = 0;
  bornAt = 0;
  goneAt = Infinity;

  constructor(
    id: number,
    readonly object: unknown,
    readonly adapter: Adapter,
  ) {
    super(id);
  }

  valueAt(position: number): Value {
    const value = this.links?.[position] ?? this.values[position];
    return (value === NUMBER ? this.numbers[position] : value) as Value;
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
    for (let i = 0; i < this.values.length; i++) values.push(this.valueAt(i));
    const keys = this.keyLinks ? this.keys.map((_, i) => this.keyAt(i)) : (this.keys as Value[]);
    return { type, keys, values };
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

  keyOf(child: Tracker): unknown {
    const position = Math.max(
      this.links?.indexOf(child) ?? -1,
      this.keyLinks?.indexOf(child) ?? -1,
    );
    return this.keys.length > 0 ? this.keys[position] : position;
  }

  dropShadow(): void {
    this.keys = this.values = this.numbers = this.handles = NONE;
    this.links = this.keyLinks = this.memo = undefined;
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
export function differs(tracker: Tracker, position: number, value: unknown): boolean {
  if (typeof value !== "number") return value !== tracker.values[position];
  const old = tracker.numbers[position];
  return value !== old || (value === 0 && 1 / value !== 1 / old);
}
