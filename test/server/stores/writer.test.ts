import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { MemoryTapeStore } from "../../../server/stores/memory.js";
import { TapeWriter } from "../../../server/stores/writer.js";
import { bytesIn, saveBytes, startWriter } from "./writing.js";

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

const pass = (ms = 0) => vi.advanceTimersByTimeAsync(ms);
const outcome = (promise) =>
  promise.then(
    () => "resolved",
    (error) => error.code,
  );

/** A memory store that calls `before` ahead of each of its calls. */
function troubled() {
  const inner = new MemoryTapeStore();
  const control = { inner, calls: [], before: (_name): any => undefined };
  const wrap =
    (name, call) =>
    (...args) => {
      control.calls.push(name);
      return Promise.resolve(control.before(name)).then(() => call(...args));
    };
  const create = async (id) => {
    const sink = await inner.create(id);
    return { write: wrap("write", sink.write), close: wrap("close", sink.close) };
  };
  const store = { create: wrap("create", create), remove: (id) => inner.remove(id) };
  return Object.assign(control, startWriter(store));
}

const down = () => {
  throw new Error("disk on fire");
};

test("P3 writes are ordered and batched, one call at a time, and durable only once written", async () => {
  const it = troubled();
  const held = [];
  await pass();
  it.before = () => new Promise((resolve) => held.push(resolve));
  for (let tick = 0; tick < 4; tick++) {
    it.writer.write(Uint8Array.of(tick));
    it.writer.checkpoint(tick);
    await pass();
  }
  expect([held.length, it.durable, it.writer.backlogBytes]).toEqual([1, [], 4]);
  held[0]();
  await pass();
  expect([held.length, it.durable, it.writer.backlogBytes]).toEqual([2, [0], 3]);
  held[1]();
  await it.writer.flushed();
  expect([it.durable, [...(await bytesIn(it.inner))]]).toEqual([
    [0, 3],
    [0, 1, 2, 3],
  ]);
});

test("P3 after a commit, earlier bytes do not report a tick of the discarded take", async () => {
  const it = troubled();
  it.writer.write(new Uint8Array(5 << 20));
  it.writer.checkpoint(500);
  it.writer.write(Uint8Array.of(1));
  it.writer.checkpoint(300);
  await it.writer.flushed();
  expect(it.durable).toEqual([300, 300]);
});

test.each(["create", "write"])(
  "C9 a %s that throws is retried, and reported once per outage",
  async (name) => {
    const it = troubled();
    it.before = (call) => call === name && down();
    it.writer.write(Uint8Array.of(1));
    it.writer.checkpoint(1);
    await pass(60_000);
    expect(it.calls.filter((call) => call === name)).toHaveLength(16);
    expect(it.errors).toMatchObject([{ code: "store_failed", message: /disk on fire/ }]);
    it.before = () => undefined;
    await pass(5000);
    expect(it.durable).toEqual([1]);
    it.before = down;
    it.writer.write(Uint8Array.of(2));
    await pass(1000);
    expect(it.errors).toHaveLength(2);
  },
);

test("P3 flushed retries at once, and rejects only when its own attempt fails", async () => {
  const it = troubled();
  await pass();
  it.before = down;
  it.writer.write(Uint8Array.of(1));
  expect(await outcome(it.writer.flushed())).toBe("store_failed");
  let fail;
  it.before = () => new Promise((_, reject) => (fail = reject));
  await pass(250);
  it.before = () => undefined;
  const flushed = outcome(it.writer.flushed());
  fail(new Error("begun before the flush"));
  expect(await flushed).toBe("resolved");
});

test("P3 a store that hangs is reported, fails each flush, and is never called twice at once", async () => {
  const it = troubled();
  await pass();
  let answer;
  it.before = () => new Promise((resolve) => (answer = resolve));
  it.writer.write(Uint8Array.of(1));
  it.writer.checkpoint(1);
  for (let i = 0; i < 2; i++) {
    const flushed = outcome(it.writer.flushed());
    await pass(20_000);
    expect(await flushed).toBe("store_failed");
  }
  expect([it.calls, it.errors.length]).toEqual([["create", "write"], 1]);
  answer();
  await pass();
  expect([it.durable, vi.getTimerCount()]).toEqual([[1], 0]);
});

test.each(["write", "close"])("close can follow a failed %s, with more bytes", async (name) => {
  const it = troubled();
  it.before = (call) => call === name && down();
  it.writer.write(Uint8Array.of(1));
  expect(await outcome(it.writer.close())).toBe("store_failed");
  it.before = () => undefined;
  await pass(30_000);
  it.writer.write(Uint8Array.of(2));
  await Promise.all([it.writer.close(), it.writer.close()]);
  expect([[...(await bytesIn(it.inner))], vi.getTimerCount()]).toEqual([[1, 2], 0]);
  it.writer.write(Uint8Array.of(3));
  expect(await outcome(it.writer.flushed())).toBe("store_failed");
  expect(await outcome(it.writer.close())).toBe("store_failed");
});

test("a tape whose close failed is written and closed later by itself", async () => {
  const it = troubled();
  it.before = down;
  it.writer.write(Uint8Array.of(1));
  await outcome(it.writer.close());
  it.before = () => undefined;
  await pass(3_600_000);
  expect([it.calls.slice(-2), vi.getTimerCount()]).toEqual([["write", "close"], 0]);
});

test("discard removes the tape, even one whose creation is under way", async () => {
  const it = troubled();
  let answer;
  it.before = (call) => call === "create" && new Promise((resolve) => (answer = resolve));
  it.writer.write(Uint8Array.of(1));
  await pass();
  const discarded = it.writer.discard();
  answer();
  await discarded;
  expect([it.calls, vi.getTimerCount()]).toEqual([["create", "close"], 0]);
  expect(await outcome(it.inner.open("a"))).toBe("no_tape");
});

test("S7 a writer whose id is taken neither writes nor discards the older tape", async () => {
  const store = new MemoryTapeStore();
  await saveBytes(store, "a", Uint8Array.of(7));
  const { writer, errors } = startWriter(store);
  writer.write(Uint8Array.of(1));
  expect(await outcome(writer.close())).toBe("tape_exists");
  await writer.discard();
  expect([errors.length, [...(await bytesIn(store))]]).toEqual([1, [7]]);
});

test("abandon rejects those who wait, and leaves no timer", async () => {
  const it = troubled();
  it.before = down;
  await outcome(it.writer.close());
  it.before = () => new Promise(() => undefined);
  const flushed = outcome(it.writer.flushed());
  await pass();
  it.writer.abandon();
  it.writer.write(Uint8Array.of(1));
  expect([await flushed, it.writer.backlogBytes, vi.getTimerCount()]).toEqual([
    "store_failed",
    0,
    0,
  ]);
});

test("C9 a callback that throws does not stop the writing", async () => {
  const warn = vi.spyOn(process, "emitWarning").mockImplementation(() => undefined);
  const store = new MemoryTapeStore();
  const writer = new TapeWriter({ store, id: "a", onError: down, onDurable: down });
  writer.write(Uint8Array.of(1));
  writer.checkpoint(1);
  await writer.close();
  expect(warn).toHaveBeenCalledOnce();
  warn.mockRestore();
});
