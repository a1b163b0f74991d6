import { MemoryTapeStore } from "doover";
import { replayRoom } from "doover/testing";
import { afterAll, beforeAll, expect, test } from "vitest";
import { arenaWith } from "../../../server/demo/arena.js";
import { BareArena } from "../../../server/demo/bare-arena.js";
import { startServer, until, type TestServer } from "../../support/rooms.js";

let server: TestServer;
beforeAll(async () => void (server = await startServer()));
afterAll(() => server.stop());

const STEP_MS = 1000 / 30;

/** The demo's room, stepped by hand. */
async function arena(store: MemoryTapeStore, seed = 1) {
  const { room, doover } = await server.create(
    arenaWith({ store, seed, resumeCountdownMs: 0 }),
    {},
    "arena",
  );
  clearInterval(room._simulationInterval);
  room.autoDispose = false;
  const errors: unknown[] = [];
  doover.on("error", (error: unknown) => errors.push(error));
  const playUntil = (done: () => boolean) => {
    for (let i = 0; i < 30 * 200 && !done(); i++)
      doover.parts.context.runtime.loop.step(STEP_MS, { dt: STEP_MS / 1000 });
    expect(done()).toBe(true);
  };
  return { room, doover, errors, playUntil };
}

test("the demo records at once, goes on the same in another room, and starts a new match", async () => {
  const store = new MemoryTapeStore();
  const first = await arena(store);
  expect(first.doover.status().state).toBe("recording");
  first.playUntil(() => first.room.match.spectators.length > 0);
  const { tapeId, tick } = await first.doover.save();

  const second = await arena(store, 2);
  await second.doover.pause();
  await second.doover.load(tapeId);
  await second.doover.seek(tick);
  await second.doover.commit();
  await second.doover.resume();
  clearInterval(second.room._simulationInterval);
  expect(second.room.match.spectators).toEqual(first.room.match.spectators);
  for (const { room, playUntil } of [first, second])
    playUntil(() => room.state.round === 2 && room.state.phase === "playing");
  expect(second.room.state.toJSON()).toEqual(first.room.state.toJSON());

  first.playUntil(() => first.doover.status().state === "ended");
  const labels = first.doover.status().markers.map(({ label }: any) => label);
  expect(labels.filter((label: string) => !label.includes(" got "))).toEqual([
    "round 1",
    "round 2",
    "round 3",
    "game over",
  ]);
  first.playUntil(() => first.room.state.phase === "countdown");
  expect(first.doover.status()).toMatchObject({ state: "recording", headTick: 0 });
  expect([first.room.state.round, first.errors, second.errors]).toEqual([1, [], []]);
});

test("the same game runs with no DoOver", async () => {
  const { room } = await server.create(BareArena);
  for (let i = 0; i < 100; i++) room.step(STEP_MS / 1000);
  await until(() => room.state.phase === "playing");
  expect(room.match.playing).toHaveLength(4);
});

test("the tapes of a first and of a later match both replay exactly", async () => {
  const store = new MemoryTapeStore();
  const { room, doover, playUntil } = await arena(store);
  const replayed = async () => {
    playUntil(() => room.state.round === 2 && room.state.phase === "playing");
    const { tapeId, headTick } = await doover.save();
    const { result, dispose } = await replayRoom(arenaWith({ store }), await store.open(tapeId));
    await dispose();
    expect(result).toMatchObject({ checked: headTick, divergence: null, endMatches: true });
  };
  await replayed();
  playUntil(() => doover.status().state === "ended");
  await replayed();
});
