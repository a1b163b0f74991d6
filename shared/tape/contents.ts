import { viewOf } from "../bytes.js";
import { DoOverError } from "../errors.js";
import type { ByteSource } from "../platform.js";
import { hasExtent, readIndex, splitRecord, type Contents } from "./entries.js";
import { checkFact, readHeader, type TapeHeader } from "./facts.js";
import { unpack } from "./pack.js";
import {
  CHECKSUM_BYTES,
  END_BYTES,
  PREAMBLE_BYTES,
  RECORD,
  checkPreamble,
  damagedAt,
  locateError,
  openRecord,
  readRecord,
  readingAhead,
  scanRecords,
} from "./records.js";

/** What a tape holds and where, without any of its ticks. */
export interface TapeContents extends Contents {
  header: TapeHeader;
  /** It ends with an index. */
  complete: boolean;
  /** Why a tape with no index could not be read to its end. */
  damage?: DoOverError;
  /** With `damage`: where its last whole record ends. */
  scannedTo?: number;
}

const isDamage = (error: unknown): error is DoOverError =>
  error instanceof DoOverError && error.code === "damaged";

export async function readFromIndex(source: ByteSource): Promise<Contents | undefined> {
  const offset = source.size - END_BYTES;
  if (offset < PREAMBLE_BYTES) return undefined;
  try {
    const tail = await source.read(offset - CHECKSUM_BYTES, END_BYTES + CHECKSUM_BYTES);
    const end = openRecord(tail, offset);
    if (end.type !== RECORD.end || end.size !== END_BYTES) return undefined;
    const at = viewOf(end.payload).getFloat64(0, true);
    if (!Number.isInteger(at) || at < PREAMBLE_BYTES || at >= offset) return undefined;
    const index = await readRecord(readingAhead(source, 256 * 1024), at);
    return index.type === RECORD.index ? await readIndex(index) : undefined;
  } catch (error) {
    if (isDamage(error)) return undefined;
    throw error;
  }
}

/** The records from an offset on, up to the first damage. */
export async function scan(
  source: ByteSource,
  offset: number,
): Promise<Omit<TapeContents, "header">> {
  const found: Omit<TapeContents, "header"> = {
    entries: [],
    facts: [],
    complete: false,
  };
  try {
    for await (const record of scanRecords(source, offset)) {
      if (hasExtent(record.type)) found.entries.push(splitRecord(record)[0]);
      else if (record.type === RECORD.fact) found.facts.push(checkFact(unpack(record.payload)));
      else if (record.type !== RECORD.index && record.type !== RECORD.end) {
        throw damagedAt(offset, `${record.type} is not a type of record`);
      }
      offset += record.size;
    }
  } catch (error) {
    if (!isDamage(error)) throw error;
    found.damage = locateError(error, offset);
    found.scannedTo = offset;
  }
  return found;
}

/** Reads a tape's index or, without one, scans it up to the first damage. */
export async function readContents(source: ByteSource): Promise<TapeContents> {
  const start = readingAhead(source, 4096);
  checkPreamble(await start.read(0, Math.min(source.size, PREAMBLE_BYTES)));
  const first = await readRecord(start, PREAMBLE_BYTES);
  let header: TapeHeader;
  try {
    if (first.type !== RECORD.header) throw damagedAt(first.offset, "it has no header");
    header = readHeader(first.payload);
  } catch (error) {
    throw locateError(error, first.offset);
  }
  const indexed = await readFromIndex(source);
  if (indexed) return { header, ...indexed, complete: true };
  return { header, ...(await scan(source, first.offset + first.size)) };
}
