import { MemoryTapeStore, Recording } from "doover";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { limits } from "../../../shared/limits.js";
import { MESSAGE } from "../../../shared/protocol.js";

beforeEach(() => void vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "performance"] }));
afterEach(() => void vi.useRealTimers());

function flood(count: number) {
  const answered: number[] = [];
  const connection = new Recording({ world: {}, save: "never" }).connect({
    id: "ann",
    send: (type, reply: any) => type === MESSAGE.reply && answered.push(reply.id),
  });
  for (let id = 0; id < count; id++) connection.receive(MESSAGE.command, { id, text: "" });
  return { answered, connection };
}

test("a flood is answered in order, a little at a time, so that other rooms get their turn", async () => {
  const { answered } = flood(2000);
  expect(answered.length).toBeGreaterThan(100);
  expect(answered.length).toBeLessThan(500);
  await vi.advanceTimersByTimeAsync(1000);
  expect(answered).toEqual(Array.from({ length: 2000 }, (_, id) => id));
});

test("past the limit, the oldest unread commands are dropped and the latest is answered", async () => {
  const count = limits.unreadCommands + 1000;
  const { answered } = flood(count);
  const atOnce = answered.length;
  await vi.advanceTimersByTimeAsync(10_000);
  expect(answered.length).toBe(atOnce + limits.unreadCommands);
  expect(answered.at(-1)).toBe(count - 1);
});

test("a client that leaves takes its unread commands with it", async () => {
  const { answered, connection } = flood(2000);
  const atOnce = answered.length;
  connection.close();
  await vi.advanceTimersByTimeAsync(1000);
  expect(answered.length).toBe(atOnce);
});

test("a client may read the store ten times at once, and then once a second", async () => {
  const codes: unknown[] = [];
  const store = new MemoryTapeStore();
  const connection = new Recording({ world: {}, store, authorize: () => true }).connect({
    id: "ann",
    send: (type, reply: any) => type === MESSAGE.reply && codes.push(reply.error?.code),
  });
  for (let id = 0; id < 24; id++) {
    connection.receive(MESSAGE.command, { id, text: "list" });
    await vi.advanceTimersByTimeAsync(100);
  }
  expect(codes.filter((code) => code === undefined)).toHaveLength(12);
  expect(codes.filter((code) => code === "rate_limited")).toHaveLength(12);
});
