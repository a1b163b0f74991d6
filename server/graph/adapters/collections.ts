import { HOLE, type Kind, type NodeType } from "../../../shared/world/node.js";
import type { Findings } from "../findings.js";
import type { Shape, ShapeGroup } from "../tracker-list.js";
import { differs, type Adapter, type Scanner, type Tracker } from "../tracker.js";
import { fieldsAdapter } from "./objects.js";

type AnyMap = Map<unknown, unknown>;

/** More objects than this out of place, in a list of the same length, have probably shifted. */
const MOST_REPLACED = 2;
const LONGEST_GROUPED = 24;
/** A list in which fewer values than this differ is logged value by value, even if they only moved. */
const FEWEST_SHIFTED = 32;
const LONGEST_SHIFT = 256;

/** Whether a list is its shadow moved along, as a queue is. A wrong guess mostly fails at its first value. */
function hasShifted(tracker: Tracker, list: readonly unknown[]): boolean {
  const matches = (inList: number, inShadow: number, count: number): boolean => {
    for (let i = 0; i < count; i++)
      if (differs(tracker, inShadow + i, list[inList + i])) return false;
    return true;
  };
  const most = Math.min(LONGEST_SHIFT, list.length >> 2);
  for (let by = 1; by <= most; by++) {
    if (matches(0, by, list.length - by) || matches(by, 0, list.length - by)) return true;
  }
  return false;
}

export function scanList(tracker: Tracker, scanner: Scanner, list: readonly unknown[]): boolean {
  const { length } = list;
  if (length !== tracker.size) return false;
  let first = -1;
  let last = -1;
  let replaced = 0;
  let count = 0;
  for (let i = 0; i < length; i++) {
    const value = list[i];
    if (!differs(tracker, i, value === undefined && !(i in list) ? HOLE : value)) continue;
    if (first < 0) first = i;
    last = i;
    if (++count === FEWEST_SHIFTED) {
      if (hasShifted(tracker, list)) return false;
      // Nothing further on can turn a list of plain values into a splice.
      if (tracker.links === undefined) i = last = length - 1;
    }
    if (typeof value === "object" && value !== null && ++replaced > MOST_REPLACED) return false;
  }
  for (let i = first; i >= 0 && i <= last; i++) {
    const value = list[i] === undefined && !(i in list) ? HOLE : list[i];
    if (differs(tracker, i, value)) scanner.cell(tracker, i, value);
  }
  return true;
}

/** `differs` for short arrays of one length. An `undefined` may have become a hole, so it gets a closer look. */
function scanArrays({ objects, trackers, slab }: ShapeGroup, findings: Findings): void {
  const { numbers, values, width } = slab;
  for (let row = 0, base = 0; row < objects.length; row++, base += width) {
    const list = objects[row] as unknown[];
    let same = list.length === width;
    for (let i = 0; same && i < width; i++) {
      const value = list[i];
      const old = numbers[base + i];
      if (old === old && typeof value === "number") same = Object.is(+value, old);
      else same = value !== undefined && Object.is(value, values[base + i]);
    }
    if (!same && !scanList(trackers[row], findings, list)) findings.other(trackers[row]);
  }
}

const ARRAY_SHAPES = Array.from({ length: LONGEST_GROUPED + 1 }, (_, width): Shape => ({
  width,
  scanGroup: scanArrays,
}));

function scanArray(tracker: Tracker, scanner: Scanner): boolean {
  if (tracker.size <= LONGEST_GROUPED) tracker.shape = ARRAY_SHAPES[tracker.size];
  return scanList(tracker, scanner, tracker.object as unknown[]);
}

// Taken from the prototypes, so that a subclass's overrides never run.
const { forEach: mapForEach, set: mapSet, clear: mapClear } = Map.prototype;
const { keys: mapKeys, values: mapValues } = Map.prototype;
const { forEach: setForEach, add: setAdd, clear: setClear, values: setValues } = Set.prototype;

// V8 does without an iterator, and so makes no garbage, only in a loop that calls nothing.
function sameKeys({ keys }: Tracker, map: AnyMap): boolean {
  const live = mapKeys.call(map);
  for (let i = 0; i < keys.length; i++) if (!Object.is(live.next().value, keys[i])) return false;
  return true;
}

