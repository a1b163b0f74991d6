import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer, get, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { definePlugins, Room } from "@colyseus/core";
import { schema, t } from "@colyseus/schema";
import { league, MemoryTapeStore } from "doover";
import { adminRoutes, DoOver } from "doover/colyseus";
import { openTape } from "doover/tape";
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { startConsole } from "../../../server/cli/admin-console.js";
import { cardGame } from "../../shared/playback/cards.js";
import { seeded } from "../../support/random.js";
import { startServer, type TestServer } from "../../support/rooms.js";
import { doover as cli } from "../cli/doover.js";

const State = schema({ count: t.number().default(0) }, "Counted");
const store = new MemoryTapeStore();

class Table extends Room {
  state = new State();
  deck: unknown = "ace of spades";
  password = "open sesame";
  plugins = definePlugins([
    new DoOver({
      store,
      resumeCountdownMs: 0,
      authorize: league(),
      identify: (client) => client.auth.name,
      team: (client) => client.auth.team,
      pauseQuota: true,
      redact: ["password"],
      metadata: { round: 3n },
    }),
  ]);
  onAuth(_client, options) {
    return options;
  }
  async onCreate() {
    await this.setMetadata({ map: "dunes" });
  }
}

const GRANTS = {
  whistle: { name: "Ref" },
  chief: { name: "Chief", secrets: "full" },
  coach: { name: "Coach", secrets: { player: "ana" } },
  slip: { name: "Slip", secrets: true },
};
let server: TestServer;
let http: Server;
let origin: string;
const failures: unknown[] = [];
const paths: string[] = [];

beforeAll(async () => {
  server = await startServer();
  const authorize = ({ headers }, action) => {
    const token = headers.authorization?.slice("Bearer ".length);
    // A rule that knows only rooms and commands: this referee has one room, and may not save.
    if (token?.startsWith("only "))
      return (
        !action || (["", token.slice(5)].includes(action.roomId) && action.command.name !== "save")
      );
    return GRANTS[token] ?? false;
  };
  const routes = adminRoutes({ authorize, store, onError: (error) => failures.push(error) });
  const bare = adminRoutes({ authorize });
  http = createServer((request, response) => {
    paths.push(request.url!);
    return (request.url!.startsWith("/bare") ? bare : routes)(request, response);
  }).listen(0, "127.0.0.1");
  await once(http, "listening");
  origin = `http://127.0.0.1:${(http.address() as AddressInfo).port}`;
});
afterAll(async () => {
  http.close().closeAllConnections();
  await server.stop();
});

async function ask(
  path: string,
  { token = "whistle", method = "GET", body = undefined as any } = {},
) {
  const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
  const response = await fetch(origin + path, {
    method: body ? "POST" : method,
    headers,
    body: JSON.stringify(body),
  });
  if (response.headers.get("content-type")!.includes("json")) return response.json() as any;
  return openTape(await response.arrayBuffer());
}

async function startTable(player = "ann") {
  const match = await server.create(Table);
  const client = await match.join({ name: player, team: "red" });
  const play = async (ticks: number) => {
    for (let i = 0; i < ticks; i++) {
      match.room.state.count++;
      match.doover.parts.lifecycle.capture("change");
    }
  };
  await play(10);
  const path = `/admin/rooms/${match.room.roomId}`;
  const describe = async () => (await ask(`/admin/rooms?roomId=${match.room.roomId}`))[0];
  const head = () => match.doover.status().headTick;
  return { ...match, client, play, path, describe, head };
}

test("a match is described with its players, quotas, metadata, calls and latest commands", async () => {
  const { client, path, describe, room, doover } = await startTable();
  await client.remote.run("pause");
  await client.remote.run("call late hit");
  await doover.mark("goal");
  doover.annotate({ score: [1, 0] });
  await ask(path, { body: { command: "back 0", reason: " by\nrequest " } });
  const match = await describe();
  expect(match).toMatchObject({
    you: "Ref",
    players: [{ identity: "ann", role: "host", side: "red", connected: true, pausesLeft: 1 }],
    metadata: { round: "3", score: [1, 0] },
    listing: { map: "dunes" },
    status: { calls: [{ by: "ann", reason: "late hit" }] },
  });
  expect(match.audit.slice(-3).map(({ by, command }) => `${by}: ${command}`)).toEqual([
    "ann: pause",
    "ann: call late hit",
    "Ref: back 0 (by request)",
  ]);
  const listed = (await ask("/admin/rooms")).find(({ roomId }) => roomId === room.roomId);
  expect([listed.players, listed.audit]).toEqual([match.players, undefined]);
  expect(await ask("/admin/rooms?roomId=nowhere")).toEqual([]);
  await room.setPrivate(true);
  const [forChief] = await ask(`/admin/rooms?roomId=${room.roomId}`, { token: "chief" });
  expect([(await describe()).listing, forChief.listing]).toEqual([undefined, { map: "dunes" }]);
});

