import { definePlugins } from "@colyseus/core";
import { MemoryTapeStore } from "doover";
import { DoOver } from "doover/colyseus";
import { openTape } from "doover/tape";
import { replayRoom } from "doover/testing";
import { afterAll, expect, test, onTestFinished, vi } from "vitest";
import { startServer, until } from "../../support/rooms.js";
import { CardGame, Predicted, Shooter } from "../colyseus/styles.js";
import { bytesIn } from "./recorded.js";

const server = await startServer();
afterAll(() => server.stop());

const input = ({ room }, n: number) => {
  const handle = (room.handle ??= room.input());
  handle.data.push = (n % 3) - 1;
  handle.send();
};

test.each<[string, any, (player: any, n: number) => void]>([
  ["a shooter", Shooter, ({ room }, n) => room.send(n % 2 ? "fire" : "steer", n)],
  ["a card game", CardGame, ({ room }, n) => room.send("play", n)],
  ["a predicted game", Predicted, input],
])("%s that real clients played on the real clock replays exactly", async (_, Game, act) => {
  const store = new MemoryTapeStore();
  const complaints = vi.spyOn(console, "error");
  onTestFinished(() => complaints.mockRestore());
  class Recorded extends Game {
    plugins = definePlugins([new DoOver({ store, captureGlobals: true, resumeCountdownMs: 0 })]);
  }
  const match = await server.create(Recorded);
  const { doover, room } = match;
  const players = [await match.join(), await match.join()];
  let n = 0;
  const play = async (ms: number) => {
    const untilMs = room.clock.elapsedTime + ms;
    while (room.clock.elapsedTime < untilMs) {
      const before = room.clock.elapsedTime;
      for (const player of match.connected()) act(player, n++);
      await until(() => room.clock.elapsedTime > before);
    }
  };
  await play(300);
  await match.drop(players[1]);
  await play(100);
  if (Game === Predicted) await match.reconnect(players[1]);
  await match.join();
  await play(100);
  await doover.step(-4);
  act(players[0], n++);
  await match.settle();
  await doover.commit();
  await doover.resume();
  await play(400);
  expect(complaints.mock.calls).toEqual([]);
  const { tapeId } = doover.status();
  await room.disconnect();

  const tape = await openTape(await bytesIn(store, tapeId));
  expect(
    (await tape.inputs({ name: Game === Predicted ? "input" : "message" })).length,
  ).toBeGreaterThan(5);
  const { result, dispose } = await replayRoom(Recorded as any, tape);
  await dispose();
  expect(result).toMatchObject({ divergence: null, threw: null, checked: tape.info.headTick });
  expect(await store.list()).toHaveLength(1);
});
