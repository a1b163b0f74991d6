import { bytesOf, malformed, type ByteReader } from "../bytes.js";
import { limits } from "../limits.js";
import {
  TYPED_ARRAYS,
  isKeyed,
  type ElementName,
  type TypedArray,
  type Value,
  type WorldNode,
} from "../world/node.js";
import { applyDelta, type ByteDelta } from "./byte-delta.js";
import { applyTextDelta, type TextDelta } from "./text-delta.js";

/** The changes of one number: `runs` holds the first and last tick of each stretch of changes. */
export interface Series {
  readonly op: "series";
  readonly tick: number;
  readonly position: number;
  readonly runs: number[];
  /** Its segment's columns, and where its own starts among them. */
  readonly numbers: ByteReader;
  readonly offset: number;
  decoded: Float64Array | undefined;
  used: boolean;
}

export interface Splice {
  readonly op: "splice";
  readonly tick: number;
  readonly position: number;
  readonly removed: number;
  readonly keys: readonly Value[];
  readonly values: readonly Value[];
}

export interface BytesEdit {
  readonly op: "editBytes";
  readonly tick: number;
  readonly oldLength: number;
  readonly length: number;
  readonly delta: ByteDelta;
  /** What it gave, for the last edit of its track that was applied: play then applies each only once. */
  result: WorldNode | undefined;
}

export type Item =
  | { readonly op: "create"; readonly tick: number; readonly node: WorldNode }
  | { readonly op: "remove"; readonly tick: number }
  | { readonly op: "set"; readonly tick: number; readonly position: number; readonly value: Value }
  | {
      readonly op: "editText";
      readonly tick: number;
      readonly position: number;
      readonly delta: TextDelta;
    }
  | BytesEdit
  | Splice
  | Series;

/** What happens to one node in a segment, in order of first tick. */
export type Track = Item[];

const SHORT_TRACK = 16;

/** Gives the last value of a series at or before a tick. */
export type SeriesReader = (series: Series, origin: number, tick: number) => number;

/** Whether anything happens after tick `from`, up to tick `to`. */
export function changesBetween(track: Track, from: number, to: number): boolean {
  for (const item of track) {
    if (item.tick > to) return false;
    if (item.tick > from) return true;
    if (item.op !== "series") continue;
    for (let i = 0; i < item.runs.length && item.runs[i] <= to; i += 2) {
      if (item.runs[i + 1] > from) return true;
    }
  }
  return false;
}

/**
 * The items after a tick, if they are all that the node of that tick needs, and many came before. A map
 * that gains a key at every tick would otherwise be made from the segment's start for each tick of play.
 */
export function restAfter(track: Track, tick: number): Track | undefined {
  if (track.length <= SHORT_TRACK) return undefined;
  let i = 0;
  for (; i < track.length && track[i].tick <= tick; i++) {
    const item = track[i];
    if (item.op === "editBytes") return undefined;
    if (item.op === "series" && item.runs[item.runs.length - 1] > tick) return undefined;
  }
  return i > SHORT_TRACK ? track.slice(i) : undefined;
}

export function spliceInto<T>(
  list: T[],
  position: number,
  removed: number,
  added: readonly T[],
): void {
  if (added.length < 1024) {
    list.splice(position, removed, ...added);
    return;
  }
  // Spreading a long list would overflow the stack.
  const rest = list.splice(position).slice(removed);
  for (const item of added) list.push(item);
  for (const item of rest) list.push(item);
}

function applySplice(node: WorldNode, { position, removed, keys, values }: Splice): void {
  const keyed = isKeyed(node.type.kind);
  const fits =
    node.type.kind !== "typed" &&
    position + removed <= node.values.length &&
    node.values.length - removed + values.length <= limits.entries &&
    keys.length === (keyed ? values.length : 0);
  if (!fits) throw malformed(`a splice at ${position} does not fit its ${node.type.kind}`);
  if (keyed) spliceInto(node.keys as Value[], position, removed, keys);
  spliceInto(node.values as Value[], position, removed, values);
}

function write(node: WorldNode, position: number, value: Value): void {
  const { values } = node;
  const fits = node.type.kind !== "typed" || typeof value === typeof values[0];
  if (!fits || !(position >= 0 && position < values.length)) {
    throw malformed(`a value at ${position} does not fit its ${node.type.kind}`);
  }
  (values as Value[])[position] = value;
}

function withBytesEdited({ type, keys, values }: WorldNode, edit: BytesEdit): WorldNode {
  const Cells = type.kind === "typed" ? TYPED_ARRAYS[type.element as ElementName] : undefined;
  const old = Cells && bytesOf(values as TypedArray);
  if (!Cells || old?.length !== edit.oldLength || edit.length % Cells.BYTES_PER_ELEMENT !== 0)
    throw malformed(`an edit of bytes does not fit its ${type.kind}`);
  const { buffer } = applyDelta(old, edit.delta, edit.length);
  return { type, keys, values: new Cells(buffer as ArrayBuffer) };
}

/** Where a track has an edit whose result is kept, or -1. */
const keptEditIn = (track: Track): number =>
  track.findIndex((item) => item.op === "editBytes" && item.result !== undefined);

/**
 * A node at `tick`, given what it was when the segment began. `base` is copied before it is
 * changed, unless the caller has `owned` it: made it here, and shown it to nobody.
 */
export function nodeAt(
  base: WorldNode | undefined,
  track: Track,
  tick: number,
  read: SeriesReader,
  owned?: Set<WorldNode>,
): WorldNode | undefined {
  let node = base;
  let ownValues = base !== undefined && owned?.has(base) === true;
  let ownKeys = false;
  let kept: number | undefined;
  for (let i = 0; i < track.length; i++) {
    const item = track[i];
    if (item.tick > tick) break;
    if (item.op === "create" || item.op === "remove") {
      node = item.op === "create" ? item.node : undefined;
      ownValues = ownKeys = false;
      continue;
    }
    if (!node) throw malformed("it changes an object that does not exist");
    if (item.op === "editBytes") {
      kept ??= keptEditIn(track);
      const earlier = track[kept] as BytesEdit | undefined;
      ownValues = false;
      if (earlier && kept >= i && earlier.tick <= tick) {
        node = earlier.result;
        i = kept;
        continue;
      }
      if (earlier) earlier.result = undefined;
      node = item.result = withBytesEdited(node, item);
      kept = i;
      continue;
    }
    const copyKeys: boolean = item.op === "splice" && !ownKeys;
    if (copyKeys || !ownValues) {
      const keys: readonly Value[] = copyKeys ? node.keys.slice() : node.keys;
      node = { type: node.type, keys, values: ownValues ? node.values : node.values.slice() };
      ownKeys ||= copyKeys;
      ownValues = true;
      owned?.add(node);
    }
    if (item.op === "splice") applySplice(node, item);
    else if (item.op === "set") write(node, item.position, item.value);
    else if (item.op === "editText")
      write(node, item.position, applyTextDelta(node.values[item.position], item.delta));
    else {
      const origin = node.values[item.position];
      write(node, item.position, read(item, typeof origin === "number" ? origin : 0, tick));
    }
  }
  // A seek passes through many segments, and must not leave a copy in each.
  if (kept !== undefined && !changesBetween(track, tick, Infinity))
    (track[kept] as BytesEdit).result = undefined;
  return node;
}
