import { ByteReader, ByteWriter, malformed } from "../bytes.js";
import { limits } from "../limits.js";
import { finish } from "../steps.js";
import { readStreams, writeBlocks } from "../timeline/blocks.js";
import type { Part } from "../timeline/timeline.js";
import { readNumber, writeNumber } from "../timeline/values.js";
import { checkFact, type Fact } from "./facts.js";
import { pack, unpack } from "./pack.js";
import {
  CHECKSUM_BYTES,
  HEADER_BYTES,
  PREAMBLE_BYTES,
  RECORD,
  type TapeRecord,
} from "./records.js";

/** Which ticks a keyframe, a segment or a record of notes is about. Notes leave the times at 0. */
export interface Extent extends Omit<Part, "kind"> {
  readonly kind: Part["kind"] | "notes";
}

/** An extent, and where its record lies in the file. */
export interface Entry extends Extent {
  readonly offset: number;
  readonly size: number;
}

export type TapePart = Entry & Part;

export interface Contents {
  entries: Entry[];
  facts: Fact[];
}

const KINDS = new Map<number, Extent["kind"]>([
  [RECORD.keyframe, "keyframe"],
  [RECORD.segment, "segment"],
  [RECORD.notes, "notes"],
]);

export const hasExtent = (type: number): boolean => KINDS.has(type);

export function writeExtent(out: ByteWriter, extent: Extent): void {
  out.uint(extent.take * 2 + (extent.empty ? 1 : 0));
  out.uint(extent.fromTick);
  out.uint(extent.toTick - extent.fromTick);
  writeNumber(out, extent.fromMs);
  writeNumber(out, extent.toMs);
}

function readEntry(input: ByteReader, type: number, offset: number, size: number): Entry {
  const kind = KINDS.get(type);
  const flags = input.uint();
  const fromTick = input.uint();
  const ticks = input.uint();
  const fromMs = readNumber(input);
  const toMs = readNumber(input);
  const sound =
    kind !== undefined &&
    fromMs <= toMs &&
    Number.isFinite(toMs - fromMs) &&
    Number.isSafeInteger(fromTick + ticks) &&
    (kind !== "keyframe" || (ticks === 0 && flags % 2 === 0)) &&
    (kind !== "segment" || (ticks > 0 && ticks <= limits.segmentTicks));
  if (!sound) throw malformed(`the record after tick ${fromTick} has an impossible extent`);
  const take = Math.floor(flags / 2);
  return {
    kind,
    take,
    fromTick,
    toTick: fromTick + ticks,
    fromMs,
    toMs,
    empty: flags % 2 === 1,
    offset,
    size,
  };
}

/** Splits a keyframe, a segment or a record of notes into its entry and its streams. */
export function splitRecord({ type, payload, offset, size }: TapeRecord): [Entry, Uint8Array] {
  const input = new ByteReader(payload);
  return [readEntry(input, type, offset, size), input.raw(input.remaining)];
}

export function writeIndex({ entries, facts }: Contents): Uint8Array {
  const table = new ByteWriter();
  let end = 0;
  for (const entry of entries) {
    table.byte(RECORD[entry.kind]);
    table.uint(entry.offset - end);
    table.uint(entry.size);
    writeExtent(table, entry);
    end = entry.offset + entry.size;
  }
  const out = new ByteWriter();
  finish(writeBlocks(out, table.bytes()));
  finish(writeBlocks(out, pack(facts, "The tape's index", limits.recordBytes)));
  return out.bytes();
}

export async function readIndex({ payload, offset: indexOffset }: TapeRecord): Promise<Contents> {
  const [table, packed] = await readStreams(payload, 2);
  const input = new ByteReader(table);
  const entries: Entry[] = [];
  for (let end = 0; input.remaining > 0;) {
    const type = input.byte();
    const offset = end + input.uint();
    const size = input.count(limits.recordBytes + HEADER_BYTES + CHECKSUM_BYTES, "a record's size");
    end = offset + size;
    if (offset < PREAMBLE_BYTES || size < HEADER_BYTES + CHECKSUM_BYTES || end > indexOffset) {
      throw malformed("the index points outside the tape");
    }
    entries.push(readEntry(input, type, offset, size));
  }
  const facts = unpack(packed);
  if (!Array.isArray(facts)) throw malformed("the index has no list of facts");
  return { entries, facts: facts.map(checkFact) };
}
