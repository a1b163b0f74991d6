import { TYPED_ARRAYS, type ElementName, type TypedArray } from "../../../shared/world/node.js";
import type { Adapter, Scanner, Tracker, TypedShadow } from "../tracker.js";

/** Compared natively first, so that only the stretches that differ are walked. */
const STRETCH_BYTES = [64 * 1024, 2048, 128];
/** Past this many changed bytes, the array is recorded as one edit rather than cell by cell. */
const MOST_CHANGED_BYTES = 512 * 1024;
/** Cells of one byte are mostly parts of something larger, such as a snapshot, and make poor columns. */
const MOST_CHANGED_SINGLE_BYTES = 2048;

/** An array of any other size is recorded anew. A reader has to copy the whole of it for each edit. */
export const isWorthEditing = ({ length }: Uint8Array): boolean =>
  length >= 1024 && length <= 32 * 1024 * 1024;

/** A typed array itself, or the bytes of a buffer or a DataView. */
export function cellsOf(object: object): TypedArray {
  if (!ArrayBuffer.isView(object)) return new Uint8Array(object as ArrayBuffer);
  if (!(object instanceof DataView)) return object as TypedArray;
  return new Uint8Array(object.buffer as ArrayBuffer, object.byteOffset, object.byteLength);
}

export function bufferOf(cells: TypedArray): Buffer {
  return cells.byteLength === 0
    ? Buffer.alloc(0)
    : Buffer.from(cells.buffer, cells.byteOffset, cells.byteLength);
}

export function shadowTyped(tracker: Tracker): TypedShadow {
  const live = cellsOf(tracker.object as object);
  const cells = new TYPED_ARRAYS[tracker.adapter.type.element as ElementName](live.length);
  const shadow = {
    cells,
    bytes: bufferOf(cells),
    live,
    liveBytes: bufferOf(live),
    handles: new Map(),
  };
  shadow.bytes.set(shadow.liveBytes);
  return shadow;
}

const changed: number[] = [];

function findChanged(shadow: TypedShadow, start: number, end: number, level: number): void {
  if (shadow.bytes.compare(shadow.liveBytes, start, end, start, end) === 0) return;
  if (level === STRETCH_BYTES.length) {
    changed.push(start, end);
    return;
  }
  const step = STRETCH_BYTES[level];
  for (let at = start; at < end; at += step)
    findChanged(shadow, at, Math.min(at + step, end), level + 1);
}

function fewHaveChanged({ cells, live }: TypedShadow): boolean {
  const most = (changed.length / 2) * STRETCH_BYTES[2];
  if (most > MOST_CHANGED_BYTES) return false;
  if (cells.BYTES_PER_ELEMENT > 1 || most <= MOST_CHANGED_SINGLE_BYTES) return true;
  let count = 0;
  for (let at = 0; at < changed.length && count <= MOST_CHANGED_SINGLE_BYTES; at += 2) {
    for (let i = changed[at]; i < changed[at + 1]; i++) if (cells[i] !== live[i]) count++;
  }
  return count <= MOST_CHANGED_SINGLE_BYTES;
}

/** Has a shadow compared with the object that has taken over its node. */
export function pointShadowAt(shadow: TypedShadow, object: object): void {
  shadow.live = cellsOf(object);
  shadow.liveBytes = bufferOf(shadow.live);
}

function scanTyped(tracker: Tracker, scanner: Scanner): boolean {
  const shadow = tracker.memo as TypedShadow;
  const { cells, live, bytes } = shadow;
  if ((tracker.object as ArrayBuffer).byteLength !== bytes.length) return false;
  for (let at = 0; at < bytes.length; at += STRETCH_BYTES[0]) {
    findChanged(shadow, at, Math.min(at + STRETCH_BYTES[0], bytes.length), 1);
  }
  if (changed.length === 0) return true;
  const few = fewHaveChanged(shadow);
  const size = cells.BYTES_PER_ELEMENT;
  for (let at = 0; few && at < changed.length; at += 2) {
    for (let i = changed[at] / size; i < changed[at + 1] / size; i++) {
      if (!Object.is(cells[i], live[i])) scanner.element(tracker, i, cells[i], live[i]);
    }
    shadow.liveBytes.copy(bytes, changed[at], changed[at], changed[at + 1]);
  }
  changed.length = 0;
  return few;
}

/** Its one value, in `read` and `write`, is all of its cells. */
export function typedAdapter(name: string, element: ElementName): Adapter {
  return {
    type: { kind: "typed", name, element },
    read: (object, _keys, values) => void values.push(cellsOf(object)),
    write(object, _keys, values) {
      const bytes = bufferOf(values[0] as TypedArray);
      const resizable = object as { resizable?: boolean; resize(length: number): void };
      if (resizable.resizable) resizable.resize(bytes.length);
      bufferOf(cellsOf(object)).set(bytes);
    },
    scan: scanTyped,
  };
}
