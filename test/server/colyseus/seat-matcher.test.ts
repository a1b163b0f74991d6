import { MemoryTapeStore } from "doover";
import { expect, test } from "vitest";
import { pass } from "../../support/live.js";
import { Thing, create, game, goOn, handOver } from "../rebuild/going-on.js";

const identify = (client: any) => client.userData.name;

class Game extends game(() => undefined, new MemoryTapeStore(), { identify }) {
  firstClients = new Map<string, any>();
  waits = new Map<string, any>();
  onJoin(client: any, { name }: any) {
    client.userData = { name };
    this.state.things.set(client.sessionId, new Thing());
    this.firstClients.set(name, client);
  }
  onDrop(client: any) {
    const wait = this.allowReconnection(client, 60);
    this.waits.set(client.sessionId, wait);
    wait.catch(() => undefined);
  }
  onLeave(client: any) {
    this.waits.get(client.sessionId)?.reject(new Error("gone"));
    this.state.things.delete(client.sessionId);
  }
}

const roomOf =
  (...names: string[]) =>
  async () => {
    const match = await create(Game, {}, "game");
    for (const name of names) await match.join({ name });
    return match;
  };

test("a player who refreshed the page gets the seat that they were playing, not the one held", async () => {
  const first = await create(Game, {}, "game");
  await first.drop(await first.join({ name: "ann" }));
  const ann = await first.join({ name: "ann" });
  first.room.state.things.get(ann.id).hp = 99;
  pass(100);
  const second = await handOver(first, roomOf("ann"));
  await goOn(second);
  const [{ sessionId }] = second.room.clients;
  expect(second.room.state.things.toJSON()).toEqual({ [sessionId]: { hp: 99 } });
  expect(second.errors).toEqual([]);
});

test("the client of one who has left is nobody who is here", async () => {
  const first = await roomOf("ann")();
  const bo = await first.join({ name: "bo" });
  await first.leave(bo);
  pass(100);
  const second = await handOver(first, roomOf("ann"));
  await goOn(second);
  const { firstClients, clients } = second.room;
  expect(firstClients.get("ann")).toBe(clients[0]);
  expect(firstClients.get("bo").sessionId).toBe(bo.id);
});

test("a client from before a reconnection is that player's client here", async () => {
  const first = await roomOf("ann")();
  const bo = await first.join({ name: "bo" });
  await first.drop(bo);
  await first.reconnect(bo);
  pass(100);
  const second = await handOver(first, roomOf("bo", "ann"));
  await goOn(second);
  expect(second.room.firstClients.get("bo")).toBe(second.room.clients[0]);
});
