import { concatBytes } from "../../../shared/bytes.js";
import type { TapeSummary } from "../../../shared/protocol.js";
import { hasExtent, splitRecord, type Entry } from "../../../shared/tape/entries.js";
import { checkFact, readHeader, type Fact, type TapeHeader } from "../../../shared/tape/facts.js";
import { TapeFile } from "../../../shared/tape/file.js";
import { SUMMARIZED_FACTS, summaryOf } from "../../../shared/tape/info.js";
import { unpack } from "../../../shared/tape/pack.js";
import {
  CHECKSUM_BYTES,
  HEADER_BYTES,
  PREAMBLE_BYTES,
  RECORD,
  checkPreamble,
  recordSize,
  type TapeRecord,
} from "../../../shared/tape/records.js";
import { bytesSource } from "../../../shared/tape/sources.js";

const NOTHING: Uint8Array = new Uint8Array(0);

/** The summary of a tape, worked out from its bytes on their way to the store. */
export class RunningSummary {
  /** Undefined before the first tick, and for what is not a tape. */
  summary: TapeSummary | undefined;
  private size = 0;
  /** The start of a record whose end has not come. */
  private rest = NOTHING;
  private unreadable = false;
  private header: TapeHeader | undefined;
  private complete = false;
  private readonly entries: Entry[] = [];
  private readonly facts: Fact[] = [];

  /** A write that is repeated adds only what is new in it. */
  add(offset: number, bytes: Uint8Array): void {
    const added = bytes.subarray(Math.max(0, this.size - offset));
    if (this.unreadable || added.length === 0) return;
    const start = this.size - this.rest.length;
    this.size += added.length;
    try {
      this.read(this.rest.length > 0 ? concatBytes([this.rest, added]) : added, start);
      this.summary = this.summarize();
    } catch {
      this.unreadable = true;
      this.summary = undefined;
    }
  }

  private read(bytes: Uint8Array, start: number): void {
    let at = 0;
    if (start === 0 && bytes.length < PREAMBLE_BYTES + HEADER_BYTES) {
      this.rest = bytes;
      return;
    }
    if (start === 0) checkPreamble(bytes.subarray(0, (at = PREAMBLE_BYTES)));
    while (bytes.length - at >= HEADER_BYTES) {
      const size = recordSize(bytes.subarray(at), start + at);
      if (at + size > bytes.length) break;
      const payload = bytes.subarray(at + HEADER_BYTES, at + size - CHECKSUM_BYTES);
      this.take({ type: bytes[at], offset: start + at, size, payload });
      at += size;
    }
    this.rest = at < bytes.length ? bytes.subarray(at) : NOTHING;
  }

  private take(record: TapeRecord): void {
    const { type, payload } = record;
    this.complete = type === RECORD.end;
    if (type === RECORD.header) this.header ??= readHeader(payload);
    else if (hasExtent(type)) this.addEntry(splitRecord(record)[0]);
    else if (type === RECORD.fact) {
      const fact = checkFact(unpack(payload));
      if (SUMMARIZED_FACTS.includes(fact.kind)) this.facts.push(fact);
    }
  }

  /** A run of ticks is held as one segment, so that a long match costs no more than a short one. */
  private addEntry(entry: Entry): void {
    if (entry.kind === "notes") return;
    const last = this.entries.at(-1);
    if (last?.kind === "segment" && last.take === entry.take && last.toTick === entry.fromTick) {
      this.entries[this.entries.length - 1] = { ...last, toTick: entry.toTick, toMs: entry.toMs };
    } else this.entries.push(entry);
  }

  private summarize(): TapeSummary | undefined {
    const { header, entries, facts } = this;
    if (!header) return undefined;
    const complete = this.complete && this.rest.length === 0;
    const file = new TapeFile(bytesSource(NOTHING), { header, entries, facts, complete });
    return file.branches.length > 0 ? { ...summaryOf(file), bytes: this.size } : undefined;
  }
}
