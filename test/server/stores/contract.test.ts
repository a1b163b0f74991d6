import { join } from "node:path";
import { afterEach, describe, expect, test, vi } from "vitest";
import { FileTapeStore } from "../../../server/stores/file.js";
import { MemoryTapeStore } from "../../../server/stores/memory.js";
import { S3TapeStore } from "../../../server/stores/s3.js";
import { isTapeId, newTapeId } from "../../../server/stores/tape-id.js";
import { storeContract } from "../../../server/testing/store-contract.js";
import { Sample } from "../../shared/tape/sample.js";
import { FakeS3 } from "./fake-s3.js";
import { tempDir } from "./temp.js";
import { bytesIn, saveBytes } from "./writing.js";

const DAY_MS = 86_400_000;

afterEach(() => void vi.useRealTimers());

describe.each([
  ["MemoryTapeStore", (options) => new MemoryTapeStore(options)],
  ["FileTapeStore", (options) => new FileTapeStore(join(tempDir(), "a", "b"), options)],
  [
    "S3TapeStore",
    (options) =>
      new S3TapeStore({ bucket: "b", client: new FakeS3(), spoolDir: false, ...options }),
  ],
])("%s", (_, makeStore: (options?) => any) => {
  const make = (options?) => makeStore({ onSkipped: () => undefined, ...options });
  for (const { name, run } of storeContract(make)) test(name, run);

  const { bytes } = new Sample().play().end();
  const ids = async (store) => (await store.list()).map(({ id }) => id).sort();

  test("keeps everything unless it is given a retention", async () => {
    const store = make();
    await saveBytes(store, "a", bytes);
    vi.setSystemTime(Date.now() + 9999 * DAY_MS);
    expect(await store.prune()).toEqual([]);
    expect(await ids(store)).toEqual(["a"]);
  });

  test("retention by age deletes only tapes, and only old ones", async () => {
    const store = make({ retention: { maxAgeDays: 7 } });
    await saveBytes(store, "a", bytes);
    await saveBytes(store, "foreign", Buffer.from("Someone's notes."));
    vi.setSystemTime(Date.now() + 6 * DAY_MS);
    expect(await store.prune()).toEqual([]);
    vi.setSystemTime(Date.now() + 2 * DAY_MS);
    expect(await store.prune()).toEqual(["a"]);
    expect(await bytesIn(store, "foreign")).toHaveLength(16);
  });

  test("retention by size deletes the oldest by itself, but never a tape in progress", async () => {
    const store = make({ retention: { maxBytes: bytes.length * 3 } });
    // Saved during its match, so it looks complete.
    const live = await store.create("a");
    await live.write(0, bytes);
    for (const id of ["b", "c", "d", "e"]) await saveBytes(store, id, bytes);
    await vi.waitFor(async () => expect(await ids(store)).toEqual(["a", "d", "e"]), 10_000);
    await live.close();
    await store.prune();
  });

  test("refuses a retention that makes no sense", () => {
    for (const retention of [{ maxBytes: 0 }, { maxAgeDays: "7" }, { maxAge: 7 }, 7, null]) {
      expect(() => make({ retention })).toThrow(expect.objectContaining({ code: "bad_option" }));
    }
  });
});

test("the contract fails a store that overwrites", async () => {
  class Careless extends MemoryTapeStore {
    override async create(id) {
      await this.remove(id);
      return super.create(id);
    }
  }
  const check = storeContract(() => new Careless()).find(({ name }) => /overwritten/.test(name));
  await expect(check.run()).rejects.toThrow(/Missing expected rejection/);
});

test("S7 tape ids sort by time, and differ within one millisecond", () => {
  const times = [0, 999, 1000, 1_700_000_000_000, 1_700_000_000_001, 4_000_000_000_000];
  const ids = times.map(newTapeId);
  expect(ids.toSorted()).toEqual(ids);
  expect(ids[3]).toMatch(/^20231114-221320-000-[0-9a-z]{8}$/);
  expect(ids.every(isTapeId)).toBe(true);
  expect(new Set(Array.from({ length: 100 }, () => newTapeId(0))).size).toBe(100);
});
