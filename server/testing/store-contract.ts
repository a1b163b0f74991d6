import "../platform.js";
import assert from "node:assert/strict";
import { concatBytes } from "../../shared/bytes.js";
import { finish } from "../../shared/steps.js";
import { TapeEncoder } from "../../shared/tape/encoder.js";
import { SegmentBuilder } from "../../shared/timeline/builder.js";
import type { TapeSink, TapeStore } from "../stores/store.js";

/** One rule that every store must keep. `run` rejects if the store breaks it. */
export interface StoreCheck {
  name: string;
  run(): Promise<void>;
}

/** A small tape in three writes: up to tick 0, up to tick 2, and its name and index. */
function sampleTape(id: string, createdAt = 1000): Uint8Array[] {
  const records: Uint8Array[] = [];
  const encoder = new TapeEncoder({ id, kind: "world", createdAt }, (bytes) => records.push(bytes));
  const seal = (builder: SegmentBuilder, deltasMs: number[]): Uint8Array =>
    finish(builder.seal({ deltasMs, checksums: [] })).bytes;
  const start = { take: 1, fromTick: 0, toTick: 0, fromMs: 0, toMs: 0, empty: false };
  const keyframe = new SegmentBuilder();
  keyframe.create(0, { type: { kind: "object", name: "Object" }, keys: ["world"], values: [id] });
  encoder.add({ ...start, kind: "keyframe" }, seal(keyframe, []));
  const first = concatBytes(records.splice(0));
  const idle = seal(new SegmentBuilder(), [50, 50]);
  encoder.add({ ...start, kind: "segment", toTick: 2, toMs: 100, empty: true }, idle);
  const second = concatBytes(records.splice(0));
  encoder.fact({ kind: "name", name: "Final" });
  encoder.end();
  return [first, second, concatBytes(records)];
}

async function append(sink: TapeSink, writes: Uint8Array[], offset = 0): Promise<number> {
  for (const bytes of writes) {
    await sink.write(offset, bytes);
    offset += bytes.length;
  }
  return offset;
}

async function save(store: TapeStore, id: string, writes = sampleTape(id)): Promise<void> {
  const sink = await store.create(id);
  await append(sink, writes);
  await sink.close();
}

async function holds(store: TapeStore, id: string, writes: Uint8Array[]): Promise<void> {
  const source = await store.open(id);
  const same = Buffer.compare(await source.read(0, source.size), concatBytes(writes)) === 0;
  assert.ok(same, `Tape "${id}" does not hold the bytes that were written.`);
}

const idsIn = async (store: TapeStore): Promise<string[]> =>
  (await store.list()).map(({ id }) => id);

