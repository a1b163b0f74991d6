import { ByteWriter, viewOf } from "../../shared/bytes.js";
import { DoOverError, asDoOverError } from "../../shared/errors.js";
import type { ByteSource } from "../../shared/platform.js";
import { readContents } from "../../shared/tape/contents.js";
import { writeIndex } from "../../shared/tape/entries.js";
import type { Fact } from "../../shared/tape/facts.js";
import { pack } from "../../shared/tape/pack.js";
import { CHECKSUM_BYTES, RECORD, frameRecord } from "../../shared/tape/records.js";
import { findTape } from "../stores/queries.js";
import type { TapeStore } from "../stores/store.js";

const CHUNK_BYTES = 4 * 1024 * 1024;

/** The records that add a name to a complete tape, and make it complete again. */
async function namingRecords(source: ByteSource, name: string): Promise<Uint8Array> {
  const { header, entries, facts, complete } = await readContents(source);
  if (!complete)
    throw new DoOverError("wrong_state", `Tape ${header.id} is incomplete, so it cannot be named.`);
  const fact: Fact = { kind: "name", name };
  const records = [await source.read(source.size - CHECKSUM_BYTES, CHECKSUM_BYTES)];
  const add = (type: number, payload: Uint8Array): number => {
    const last = records[records.length - 1];
    const seed = viewOf(last).getUint32(last.length - CHECKSUM_BYTES, true);
    records.push(frameRecord(type, [payload], seed));
    return records[records.length - 1].length;
  };
  const pointer = new ByteWriter();
  pointer.float64(source.size + add(RECORD.fact, pack(fact, "A name")));
  add(RECORD.index, writeIndex({ entries, facts: [...facts, fact] }));
  add(RECORD.end, pointer.bytes());
  return Buffer.concat(records.slice(1));
}

async function copy(
  store: TapeStore,
  source: ByteSource,
  id: string,
  kept: boolean,
  tail?: Uint8Array,
): Promise<void> {
  const sink = await store.create(id);
  try {
    for (let at = 0; at < source.size; at += CHUNK_BYTES)
      await sink.write(at, await source.read(at, Math.min(CHUNK_BYTES, source.size - at)));
    if (tail) await sink.write(source.size, tail);
    if (kept) await store.keep?.(id);
    await sink.close();
  } catch (error) {
    sink.abandon?.();
    await store.remove(id);
    throw error;
  }
}

/**
 * Names a tape that has been closed. A store cannot add to one, so it is written again, by way of a
 * spare copy: at every moment the store has the whole match under one id or the other.
 */
export async function nameSavedTape(store: TapeStore, id: string, name: string): Promise<void> {
  const spareId = `${id}-spare`;
  const source = await store.open(id);
  const kept = (await findTape(store, id))?.kept === true;
  try {
    await store.remove(spareId);
    await copy(store, source, spareId, kept, await namingRecords(source, name));
  } catch (error) {
    throw asDoOverError(error, "store_failed", `Tape ${id} could not be named, and is as it was`);
  }
  try {
    await store.remove(id);
    await copy(store, await store.open(spareId), id, kept);
  } catch (cause) {
    const message = `Tape ${id} could not be written again. It is safe in the store as ${spareId}.`;
    throw new DoOverError("store_failed", message, { cause });
  }
  await store.remove(spareId);
}
