import { Room } from "@colyseus/core";
import { schema, t } from "@colyseus/schema";
import { MemoryTapeStore } from "doover";
import { connect } from "doover/client";
import { expect, test } from "vitest";
import { HeadlessRoom } from "../../../server/replay/headless/room.js";
import { Arena } from "../../../server/demo/arena.js";
import { BareArena } from "../../../server/demo/bare-arena.js";

const timers = () => process.getActiveResourcesInfo().filter((name) => name === "Timeout").length;

test("the demo plays, rewinds and saves, and a decoding player sees what the server has", async () => {
  const store = new MemoryTapeStore();
  const before = timers();
  const doover = { store, seed: 1, resumeCountdownMs: 0 };
  const headless = await HeadlessRoom.create(Arena, { doover, decode: true });
  const player = await headless.join({ name: "Ann" });
  player.send("input", { x: 1, fire: true });
  await headless.run(300);
  expect(timers()).toBeLessThanOrEqual(before);
  expect(headless.doover.status().headTick).toBe(300);
  await connect(player).run("seek 200");
  await headless.doover.commit();
  await headless.doover.resume();
  await headless.run(10);
  expect(headless.doover.status()).toMatchObject({ headTick: 210, take: 2 });
  expect(player.state.fighters.size).toBe(headless.room.state.fighters.size);
  expect(player.state.now).toBe(headless.room.state.now);
  await headless.dispose();
  expect(await store.list()).toMatchObject([{ headTick: expect.any(Number), complete: true }]);
});

test("a room without the plugin takes exactly one step at a time", async () => {
  const headless = await HeadlessRoom.create(BareArena);
  await headless.run(3000);
  expect(headless.room.elapsedMs).toBeCloseTo(100_000, 3);
  await headless.dispose();
});

test("players drop, reconnect, run out of time and leave", async () => {
  const log: string[] = [];
  class Lobby extends Room {
    state = new (schema({ n: t.number() }))();
    onDrop(client) {
      log.push("drop");
      this.allowReconnection(client, 1);
    }
    onReconnect = () => void log.push("back");
    onLeave = () => void log.push("leave");
  }
  const headless = await HeadlessRoom.create(Lobby, { doover: { save: "never" } });
  const [ann, bob] = [await headless.join(), await headless.join()];
  await ann.drop();
  await ann.reconnect();
  await ann.drop();
  await headless.run(19);
  expect(log).toEqual(["drop", "back", "drop"]);
  await headless.run(1);
  await expect(ann.reconnect()).rejects.toMatchObject({ code: "wrong_state" });
  await bob.leave();
  expect(log).toEqual(["drop", "back", "drop", "leave", "leave"]);
  await headless.dispose();
});
