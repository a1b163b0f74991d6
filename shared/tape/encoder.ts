import { ByteWriter, viewOf } from "../bytes.js";
import { DoOverError } from "../errors.js";
import { limits } from "../limits.js";
import { writeExtent, writeIndex, type Contents, type Extent } from "./entries.js";
import type { Fact, TapeHeader } from "./facts.js";
import { pack } from "./pack.js";
import { CHECKSUM_BYTES, RECORD, frameRecord, preamble } from "./records.js";

/** Turns the pieces of a match into the bytes of a tape, and hands them to `write` in order. */
export class TapeEncoder {
  /** How many bytes have been handed over. */
  size = 0;
  private seed: number;
  private readonly contents: Contents = { entries: [], facts: [] };

  /** A reader of version 1 would take every tick for a whole one, and knows no edits of texts and bytes. */
  constructor(
    header: TapeHeader,
    private readonly write: (bytes: Uint8Array) => void,
    version = "restorePointMs" in header ? 2 : 1,
  ) {
    const packed = pack(header, "The tape's metadata");
    this.seed = version;
    this.emit(preamble(this.seed));
    this.record(RECORD.header, packed);
  }

  /** Appends a keyframe, a segment or notes. `body` is what their builder sealed. */
  add(extent: Extent, body: Uint8Array): void {
    if (body.length > limits.recordBytes - 64) {
      const message = `A ${extent.kind} takes ${body.length} bytes, and the limit is ${limits.recordBytes}. Exclude part of the world.`;
      throw new DoOverError("limit", message);
    }
    const { kind, take, fromTick, toTick, fromMs, toMs, empty } = extent;
    const offset = this.size;
    const prefix = new ByteWriter();
    writeExtent(prefix, extent);
    this.record(RECORD[kind], prefix.bytes(), body);
    const size = this.size - offset;
    this.contents.entries.push({ kind, take, fromTick, toTick, fromMs, toMs, empty, offset, size });
  }

  fact(fact: Fact): void {
    this.record(RECORD.fact, pack(fact, `A ${fact.kind}`));
    this.contents.facts.push(fact);
  }

  /** Writes the index, which makes the tape complete. More may follow, with another index after it. */
  end(): void {
    const pointer = new ByteWriter();
    pointer.float64(this.size);
    this.record(RECORD.index, writeIndex(this.contents));
    this.record(RECORD.end, pointer.bytes());
  }

  private record(type: number, ...payload: Uint8Array[]): void {
    const bytes = frameRecord(type, payload, this.seed);
    this.seed = viewOf(bytes).getUint32(bytes.length - CHECKSUM_BYTES, true);
    this.emit(bytes);
  }

  private emit(bytes: Uint8Array): void {
    this.size += bytes.length;
    this.write(bytes);
  }
}
