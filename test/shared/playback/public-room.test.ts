import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { Room, Server, definePlugins, type Client } from "@colyseus/core";
import { StateView, schema, t } from "@colyseus/schema";
import { Client as Sdk } from "@colyseus/sdk";
import { WebSocketTransport } from "@colyseus/ws-transport";
import { MemoryTapeStore } from "doover";
import { DoOver } from "doover/colyseus";
import { openTape } from "doover/tape";
import { expect, onTestFinished, test, vi } from "vitest";
import { inflated } from "./tapes.js";

const OWNER = 2;
const Card = schema({ face: t.string() }, "Card");
const Seat = schema(
  { chips: t.uint8(), mood: t.string().view(), hand: t.array(Card).view(OWNER) },
  "Seat",
);
const Table = schema(
  { turn: t.uint8(), seats: t.map(Seat), pile: t.array(Card), fog: t.map(Card).view() },
  "Table",
);

test("S17 P5 at every turn, a copy is what that client's own decoder held", async () => {
  const store = new MemoryTapeStore();
  const rooms: Cards[] = [];
  class Cards extends Room {
    state = new Table({ turn: 0 });
    plugins = definePlugins([new DoOver({ store })]);
    onCreate() {
      rooms.push(this);
      this.patchRate = 5;
      this.onMessage("turn", (_, turn: number) => this.play(turn));
    }
    onJoin(client: Client, { name }: { name: string }) {
      if (name === "watcher") return;
      const seat = new Seat({ chips: 9, mood: `${name}-mood` });
      this.state.seats.set(client.sessionId, seat);
      client.view = new StateView();
      client.view.add(seat);
      client.view.add(seat, OWNER);
    }
    play(turn: number) {
      const [ana, bo] = this.clients;
      const { seats, pile, fog } = this.state;
      const [hers, his] = [seats.get(ana.sessionId)!, seats.get(bo.sessionId)!];
      this.state.turn = turn;
      hers.chips++;
      if (turn <= 2) hers.hand.push(new Card({ face: `ana-${turn}` }));
      if (turn <= 2) his.hand.push(new Card({ face: turn === 1 ? "SECRET" : "queen" }));
      if (turn === 3) pile.push(new Card({ face: his.hand.pop()!.face }));
      if (turn === 4) for (const key of "ab") fog.set(key, new Card({ face: `fog-${key}` }));
      if (turn === 5) bo.view!.add(fog.get("a")!);
      if (turn === 6) ana.view!.add(his);
      if (turn === 7) his.hand[0].face = "SECRET-2";
      if (turn === 8) bo.view!.remove(fog.get("a")!);
      if (turn === 9) fog.get("a")!.face = "SECRET-3";
    }
  }
  const http = createServer();
  const transport = new WebSocketTransport({ server: http });
  const server = new Server({ transport, gracefullyShutdown: false, greet: false });
  server.define("cards", Cards);
  await server.listen(0, "127.0.0.1");
  onTestFinished(() => server.gracefullyShutdown(false));

  const sdk = new Sdk(`http://127.0.0.1:${(http.address() as AddressInfo).port}`);
  const clients: any[] = [];
  for (const name of ["ana", "bo", "watcher"])
    clients.push(await sdk.joinOrCreate("cards", { name }));
  const held: any[][] = [];
  for (let turn = 1; turn <= 9; turn++) {
    clients[0].send("turn", turn);
    await vi.waitUntil(() => clients.every((client) => client.state?.turn === turn), {
      interval: 5,
      timeout: 20_000,
    });
    held.push(clients.map((client) => client.state.toJSON()));
  }
  const { doover } = rooms[0].plugins;
  const { tapeId } = await doover.save();
  const tape = await openTape(await store.open(tapeId!));
  expect(held[8][0].seats[clients[0].sessionId].hand).toHaveLength(2);
  expect(held[4][1].fog).toEqual({ a: { face: "fog-a" } });
  expect(held[5][0].seats[clients[1].sessionId].mood).toBe("bo-mood");

  for (const [i, { sessionId }] of clients.entries()) {
    const bytes = await tape.copy(i < 2 ? { player: sessionId } : { public: true });
    const byTurn = new Map<number, unknown>();
    for await (const { state } of (await openTape(bytes)).frames<any>())
      byTurn.set(state.turn, state);
    for (const states of held) expect(byTurn.get(states[i].turn)).toEqual(states[i]);
    expect((await inflated(bytes)).includes("SECRET")).toBe(i === 1);
  }
});
