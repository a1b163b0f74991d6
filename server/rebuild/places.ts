import { hashCell, hashText } from "../../shared/world/checksum.js";
import type { Nodes } from "../../shared/world/mismatch.js";
import {
  ROOT,
  Ref,
  isKeyed,
  type TypedArray,
  type Value,
  type WorldNode,
} from "../../shared/world/node.js";
import { bufferOf } from "../graph/adapters/typed.js";

// A place is a hash of the shortest path to a node, in a world as `onCreate` or `onJoin` left it. A room
// and a tape work places out alike. They are on tapes, so how they are worked out must not change.

export interface Placed {
  readonly id: number;
  readonly place: number;
  readonly parent?: Placed;
  /** What it refers to has been given places too. */
  isEntered?: boolean;
}

export interface Placing {
  /** How many nodes may be entered. */
  most: number;
  /** What gets no place, and is not entered. */
  skips?(id: number): boolean;
  /** Entries are told apart by their order among those that are not skipped, as their keys may differ. */
  byOrder?: boolean;
  /** Gives the text that stands for a key. */
  rename?(key: unknown): unknown;
  /** If set, what is too far to be entered is not read and has no true place. This says whether it counts. */
  countsUnread?(id: number): boolean;
}

/** Bounds what it costs to create a room, and what places add to a tape. */
export const MOST_PLACED = 20_000;

/** Once that many have places, what holds more than this gives none. */
const WIDEST_ALWAYS_ENTERED = 64;

const HALF = 2 ** 26;

/** 52 bits, so that no two places of a world are likely to be the same. */
export function placeUnder(place: number, label: string): number {
  const high = hashText(label, Math.floor(place / HALF) ^ 0x5bd1e995) >>> 6;
  const low = hashText(label, (place % HALF) + high) >>> 6;
  return high * HALF + low;
}

/** Where a timer, of the room's clock or of the match's, has its function. It is -1 for anything else. */
export function callbackPosition({ type, keys }: WorldNode): number {
  if (type.kind !== "object") return -1;
  if (type.name === "Delayed") return keys.indexOf("handler");
  return keys[0] === "clock" && keys.includes("dueMs") ? keys.indexOf("callback") : -1;
}

/** Functions and timers shift in their lists as others come and go, so they go by their code. */
function codeLabel(nodes: Nodes, id: number): string {
  const node = nodes.get(id);
  const callback = node?.values[callbackPosition(node)];
  if (typeof callback === "string") return callback;
  return String((callback instanceof Ref ? nodes.get(callback.id) : node)?.type.source ?? "");
}

function* linksOf(nodes: Nodes, node: WorldNode, how: Placing): Generator<[string, number]> {
  const { kind } = node.type;
  if (kind === "typed") return;
  const hasNames = isKeyed(kind) && !(how.byOrder && /map/i.test(kind));
  const counts = new Map<string, number>();
  const numbered = (label: string): string => {
    counts.set(label, (counts.get(label) ?? 0) + 1);
    return `${label}#${counts.get(label)}`;
  };
  for (let i = 0; i < node.values.length; i++) {
    const [key, value] = [node.keys[i], node.values[i]];
    const keyLabel = key instanceof Ref && numbered(`key ${nodes.get(key.id)?.type.name}`);
    if (keyLabel) yield [keyLabel, key.id];
    if (!(value instanceof Ref) || (how.byOrder && how.skips?.(value.id))) continue;
    if (!hasNames) yield [numbered(codeLabel(nodes, value.id)), value.id];
    else yield [`${typeof key} ${keyLabel || String(how.rename?.(key) ?? key)}`, value.id];
  }
}

/** One list may hold most of a world. */
export const isTooWide = (width: number, placed = 0): boolean =>
  width > WIDEST_ALWAYS_ENTERED && placed + width > MOST_PLACED * 2;

/** Gives a place to all that `holders` lead to and `placed` lacks, nearest first. A named constant needs none. */
export function placeBelow(
  nodes: Nodes,
  holders: readonly Placed[],
  how: Placing,
  placed = new Map<number, Placed>(),
): Map<number, Placed> {
  const queue = [...holders];
  const add = (child: Placed): void => {
    placed.set(child.id, child);
    queue.push(child);
  };
  for (let i = 0; i < queue.length && i < how.most; i++) {
    const parent = queue[i];
    const node = nodes.get(parent.id) as WorldNode;
    if (node.type.kind !== "typed" && isTooWide(node.values.length, queue.length)) continue;
    parent.isEntered = true;
    for (const [label, id] of linksOf(nodes, node, how)) {
      if (how.countsUnread && queue.length >= how.most) break;
      const type = placed.has(id) || how.skips?.(id) ? undefined : nodes.get(id)?.type;
      if (!type || type.constant !== undefined) continue;
      add({ id, place: placeUnder(parent.place, label), parent });
    }
    if (!how.countsUnread || queue.length < how.most || node.type.kind === "typed") continue;
    for (const ref of node.keys.concat(node.values as Value[])) {
      if (ref instanceof Ref && !placed.has(ref.id) && how.countsUnread(ref.id))
        add({ id: ref.id, place: 0 });
    }
  }
  return placed;
}

/** The places of a whole world. Each part of the root is gone through in turn, the game's first. */
export function placeWorld(nodes: Nodes, how: Placing): Map<number, Placed> {
  const { keys, values } = nodes.get(ROOT.id) as WorldNode;
  const placed = new Map<number, Placed>();
  keys.forEach((key, i) => {
    const part = values[i];
    if (!(part instanceof Ref) || placed.has(part.id)) return;
    const top = { id: part.id, place: placeUnder(0, String(key)) };
    placeBelow(nodes, [top], how, placed.set(top.id, top));
  });
  return placed;
}

/** A hash of what a node holds. Another node counts as what `standsFor` gives, such as its place. */
export function hashContents(
  { type, keys, values }: WorldNode,
  standsFor: (id: number) => number | undefined = () => 0,
): number {
  let hash = values.length;
  if (type.kind === "typed") {
    const bytes = bufferOf(values as TypedArray);
    for (let i = 0; i < bytes.length; i++) hash = Math.imul(hash ^ bytes[i], 0x01000193);
    return hash;
  }
  const add = (value: Value, i: number): void => {
    hash = hashCell(hash, i, value instanceof Ref ? `node ${standsFor(value.id) ?? 0}` : value);
  };
  keys.forEach(add);
  (values as Value[]).forEach(add);
  return hash;
}
