import { once } from "node:events";
import { createServer, type RequestListener, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import { openTape } from "doover/tape";
import express from "express";
import { afterEach, describe, expect, test } from "vitest";
import { tapeRoutes, type TapeRoutesOptions } from "../../../server/http/tape-routes.js";
import { MemoryTapeStore } from "../../../server/stores/memory.js";
import { cardGame } from "../../shared/playback/cards.js";
import { inflated, race } from "../../shared/playback/tapes.js";
import { match } from "../stores/league.js";

const cards = await cardGame(600);
const servers: Server[] = [];
afterEach(() => servers.splice(0).forEach((server) => server.close().closeAllConnections()));

async function listen(handler: RequestListener) {
  const server = createServer(handler).listen(0, "127.0.0.1");
  servers.push(server);
  await once(server, "listening");
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

async function storeOf(tapes: Record<string, Uint8Array>) {
  const store = new MemoryTapeStore();
  for (const [id, bytes] of Object.entries(tapes)) {
    const sink = await store.create(id);
    await sink.write(0, bytes);
    await sink.close();
  }
  return store;
}

/** The query's `as` is JSON, and is what `authorize` returns. */
const asAsked = async ({ url }: { url?: string }) =>
  JSON.parse(new URL(url!, "http://x").searchParams.get("as") ?? "false");

async function serve(options: Partial<TapeRoutesOptions> = {}) {
  const store = options.store ?? (await storeOf({ cards, race: await race(5) }));
  const base = await listen(tapeRoutes({ authorize: asAsked, ...options, store }));
  const url = (path: string, as: unknown) =>
    `${base}/a/b${path}?as=${encodeURIComponent(JSON.stringify(as))}`;
  return {
    url,
    get: (path: string, as: unknown, init?: RequestInit) => fetch(url(path, as), init),
  };
}

const bytesOf = async (response: Response) => new Uint8Array(await response.arrayBuffer());
const range = (text: string, more = {}) => ({ headers: { range: `bytes=${text}`, ...more } });

describe("tapeRoutes", () => {
  test("P5 cannot be mounted without authorize", () => {
    expect(() => tapeRoutes({ store: new MemoryTapeStore() } as never)).toThrow("needs authorize");
  });

  test("S17 serves the public copy, a player's or the whole tape, and never mixes them up", async () => {
    const { get } = await serve();
    const download = async (as: unknown) => bytesOf(await get("/cards.tape", as));
    expect(await download("full")).toEqual(cards);
    expect(await inflated(await download({ player: "bo" }))).toContain("SECRET-bo");
    const hers = await inflated(await download({ player: "ana" }));
    expect([hers.includes("ANA-ace"), hers.includes("SECRET")]).toEqual([true, false]);
    expect(await inflated(await download(true))).not.toMatch(/ANA|SECRET/);
  });

  test("a rule that holds back kept tapes holds for downloads as it does for lists", async () => {
    const store = await storeOf({ cards });
    const { get } = await serve({ store, authorize: (_, tape) => !tape?.kept && "full" });
    const status = async () => (await get("/cards.tape", true, { method: "HEAD" })).status;
    expect(await status()).toBe(200);
    await store.keep("cards");
    expect([await status(), await (await get("", true)).json()]).toEqual([403, []]);
  });

  test.each([false, null, "true", "FULL", 1, {}, { player: 7 }])(
    "refuses the grant %j",
    async (as) => {
      const { get } = await serve();
      for (const path of ["", "/cards.tape", "/missing.tape"])
        expect((await get(path, as)).status).toBe(403);
    },
  );

  test("a list hides what may not be had, and private details", async () => {
    const store = await storeOf({
      cards,
      other: await cardGame(1, "x", "other"),
      race: await race(5),
    });
    const { get } = await serve({
      store,
      authorize: (request, tape) => tape?.id !== "other" && asAsked(request),
    });
    const text = await (await get("/", { player: "ana" })).text();
    expect(JSON.parse(text)).toMatchObject([
      { id: "cards", headTick: 600, players: [], metadata: null },
    ]);
    expect(text).not.toContain("SECRET");
    const full = await (await get("", "full")).json();
    expect(full.map((tape: any) => tape.id).sort()).toEqual(["cards", "race"]);
    expect(JSON.stringify(full)).toContain("SECRET-metadata");
    expect((await get("/other.tape", "full")).status).toBe(403);
    expect((await get("/race.tape", true)).status).toBe(403);
  });

  test.each([true, "full"])("ranges and HEAD agree with the whole download, as %j", async (as) => {
    const { get, url } = await serve();
    const whole = await bytesOf(await get("/cards.tape", as));
    const size = whole.length;
    const head = await get("/cards.tape", as, { method: "HEAD" });
    expect(head.headers.get("content-length")).toBe(String(size));
    const cases = [
      ["0-9", 0, 10],
      ["100-", 100, size],
      ["-7", size - 7, size],
      ["5-99999999", 5, size],
    ] as const;
    for (const [text, start, end] of cases) {
      const part = await get(
        "/cards.tape",
        as,
        range(text, { "if-range": head.headers.get("etag") }),
      );
      expect([part.status, part.headers.get("content-range")]).toEqual([
        206,
        `bytes ${start}-${end - 1}/${size}`,
      ]);
      expect(await bytesOf(part)).toEqual(whole.slice(start, end));
    }
    for (const text of [`${size}-`, "-0"])
      expect((await get("/cards.tape", as, range(text))).status).toBe(416);
    for (const init of [
      range("9-2"),
      range("0-1,5-6"),
      range("x"),
      range("0-1", { "if-range": '"old"' }),
    ]) {
      expect(await bytesOf(await get("/cards.tape", as, init))).toEqual(whole);
    }
    expect(await (await openTape(url("/cards.tape", as))).stateAt(555)).toMatchObject({
      turn: 555,
    });
  });

  test("a copy is made once, and the same again when it cannot be kept", async () => {
    const store = await storeOf({ cards });
    const open = store.open.bind(store);
    let read = 0;
    store.open = async (id) => {
      const source = await open(id);
      return {
        size: source.size,
        read: (at, length) => ((read += length), source.read(at, length)),
      };
    };
    const kept = await serve({ store });
    const first = await bytesOf(await kept.get("/cards.tape", true));
    read = 0;
    await bytesOf(await kept.get("/cards.tape", true, range("5-50")));
    expect(read).toBeLessThan(100);
    const unkept = await (
      await serve({ store, cacheBytes: 1100 })
    ).get("/cards.tape", true, range("5-50"));
    expect([unkept.status, await bytesOf(unkept)]).toEqual([200, first]);
  });

  test("the copy of a growing tape is sent whole, and keeps up", async () => {
    const store = new MemoryTapeStore();
    const sink = await store.create("live");
    const cut = (await openTape(cards)).file.timeline().last.offset;
    await sink.write(0, cards.subarray(0, cut));
    const { get, url } = await serve({ store });
    expect((await get("/live.tape", true, range("0-9"))).status).toBe(200);
    expect((await openTape(url("/live.tape", true))).info.headTick).toBe(512);
    await sink.write(cut, cards.subarray(cut));
    expect((await openTape(url("/live.tape", true))).info.headTick).toBe(600);
  });

  test("odd names, methods and failures get plain answers", async () => {
    const errors: unknown[] = [];
    const store = await storeOf({ 'é "x"': cards, junk: new Uint8Array(99) });
    const { get } = await serve({ store, onError: (error) => errors.push(error) });
    const named = await get(`/${encodeURIComponent('é "x"')}.tape`, true);
    expect(named.headers.get("content-disposition")).toBe(
      "attachment; filename*=UTF-8''%C3%A9%20%22x%22.tape",
    );
    for (const name of ["missing", "..%2Fcards", "%E0%A4", "%00", ""]) {
      expect((await get(`/${name}.tape`, true)).status).toBe(404);
    }
    expect((await get("/", true, { method: "DELETE" })).status).toBe(405);
    expect(await (await get("/junk.tape", true)).json()).toMatchObject({ code: "not_a_tape" });
    store.list = () => Promise.reject(new Error("SECRET-path"));
    const failed = await get("/", true);
    expect([failed.status, (await failed.text()).includes("SECRET"), errors.length]).toEqual([
      500,
      false,
      2,
    ]);
  });

  test("mounts under a prefix in Express", async () => {
    const app = express();
    const store = await storeOf({ cards });
    const authorize = (request: express.Request) => ({ player: String(request.query.me) });
    app.use("/api/tapes", tapeRoutes({ store, authorize }));
    const base = `${await listen(app)}/api/tapes`;
    expect(await (await fetch(base)).json()).toMatchObject([{ id: "cards" }]);
    const state = await (await openTape(`${base}/cards.tape?me=ana`)).stateAt<any>(0);
    expect(state.players.ana.hand).toHaveLength(2);
    expect((await fetch(base, { method: "POST" })).status).toBe(404);
  });
});

describe("searching and keeping", () => {
  const matches = Array.from({ length: 8 }, (_, n) => match(n));
  const league = async (options = {}) => {
    const store = await storeOf(Object.fromEntries(matches.map(({ id, bytes }) => [id, bytes])));
    const { url } = await serve({ store, ...options });
    const list = (query: string, as: unknown) => fetch(`${url("/", as)}&${query}`);
    const names = async (query: string, as: unknown) =>
      ((await (await list(query, as)).json()) as any[]).map(({ name }) => Number(name.at(-1)));
    const keep = (id: string, method: string, as: unknown = true) =>
      fetch(url(`/${id}.keep`, as), { method });
    return { store, url, list, names, keep };
  };

  test("a page is filled with what the caller may have", async () => {
    const { names } = await league({ authorize: (_, tape) => tape?.roomName !== "arena" });
    expect(await names("limit=3", true)).toEqual([7, 5, 3]);
    expect(await names(`limit=3&before=${matches[3].id}`, true)).toEqual([1]);
  });

  test("S17 a search finds nothing by what the caller is not shown", async () => {
    const { names, url } = await league();
    for (const query of ["player=ann", "search=ann", "roomId=r3", "search=r3"]) {
      expect(await names(query, "full")).toContain(3);
      expect(await names(query, { summary: "full" })).toContain(3);
      expect([await names(query, true), await names(query, { player: "bo" })]).toEqual([[], []]);
    }
    expect(await names("player=ann", { player: "ann" })).toEqual([6, 3, 0]);
    const cardsAs = async (as) => bytesOf(await (await serve()).get("/cards.tape", as));
    expect(await cardsAs({ summary: "full" })).toEqual(await cardsAs(true));
    expect((await fetch(url("/", { summary: true }))).status).toBe(403);
  });

  test("a wrong query is named, but only to those who may list", async () => {
    const { list } = await league();
    const response = await list("limit=many", true);
    expect([response.status, await response.json()]).toEqual([
      400,
      { code: "bad_argument", message: 'limit is "many". Give a whole number above 0.' },
    ]);
    expect((await list("limit=many", false)).status).toBe(403);
  });

  test("only mayKeep lets a caller keep a tape", async () => {
    const [{ id: even }, { id: odd }] = matches;
    expect((await (await league()).keep(odd, "PUT", "full")).status).toBe(403);
    const { keep, names } = await league({ mayKeep: (_, tape) => tape.roomName === "duel" });
    const refused = [
      keep(even, "PUT"),
      keep(odd, "PUT", false),
      keep("absent", "PUT"),
      keep(odd, "POST"),
    ];
    expect((await Promise.all(refused)).map(({ status }) => status)).toEqual([403, 403, 404, 405]);
    expect(await (await keep(odd, "PUT")).json()).toEqual({ id: odd, kept: true });
    expect(await names("kept=true", true)).toEqual([1]);
    await keep(odd, "DELETE");
    expect(await names("kept=true", true)).toEqual([]);
  });
});
