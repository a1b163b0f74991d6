import { Room } from "@colyseus/core";
import { MemoryTapeStore } from "doover";
import { DoOver } from "doover/colyseus";
import { openTape } from "doover/tape";
import { replayRoom, verifyRewind } from "doover/testing";
import { expect, test } from "vitest";
import { HeadlessRoom } from "../../../server/replay/headless/room.js";
import { flushMicrotasks } from "../../../server/scheduling/flush-microtasks.js";
import { bytesIn } from "./recorded.js";

/** Live, a read of the database takes 200 ms of match time. In a replay it takes next to none. */
let read: () => Promise<unknown>;

const roomThat = (waits: (room: any) => Promise<unknown>) =>
  class extends Room {
    doover = DoOver.attach(this, { captureGlobals: true });
    seen: unknown[] = [];

    async onCreate() {
      await waits(this);
      const began = Date.now();
      this.clock.setInterval(() => this.seen.push(Date.now() - began, this.clock.elapsedTime), 70);
    }
  };

async function recordCreation(RoomClass: any) {
  const store = new MemoryTapeStore();
  const match = new HeadlessRoom<any>(RoomClass, { doover: { store } });
  const time = () => match.parts.context.clock.elapsedMs;
  const reads: [number, () => void][] = [];
  read = () => new Promise<void>((done) => reads.push([time() + 200, done]));
  await match.start(async (creating: Promise<unknown>) => {
    let isDone = false;
    void creating.then(() => (isDone = true));
    for (await flushMicrotasks(); !isDone; await flushMicrotasks()) {
      match.advance(match.time.loop ? match.time.stepMs : 17);
      await flushMicrotasks();
      if (reads[0]?.[0] <= time()) reads.shift()[1]();
    }
  });
  await match.join();
  await match.run(8);
  const { tapeId } = match.doover.status();
  await match.dispose();
  read = () => new Promise(setImmediate);
  return openTape(await bytesIn(store, tapeId));
}

const sleep = (ms: number) => new Promise((done) => setTimeout(done, ms));

test.each<[string, (room: any) => Promise<unknown>]>([
  ["a database", () => read()],
  ["a timer", () => sleep(200)],
  ["the room's clock", (room) => room.clock.duration(200)],
  [
    "a database and then two timers",
    (room) =>
      read()
        .then(() => sleep(90))
        .then(() => room.seen.push(Date.now()))
        .then(() => sleep(90)),
  ],
  [
    "two answers from outside",
    async (room) => {
      for (let i = 0; i < 2; i++)
        room.seen.push(await room.doover.external("row", () => read().then(() => i)), Date.now());
    },
  ],
  [
    "a database, with its loop already running",
    (room) => {
      room.setSimulationInterval(() => room.seen.push("step"), 50);
      return read();
    },
  ],
])("a room whose onCreate awaits %s replays from its inputs", async (_, waits) => {
  const RoomClass = roomThat(waits);
  const tape = await recordCreation(RoomClass);
  const { result, room, dispose } = await replayRoom(RoomClass, tape);
  await dispose();
  expect(result).toMatchObject({ divergence: null, endMatches: true, notes: [] });
  expect(room.seen.length).toBeGreaterThan(2);
  expect((await verifyRewind(RoomClass, { tape, rewinds: 1 })).problems).toEqual([]);
});

test("where it matters when unrecorded I/O ended, the first tick is rebuilt, and the replay says so", async () => {
  const RoomClass = roomThat((room) =>
    read()
      .then(() => room.seen.push(Date.now()))
      .then(read),
  );
  const { result, dispose } = await replayRoom(RoomClass, await recordCreation(RoomClass));
  await dispose();
  expect(result).toMatchObject({ divergence: null, notes: [expect.stringContaining("rebuilt")] });
});