test("a look reaches the present tick, stops nothing, and has secrets only by grant", async () => {
  const { path, head, doover } = await startTable();
  const worldFor = async (token: string) => {
    const tape = await ask(`${path}/look`, { token });
    expect([tape.info.headTick, await tape.stateAt(head())]).toEqual([head(), { count: 10 }]);
    return JSON.stringify(await tape.worldAt(head()));
  };
  expect(await worldFor("whistle")).not.toContain("ace of spades");
  expect(await worldFor("slip")).not.toContain("ace of spades");
  expect(await worldFor("chief")).toContain("ace of spades");
  expect(await worldFor("chief")).not.toContain("open sesame");
  expect(doover.status().state).toBe("recording");
  expect((await ask(`${path}/look`, { token: "only other" })).error.code).toBe("unauthorized");
  expect((await ask(`${path}/look?tick=soon`)).error.code).toBe("bad_argument");
  expect((await ask("/admin/rooms/nowhere/look")).error.code).toBe("no_room");
});

test("a look that is too large for one message between processes arrives whole", async () => {
  const { room, play, path, head } = await startTable();
  const random = seeded(1);
  room.deck = Uint8Array.from({ length: 1_300_000 }, () => random.below(256));
  await play(1);
  const tape = await ask(`${path}/look`, { token: "chief" });
  expect(tape.info.bytes).toBeGreaterThan(2 * 512 * 1024);
  expect(Buffer.compare((await tape.worldAt(head())).deck, room.deck)).toBe(0);
});

test("of two commands for one take, the one that a do-over overtakes is refused", async () => {
  const { path, describe, head, doover, room } = await startTable();
  const { takeId } = await describe();
  const send = (command: string, seen = {}) => ask(path, { body: { command, takeId, ...seen } });
  const tick = head() - 2;
  await send(`seek ${tick}`);
  expect((await send("commit", { tick: tick + 1 })).error.code).toBe("stale");
  expect((await send("commit", { tick: "8" })).error.code).toBe("bad_argument");
  // Both are queued before either runs.
  const leave = doover.parts.control.queue.add(function* () {
    yield vi.waitFor(() => expect(doover.parts.control.queue.jobs).toHaveLength(2), 10_000);
  });
  const commit = send("commit", { tick });
  await vi.waitFor(() => expect(doover.parts.control.queue.jobs).toHaveLength(1), 10_000);
  const [committed, late] = await Promise.all([commit, send("seek 2"), leave]);
  expect([committed.status.take, late.error.code, room.state.count]).toEqual([2, "stale", 8]);
  expect((await ask(`${path}/look?takeId=${takeId}`)).error.code).toBe("stale");
  expect((await send("resume", { takeId: committed.takeId })).status.state).toBe("recording");

  const before = (await describe()).takeId;
  for (const command of ["stop", "save", "arm", "step -1", "commit"]) await doover.run(command);
  expect([doover.status().take, (await send("resume", { takeId: before })).error.code]).toEqual([
    2,
    "stale",
  ]);
});

