import { types } from "node:util";

/** Room for a snapshot to grow by, and how far it may shrink before its buffer is given up. */
const HEADROOM = 1.25;
const MOST_SLACK = 4;

const buffers = new WeakSet<object>();

type View = new (buffer: ArrayBufferLike, offset: number, length: number) => Uint8Array;

/** A copy made by `keepSnapshot`. No game has it, and later ones may share its memory. */
export const isSnapshot = (object: unknown): boolean =>
  types.isTypedArray(object) && buffers.has(object.buffer);

/**
 * Copies a typed array over the `last` copy. One of another length is a new view of the same buffer, so
 * that the window, which keeps whatever has left the world, does not keep a buffer for each.
 */
export function keepSnapshot(last: unknown, cells: Uint8Array): Uint8Array {
  const held = types.isTypedArray(last) ? (last as Uint8Array) : undefined;
  const { length, byteLength } = cells;
  let copy = held;
  if (copy?.constructor !== cells.constructor || copy.length !== length) {
    let buffer = isSnapshot(held) ? held?.buffer : undefined;
    if (!buffer || buffer.byteLength < byteLength || buffer.byteLength > byteLength * MOST_SLACK)
      buffers.add((buffer = new ArrayBuffer(Math.ceil(byteLength * HEADROOM))));
    copy = Buffer.isBuffer(cells)
      ? Buffer.from(buffer, 0, length)
      : new (cells.constructor as View)(buffer, 0, length);
  }
  copy.set(cells);
  return copy;
}
