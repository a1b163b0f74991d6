import { types } from "node:util";
import { bufferOf, cellsOf } from "../../graph/adapters/typed.js";
import type { Contents } from "./cells.js";
import type { Inspector } from "./inspector.js";

const WASM_PAGE_BYTES = 65_536;

/** The contents of a typed array or a buffer are one value: a copy of its bytes. */
export class Bytes {
  constructor(readonly buffer: Buffer) {}
}

const bytesWriter: Contents["writer"] = {
  write: (object, _keys, [bytes]) => void (bytes as Bytes).buffer.copy(bufferOf(cellsOf(object))),
};

/** Reads the kinds of object that a journal holds by reference, or reads in its own way. */
export class SpecialContents {
  private readonly lastBytes = new WeakMap<object, Bytes>();
  private readonly wasm = new WeakMap<object, boolean>();

  /** A weak collection's keys come in no order, so its writer is also how it is recognised. */
  readonly weakWriter: Contents["writer"] = {
    write: (object, keys, values) => {
      const collection = object as WeakMap<object, unknown> & WeakSet<object>;
      for (const { key, value } of this.inspector.entriesOf(object))
        collection.delete(key ?? (value as object));
      (keys as object[]).forEach((key, i) =>
        types.isWeakMap(object) ? collection.set(key, values[i]) : collection.add(key),
      );
    },
  };

  constructor(private readonly inspector: Inspector) {}

  /** Compilers turn `#private` fields into weak maps for targets before ES2022. */
  ofWeakCollection(object: object): Contents {
    const entries = this.inspector.entriesOf(object);
    const keys = entries.map(({ key, value }) => key ?? value);
    const values = entries.map(({ key, value }) => (key ? value : true));
    return { keys, values, inWorld: false, writer: this.weakWriter };
  }

  /** A WASM module's memory is not read: no part of it can be put back alone. */
  ofBytes(object: object, inWorld: boolean): Contents | undefined {
    const buffer = ArrayBuffer.isView(object) ? object.buffer : (object as ArrayBuffer);
    if (buffer.byteLength % WASM_PAGE_BYTES === 0 && !this.wasm.has(buffer))
      this.wasm.set(buffer, buffer.byteLength === 0 || this.inspector.isWasmMemory(buffer));
    if (this.wasm.get(buffer) || buffer.byteLength === 0) return undefined;
    const live = bufferOf(cellsOf(object));
    let bytes = this.lastBytes.get(object);
    if (!bytes?.buffer.equals(live))
      this.lastBytes.set(object, (bytes = new Bytes(Buffer.from(live))));
    return { keys: [], values: [bytes], inWorld, writer: bytesWriter };
  }
}
