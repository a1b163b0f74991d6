import type { Kind } from "../../shared/world/node.js";
import { NUMBER, isInstance, type Tracker, type TypedShadow } from "./tracker.js";

/** What V8 takes for an empty one, and for each entry. A Schema has its change tree besides. */
const BYTES: Record<Kind, [empty: number, entry: number]> = {
  object: [32, 8],
  array: [48, 10],
  map: [184, 42],
  set: [152, 30],
  date: [96, 0],
  typed: [200, 0],
  opaque: [128, 0],
  schema: [360, 10],
  schemaMap: [900, 120],
  schemaArray: [700, 24],
  schemaSet: [700, 80],
};
const BOXED_NUMBER_BYTES = 16;
/** A shorter text is most likely a literal or a name, which the game holds anyway. */
const SHORTEST_COUNTED_TEXT = 24;
const RECENT_TEXTS = 8;

/** It may hold memory that no shadow shows: a closure's variables, `#private` fields, an excluded key. */
export function hidesMemory({ adapter: { type }, object, rules }: Tracker): boolean {
  if (type.kind === "opaque") return typeof object === "object" || typeof object === "function";
  return rules?.excludesKeys === true || (type.kind === "object" && isInstance(type));
}

/** About how much memory an object takes with its numbers. The tracker must still have its shadow. */
export function ownBytesOf({ adapter, slab, base, size }: Tracker): number {
  const { kind } = adapter.type;
  const [empty, entry] = BYTES[kind];
  let bytes = empty + size * entry;
  for (let at = base; kind !== "array" && at < base + size; at++) {
    if (slab.values[at] === NUMBER && !Number.isInteger(slab.numbers[at]))
      bytes += BOXED_NUMBER_BYTES;
  }
  return bytes;
}

/** Estimates the texts and buffers that an object keeps in use once it has left the world. */
export class ObjectSizes {
  /** Many objects may share one buffer or one long text, which must count once. */
  private readonly buffers = new WeakSet<object>();
  private readonly texts = new Array<string>(RECENT_TEXTS).fill("");
  private nextText = 0;

  /** The tracker must still have its shadow. */
  ofContents({ adapter, object, slab, base, size, keys, memo }: Tracker): number {
    const { kind } = adapter.type;
    if (kind === "typed") return this.ofBuffer((memo as TypedShadow | undefined)?.live.buffer);
    let bytes = this.ofText(object);
    for (let at = base; at < base + size; at++) bytes += this.ofText(slab.values[at]);
    if (kind === "map" || kind === "schemaMap") for (const key of keys) bytes += this.ofText(key);
    return bytes;
  }

  /** A view keeps the whole of its buffer, however little of it that it shows. */
  private ofBuffer(buffer: ArrayBufferLike | undefined): number {
    if (!buffer || this.buffers.has(buffer)) return 0;
    this.buffers.add(buffer);
    return buffer.byteLength;
  }

  private ofText(value: unknown): number {
    if (typeof value !== "string" || value.length < SHORTEST_COUNTED_TEXT) return 0;
    if (this.texts.includes(value)) return 0;
    this.texts[this.nextText++ % RECENT_TEXTS] = value;
    // One character beyond Latin-1 makes V8 keep two bytes for each.
    return 16 + value.length * (/[^\0-\xff]/.test(value) ? 2 : 1);
  }
}
