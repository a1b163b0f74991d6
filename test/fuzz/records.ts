import { ByteWriter, concatBytes, viewOf } from "../../shared/bytes.js";
import { platform } from "../../shared/platform.js";
import { finish } from "../../shared/steps.js";
import { hasExtent, splitRecord, writeExtent, writeIndex } from "../../shared/tape/entries.js";
import type { Entry, Extent } from "../../shared/tape/entries.js";
import { pack, unpack } from "../../shared/tape/pack.js";
import { RECORD, frameRecord, preamble, scanRecords } from "../../shared/tape/records.js";
import { bytesSource } from "../../shared/tape/sources.js";
import { readStreamsNow, writeBlocks } from "../../shared/timeline/blocks.js";

/** A record with its layers taken off: a payload, or else an extent and inflated streams. */
export interface Opened {
  type: number;
  /** On the header: the file's format version. */
  version?: number;
  extent?: Extent;
  streams: Uint8Array[];
}

export async function takeApart(tape: Uint8Array) {
  const records: Opened[] = [];
  for await (const record of scanRecords(bytesSource(tape))) {
    const { type, payload } = record;
    if (hasExtent(type)) {
      const [extent, body] = splitRecord(record);
      records.push({ type, extent, streams: readStreamsNow(body, type === RECORD.notes ? 1 : 2) });
    } else if (type < RECORD.index) records.push({ type, streams: [payload] });
  }
  records[0].version = viewOf(tape).getUint32(8, true);
  return records;
}

const deflated = new WeakMap<Uint8Array, Uint8Array>();

function blocksOf(stream: Uint8Array) {
  if (!deflated.has(stream)) {
    const out = new ByteWriter();
    finish(writeBlocks(out, stream));
    deflated.set(stream, out.bytes());
  }
  return deflated.get(stream)!;
}

/** A tape whose checksums are all valid. `index` may change the index's streams, or give none. */
export function putTogether(
  records: Opened[],
  index: (streams: Uint8Array[]) => Uint8Array[] | undefined = (streams) => streams,
) {
  const pieces = [preamble(records[0]?.version)];
  const entries: Entry[] = [];
  const facts: any[] = [];
  let offset = pieces[0].length;
  const add = (type: number, payload: Uint8Array[]) => {
    const last = pieces.at(-1)!;
    pieces.push(frameRecord(type, payload, viewOf(last).getUint32(last.length - 4, true)));
    offset += pieces.at(-1)!.length;
  };
  for (const { type, extent, streams } of records) {
    const start = offset;
    const prefix = new ByteWriter();
    if (extent) writeExtent(prefix, extent);
    add(type, extent ? [prefix.bytes(), ...streams.map(blocksOf)] : streams);
    if (extent) entries.push({ ...extent, offset: start, size: offset - start });
    else if (type === RECORD.fact) facts.push(streams[0]);
  }
  const [table] = readStreamsNow(writeIndex({ entries, facts: [] }), 2);
  const list = Uint8Array.of(0xdc, facts.length >> 8, facts.length & 255);
  const streams = index([table, concatBytes([list, ...facts])]);
  if (!streams) return concatBytes(pieces);
  const pointer = new ByteWriter();
  pointer.float64(offset);
  add(RECORD.index, streams.map(blocksOf));
  add(RECORD.end, [pointer.bytes()]);
  return concatBytes(pieces);
}

const GHOST_START_BYTES = 9;

/** A ghost's file with its inflated body changed, and its checksum valid. */
export function rewriteGhost(file: Uint8Array, change: (body: Uint8Array) => Uint8Array) {
  const out = new ByteWriter();
  out.raw(file.subarray(0, GHOST_START_BYTES));
  out.raw(blocksOf(change(readStreamsNow(file.subarray(GHOST_START_BYTES, -4), 1)[0])));
  out.uint32(platform.crc32(out.bytes(), 0));
  return out.bytes();
}

/** MessagePack with its value changed. */
export const repack = (bytes: Uint8Array, change: (value: any) => unknown) =>
  pack(change(unpack(bytes)), "A fuzzed value");