const RULES: Record<string, (store: TapeStore) => Promise<void>> = {
  async "an empty store lists nothing, and opens nothing"(store) {
    assert.deepEqual(await store.list(), []);
    await assert.rejects(store.open("absent"), { code: "no_tape" });
  },

  async "any range of a tape can be read, before and after it is closed"(store) {
    const writes = sampleTape("a");
    const whole = concatBytes(writes);
    const sink = await store.create("a");
    await append(sink, writes);
    const early = await store.open("a");
    const ranges = [
      [0, 1],
      [5, 0],
      [writes[0].length - 3, writes[1].length + 6],
      [whole.length - 1, 1],
    ];
    for (const closed of [false, true]) {
      if (closed) await sink.close();
      for (const source of [early, await store.open("a")]) {
        assert.equal(source.size, whole.length);
        for (const [at, length] of ranges) {
          assert.deepEqual(
            [...(await source.read(at, length))],
            [...whole.subarray(at, at + length)],
          );
        }
      }
    }
  },

  async "a tape being written is listed as incomplete, up to its last write"(store) {
    const [first, second, last] = sampleTape("a");
    const sink = await store.create("a");
    const listed = async (): Promise<unknown> =>
      (await store.list()).map((tape) => [tape.headTick, tape.complete, tape.name, tape.bytes]);
    assert.deepEqual(await listed(), []);
    let size = await append(sink, [first]);
    assert.deepEqual(await listed(), [[0, false, null, size]]);
    size = await append(sink, [second], size);
    assert.deepEqual(await listed(), [[2, false, null, size]]);
    size = await append(sink, [last], size);
    await sink.close();
    assert.deepEqual(await listed(), [[2, true, "Final", size]]);
  },

  async "a write that is repeated with more bytes takes the first one's place"(store) {
    const [first, second, last] = sampleTape("a");
    const sink = await store.create("a");
    await append(sink, [first, second]);
    await sink.write(first.length, concatBytes([second, last]));
    await holds(store, "a", [first, second, last]);
    await sink.close();
    await holds(store, "a", [first, second, last]);
  },

  async "many small writes and a large one arrive in order"(store) {
    const writes = Array.from({ length: 40 }, (_, i) => new Uint8Array(i + 1).fill(i));
    writes.splice(
      20,
      0,
      new Uint8Array(9 * 1024 * 1024).map((_, i) => i % 251),
    );
    const sink = await store.create("a");
    await append(sink, writes);
    await holds(store, "a", writes);
    await sink.close();
    await holds(store, "a", writes);
  },

  async "no tape is overwritten, finished or not"(store) {
    const writes = sampleTape("a");
    const sink = await store.create("a");
    await assert.rejects(store.create("a"), { code: "tape_exists" });
    await append(sink, writes);
    await assert.rejects(store.create("a"), { code: "tape_exists" });
    await sink.close();
    await assert.rejects(store.create("a"), { code: "tape_exists" });
    await holds(store, "a", writes);
  },

  async "of several who create one id at once, one succeeds"(store) {
    const results = await Promise.allSettled([1, 2, 3, 4].map(() => store.create("a")));
    const codes = results.map((it) => (it.status === "rejected" ? it.reason.code : "created"));
    for (const result of results) if (result.status === "fulfilled") await result.value.close();
    assert.deepEqual(codes.sort(), ["created", "tape_exists", "tape_exists", "tape_exists"]);
  },

  async "the list is newest first, and passes over what is not a tape"(store) {
    await save(store, "a", sampleTape("a", 2000));
    await save(store, "b", sampleTape("b", 3000));
    await save(store, "c", sampleTape("c", 1000));
    await save(store, "d", [Buffer.from("Not a tape at all.")]);
    assert.deepEqual(await idsIn(store), ["b", "a", "c"]);
  },

  async "removing a tape frees its id, touches no other, and may be repeated"(store) {
    for (const id of ["a", "ab", "a.tape"]) await save(store, id);
    await store.remove("a");
    await store.remove("a");
    await assert.rejects(store.open("a"), { code: "no_tape" });
    assert.deepEqual((await idsIn(store)).sort(), ["a.tape", "ab"]);
    await save(store, "a", sampleTape("a", 5000));
    assert.equal((await store.list())[0].createdAt, 5000);
  },

  async "an id may have spaces, and letters of any script"(store) {
    const id = "決勝 1+1 & ü";
    await save(store, id);
    assert.deepEqual(await idsIn(store), [id]);
    await holds(store, id, sampleTape(id));
  },

  async "an id that could be a path is refused"(store) {
    for (const id of ["", "..", "a/b", "a\\b", "a/../b", "a\0", "a".repeat(300)]) {
      await assert.rejects(store.create(id), { code: "bad_argument" });
      await assert.rejects(store.open(id), { code: "bad_argument" });
      await assert.rejects(store.remove(id), { code: "bad_argument" });
    }
  },
};

/**
 * The rules that every tape store must keep, for any test runner. `makeStore` gives an empty store.
 * @example for (const { name, run } of storeContract(() => new MyStore())) test(name, run);
 */
export function storeContract(makeStore: () => TapeStore | Promise<TapeStore>): StoreCheck[] {
  return Object.entries(RULES).map(([name, rule]) => ({
    name,
    run: async () => rule(await makeStore()),
  }));
}
