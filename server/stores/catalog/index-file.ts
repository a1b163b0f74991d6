import { createHash } from "node:crypto";
import { crc32 } from "node:zlib";
import { z } from "zod";
import { ByteReader, ByteWriter } from "../../../shared/bytes.js";
import { limits } from "../../../shared/limits.js";
import type { TapeSummary } from "../../../shared/protocol.js";
import { pack, unpack } from "../../../shared/tape/pack.js";
import { timeOfId } from "../tape-id.js";

/** A tape's summary, which holds only while the tape has that version. */
export interface Entry {
  version: string;
  summary: TapeSummary;
}

/** A file of entries. It never changes: its name has their range of slots, its size and its hash. */
export interface IndexFile {
  name: string;
  from: number;
  to: number;
  bytes: number;
}

/** A file is filled to this size, which is about 500 entries. */
export const FULL_BYTES = 128 * 1024;

/** The suffix has the version of this layout, so that a release passes over files it cannot read. */
const NAME = /^(\d+)-(\d+)-(\d+)-([0-9a-f]{24})\.v1$/;
export const LIVE_SUFFIX = ".live.v1";

const SUMMARY = z.looseObject({
  id: z.string(),
  name: z.string().nullable(),
  createdAt: z.number(),
  headTick: z.number(),
  durationMs: z.number(),
  complete: z.boolean(),
  bytes: z.number(),
  roomId: z.string().nullable(),
  roomName: z.string().nullable(),
  players: z.array(z.string()),
  spectators: z.array(z.string()).optional(),
});
const ENTRY = z.object({ version: z.string(), summary: SUMMARY });

/** Entries are filed by the time in their ids, and those with none go last. */
export const slotOf = (id: string): number => timeOfId(id) ?? Number.MAX_SAFE_INTEGER;

const hashOf = (bytes: Uint8Array): string =>
  createHash("sha256").update(bytes).digest("hex").slice(0, 24);

export function fileNamed(name: string): IndexFile | undefined {
  const [, from, to, bytes] = NAME.exec(name) ?? [];
  return from ? { name, from: Number(from), to: Number(to), bytes: Number(bytes) } : undefined;
}

const encodeEntry = (entry: Entry): Uint8Array =>
  pack(entry, "A tape's summary", limits.notesBytes);

/** Undefined for bytes that are not an entry. */
function decodeEntry(bytes: Uint8Array): Entry | undefined {
  try {
    const entry = unpack(bytes);
    return ENTRY.safeParse(entry).success ? (entry as Entry) : undefined;
  } catch {
    return undefined;
  }
}

/** The files that hold these entries, by name. The same entries always give the same files. */
export function encodeFiles(entries: readonly Entry[]): Map<string, Uint8Array> {
  const sorted = entries
    .map((entry) => ({ entry, slot: slotOf(entry.summary.id) }))
    .sort((a, b) => a.slot - b.slot || (a.entry.summary.id < b.entry.summary.id ? -1 : 1));
  const files = new Map<string, Uint8Array>();
  for (let next = 0; next < sorted.length;) {
    const from = sorted[next].slot;
    const out = new ByteWriter();
    while (next < sorted.length && out.length < FULL_BYTES) {
      out.sized(encodeEntry(sorted[next++].entry));
    }
    const bytes = out.bytes();
    files.set(`${from}-${sorted[next - 1].slot}-${bytes.length}-${hashOf(bytes)}.v1`, bytes);
  }
  return files;
}

/** A damaged file holds nothing, so its tapes are read again. */
export function decodeFile(name: string, bytes: Uint8Array): Entry[] {
  if (NAME.exec(name)?.[4] !== hashOf(bytes)) return [];
  const entries: (Entry | undefined)[] = [];
  try {
    for (const input = new ByteReader(bytes); input.remaining > 0;) {
      entries.push(decodeEntry(input.sized()));
    }
  } catch {
    return [];
  }
  return entries.filter((entry) => entry !== undefined);
}

/** A live tape's summary has a checksum and a length of its own, so that it can be overwritten in place. */
export function encodeLive(summary: TapeSummary): Uint8Array {
  const entry = encodeEntry({ version: "", summary });
  const out = new ByteWriter();
  out.uint32(crc32(entry));
  out.sized(entry);
  return out.bytes();
}

export function decodeLive(bytes: Uint8Array): TapeSummary | undefined {
  try {
    const input = new ByteReader(bytes);
    const [checksum, entry] = [input.uint32(), input.sized()];
    return checksum === crc32(entry) ? decodeEntry(entry)?.summary : undefined;
  } catch {
    return undefined;
  }
}
