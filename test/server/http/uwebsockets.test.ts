import { Room } from "@colyseus/core";
import { MemoryTapeStore, tapeRoutes } from "doover";
import { DoOver, adminRoutes } from "doover/colyseus";
import { openTape } from "doover/tape";
import express from "express";
import { afterAll, describe, expect, test } from "vitest";
import { cardGame } from "../../shared/playback/cards.js";
import { startServer } from "../../support/rooms.js";
import { VERSIONS, serveOnUWebSockets } from "./uwebsockets.js";

const cards = await cardGame(50);
const server = await startServer();
afterAll(() => server.stop());

async function storeOfCards() {
  const store = new MemoryTapeStore();
  const sink = await store.create("cards");
  await sink.write(0, cards);
  await sink.close();
  return store;
}

class Table extends Room {
  doover = DoOver.attach(this, { store: new MemoryTapeStore() });
}

describe.each(VERSIONS)("on %s", (version) => {
  test("tapes are listed and served, whole and by range, with every header", async () => {
    const { app, origin } = await serveOnUWebSockets(version);
    const store = await storeOfCards();
    app.use("/full", tapeRoutes({ store, authorize: () => "full" }));
    app.use("/uncached", tapeRoutes({ store, authorize: () => true, cacheBytes: 0 }));

    const list = await fetch(`${origin}/full`);
    expect(await list.json()).toMatchObject([{ id: "cards" }]);
    expect(list.headers.get("cache-control")).toBe("private, no-store");
    const part = await fetch(`${origin}/full/cards.tape`, { headers: { range: "bytes=5-9" } });
    expect([part.status, new Uint8Array(await part.arrayBuffer())]).toEqual([
      206,
      cards.slice(5, 10),
    ]);
    expect(Object.fromEntries(part.headers)).toMatchObject({
      "access-control-allow-origin": "*",
      "content-range": `bytes 5-9/${cards.length}`,
      "content-disposition": "attachment; filename*=UTF-8''cards.tape",
      "x-content-type-options": "nosniff",
    });
    for (const path of ["full", "uncached"])
      expect((await openTape(`${origin}/${path}/cards.tape`)).info.headTick).toBe(50);
    expect((await fetch(`${origin}/full/other.tape`)).status).toBe(404);
  });

  test("a store that fails in a download gives an error, not a hang", async () => {
    const { app, origin } = await serveOnUWebSockets(version);
    const store = await storeOfCards();
    const source = await store.open("cards");
    let isAllowed = false;
    const read = (offset, length) =>
      isAllowed ? Promise.reject(new Error("gone")) : source.read(offset, length);
    store.open = async () => ({ size: source.size, read });
    const authorize = () => ((isAllowed = true), "full" as const);
    app.use("/", tapeRoutes({ store, authorize, onError() {} }));
    const response = await fetch(`${origin}/cards.tape`);
    expect([response.status, (await response.json()).code]).toEqual([500, "internal"]);
  });

  test("a referee's command is run, with or without a body parser", async () => {
    const { app, origin } = await serveOnUWebSockets(version);
    const routes = adminRoutes({ authorize: () => true });
    app.use("/plain", routes);
    app.use("/parsed", express.json(), routes);
    const { room } = await server.create(Table);
    const post = (path, body) =>
      fetch(`${origin}/${path}/rooms/${room.roomId}`, {
        method: "POST",
        headers: { "content-type": "application/json" },
        body,
      });

    const paused = await post("plain", '{"command":"pause"}');
    expect([paused.status, room.doover.frozen]).toEqual([200, true]);
    expect(paused.headers.get("access-control-allow-origin")).toBe("*");
    expect((await (await post("parsed", '{"command":"status"}')).json()).status.state).toBe(
      "paused",
    );
    const look = await fetch(`${origin}/plain/rooms/${room.roomId}/look`);
    expect((await openTape(await look.arrayBuffer())).info.public).toBe(true);
    expect(await (await fetch(`${origin}/plain/rooms?roomId=nowhere`)).json()).toEqual([]);
    expect((await post("plain", "{")).status).toBe(400);
    expect((await post("plain", JSON.stringify({ command: "x".repeat(1e5) }))).status).toBe(413);
  });
});