test("tapes are found, opened and kept, by those whom authorize lets", async () => {
  // A search also looks in random room ids, where a short name would now and then be found.
  const [mine, other] = [await startTable("miranda"), await startTable("oli")];
  const lastTick = mine.head();
  await mine.client.remote.run("call");
  for (const command of ["step -4", "commit"])
    await ask(mine.path, { body: { command, reason: "foul" } });
  for (const { doover } of [mine, other]) await doover.stop();
  const [{ tapeId: id }, { tapeId: otherId }] = [
    await mine.doover.save(),
    await other.doover.save(),
  ];
  expect(await ask("/admin/tapes?search=MIRANDA")).toMatchObject([{ id, players: ["miranda"] }]);
  const tape = await ask(`/admin/tapes/${id}`);
  expect(tape.takes).toMatchObject([
    { discarded: true, markers: [{ label: "call" }] },
    { markers: [] },
  ]);
  expect(tape.audit).toContainEqual(expect.objectContaining({ command: "call", take: 1 }));
  expect(tape.audit).toContainEqual(expect.objectContaining({ command: "commit (foul)", take: 2 }));
  const discarded = await ask(`/admin/tapes/${id}/look?take=1`);
  expect([discarded.info.public, await discarded.stateAt(lastTick)]).toEqual([true, { count: 10 }]);
  const whole = await ask(`/admin/tapes/${id}/look`, { token: "chief" });
  expect((await whole.worldAt(whole.info.headTick)).deck).toBe("ace of spades");

  const token = `only ${mine.room.roomId}`;
  expect((await ask("/admin/tapes?limit=1", { token })).map((one) => one.id)).toEqual([id]);
  for (const [path, method] of [
    [otherId, "GET"],
    [`${otherId}/look`, "GET"],
    [`${id}/keep`, "PUT"],
  ])
    expect((await ask(`/admin/tapes/${path}`, { token, method })).error.code).toBe("unauthorized");
  expect((await ask(`/admin/tapes/${id}/keep`)).error.code).toBe("unsupported");
  expect(await ask(`/admin/tapes/${id}/keep`, { method: "PUT" })).toEqual({ id, kept: true });
  expect(await ask("/admin/tapes?kept=true")).toMatchObject([{ id }]);
  await ask(`/admin/tapes/${id}/keep`, { method: "DELETE" });
  expect(await ask("/admin/tapes?kept=true")).toEqual([]);

  vi.spyOn(store, "open").mockRejectedValueOnce(new Error("/srv/private is on fire"));
  expect((await ask(`/admin/tapes/${id}/look`)).error).toEqual({
    code: "store_failed",
    message: expect.not.stringContaining("/srv"),
  });
  expect(String(failures)).toContain("on fire");
  expect((await ask("/admin/tapes/missing")).error.code).toBe("no_tape");
  expect((await ask("/admin/tapes?after=never")).error.code).toBe("bad_argument");
  expect((await ask("/bare/tapes")).error.message).toContain("`store`");
});

test("a grant of one player's view shows their hand, and nobody else's", async () => {
  const sink = await store.create("cards");
  await sink.write(0, await cardGame());
  await sink.close();
  const seenBy = async (token: string) =>
    JSON.stringify(await (await ask("/admin/tapes/cards/look", { token })).worldAt(10));
  expect(await seenBy("coach")).toContain("ANA-ace");
  expect(await seenBy("coach")).not.toContain("SECRET");
  expect(await seenBy("whistle")).not.toMatch(/ANA|SECRET/);
});

test("`doover admin` gives a reason to the audit log, and lists open calls", async () => {
  const { client, describe, room } = await startTable("zoe");
  await client.remote.run("call lag");
  const env = { DOOVER_ADMIN_TOKEN: "whistle" };
  const admin = (...words: string[]) =>
    cli(["admin", "--url", `${origin}/admin`, ...words], { env });
  expect((await admin("rooms")).out).toContain("; zoe calls: lag");
  await admin(room.roomId, "dismiss", "--reason", "no lag seen");
  expect((await describe()).audit.at(-1).command).toBe("dismiss (no lag seen)");
});

test("the console's server adds the token only for its own page, and only to the admin routes", async () => {
  const webDir = mkdtempSync(join(tmpdir(), "doover-console-"));
  mkdirSync(join(webDir, "console"));
  writeFileSync(join(webDir, "console/index.html"), "<!doctype html>");
  const page = await startConsole(
    { base: new URL(`${origin}/admin`), token: "whistle" },
    { port: 0, webDir },
  );
  onTestFinished(() => page.close().then(() => rmSync(webDir, { recursive: true })));
  const own = { "x-doover-console": "1" };
  const status = async (path: string, headers = {}) => {
    const [response] = await once(get(page.url, { path, headers, agent: false }), "response");
    return response.resume().statusCode;
  };
  paths.length = 0;
  expect(await status("/admin/rooms")).toBe(403);
  expect(await status("/admin/rooms", { ...own, host: "elsewhere.example" })).toBe(403);
  for (const path of ["/admin/rooms/../../billing", "/admin/rooms/%2e%2e", "/admin/users"])
    expect(await status(path, own)).toBe(405);
  expect(await status("/admin/rooms?roomId=a", own)).toBe(200);
  expect(paths).toEqual(["/admin/rooms?roomId=a"]);
});