/** Whether the values of a map are still those of the shadow. */
export function sameValues(tracker: Tracker, map: AnyMap): boolean {
  if (map.size !== tracker.size) return false;
  const live = mapValues.call(map);
  for (let i = 0; i < tracker.size; i++) if (differs(tracker, i, live.next().value)) return false;
  return true;
}

function sameMembers(tracker: Tracker): boolean {
  const set = tracker.object as Set<unknown>;
  if (set.size !== tracker.size) return false;
  const live = setValues.call(set);
  for (let i = 0; i < tracker.size; i++) if (differs(tracker, i, live.next().value)) return false;
  return true;
}

export function scanMap(tracker: Tracker, scanner: Scanner, map: AnyMap): boolean {
  if (map.size !== tracker.size) return false;
  if (map.size === 0) return true;
  if (!sameKeys(tracker, map)) return false;
  if (sameValues(tracker, map)) return true;
  let i = 0;
  for (const value of mapValues.call(map)) {
    if (differs(tracker, i, value)) scanner.cell(tracker, i, value);
    i++;
  }
  return true;
}

export function readMap(map: object, keys: unknown[], values: unknown[]): void {
  mapForEach.call(map, (value, key) => {
    keys.push(key);
    values.push(value);
  });
}

export function writeMap(map: object, keys: unknown[], values: unknown[]): void {
  mapClear.call(map);
  keys.forEach((key, i) => mapSet.call(map, key, values[i]));
}

type CollectionKind = Extract<Kind, "array" | "map" | "set" | "date">;

const COLLECTIONS: Record<CollectionKind, Omit<Adapter, "type">> = {
  array: {
    read(object, _keys, values) {
      const list = object as unknown[];
      for (let i = 0; i < list.length; i++) values.push(i in list ? list[i] : HOLE);
    },
    write(object, _keys, values) {
      const list = object as unknown[];
      for (let i = 0; i < values.length; i++) {
        if (values[i] === HOLE) delete list[i];
        else if (!(i in list) || !Object.is(list[i], values[i])) list[i] = values[i];
      }
      if (list.length !== values.length) list.length = values.length;
    },
    scan: scanArray,
  },
  map: {
    read: readMap,
    write: writeMap,
    scan: (tracker, scanner) => scanMap(tracker, scanner, tracker.object as AnyMap),
  },
  set: {
    read: (object, _keys, values) => setForEach.call(object, (value) => values.push(value)),
    write(object, _keys, values) {
      setClear.call(object);
      for (const value of values) setAdd.call(object, value);
    },
    scan: sameMembers,
  },
  date: {
    read: (object, _keys, values) => void values.push(Date.prototype.getTime.call(object)),
    write: (object, _keys, [time]) => void Date.prototype.setTime.call(object, time as number),
    scan(tracker, scanner) {
      const time = (tracker.object as Date).getTime();
      if (differs(tracker, 0, time)) scanner.cell(tracker, 0, time);
      return true;
    },
  },
};

/** Stands for the fields that a collection has besides its entries. */
export class OwnFields {
  private static readonly known = new WeakMap<object, OwnFields>();

  private constructor(readonly target: object) {}

  static of(target: object): OwnFields {
    if (!this.known.has(target)) this.known.set(target, new OwnFields(target));
    return this.known.get(target) as OwnFields;
  }
}

export function ownFieldNames(collection: object): PropertyKey[] {
  const keys = Reflect.ownKeys(collection);
  // An array lists its indexes first, and then `length`.
  return Array.isArray(collection) ? keys.slice(keys.indexOf("length") + 1) : keys;
}

export const ownFieldsAdapter = fieldsAdapter(
  { kind: "object", name: "(fields)" },
  ownFieldNames,
  (object) => (object as OwnFields).target,
);

export function collectionAdapter(kind: CollectionKind, name: string, props: boolean): Adapter {
  const base = COLLECTIONS[kind];
  if (!props) return { type: { kind, name }, ...base };
  const type: NodeType = { kind, name, props };
  return {
    type,
    read(object, keys, values) {
      if (kind === "map") keys.push(undefined);
      values.push(OwnFields.of(object));
      base.read(object, keys, values);
    },
    write: (object, keys, values) => base.write(object, keys.slice(1), values.slice(1)),
  };
}
