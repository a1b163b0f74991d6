import { once } from "node:events";
import type { Server } from "node:http";
import type { AddressInfo } from "node:net";
import { definePlugins, Room } from "@colyseus/core";
import { schema, t } from "@colyseus/schema";
import { MemoryTapeStore } from "doover";
import { adminRoutes, DoOver } from "doover/colyseus";
import { openTape } from "doover/tape";
import express from "express";
import { afterAll, beforeAll, expect, test } from "vitest";
import { startServer, until, type TestRoom, type TestServer } from "../../support/rooms.js";
import { doover } from "../cli/doover.js";

const State = schema({ count: t.number().default(0) }, "Counted");
const store = new MemoryTapeStore();

class Counter extends Room {
  state = new State();
  plugins = definePlugins([new DoOver({ store, resumeCountdownMs: 0, resumeWhenReady: true })]);
  onCreate() {
    this.roomId = "-Vdash";
    this.setFixedTimestep(() => void this.state.count++, 100);
  }
}

let server: TestServer;
let http: Server;
let origin: string;
let match: TestRoom;
let plainId: string;
const failures: unknown[] = [];

beforeAll(async () => {
  server = await startServer();
  const routes = adminRoutes({
    authorize({ headers }, action) {
      if (headers.authorization === "Bearer broken") throw new Error("a secret of the server's");
      if (headers.authorization === "Bearer watcher") return !action;
      return headers.authorization === "Bearer whistle" && { name: "Ref" };
    },
    onError: (error) => failures.push(error),
  });
  http = express()
    .use("/admin", routes)
    .use("/parsed", express.json(), routes)
    .listen(0, "127.0.0.1");
  await once(http, "listening");
  origin = `http://127.0.0.1:${(http.address() as AddressInfo).port}`;
  match = await server.create(Counter, {}, "counter");
  plainId = (await server.create(class extends Room {})).room.roomId;
  await match.join();
  await until(() => match.doover.status().headTick > 10);
});
afterAll(async () => {
  http.close().closeAllConnections();
  await server.stop();
});

const admin = (words: string, token = "whistle", path = "/admin") =>
  doover(["admin", "--url", origin + path, ...words.split(" ")], {
    env: { DOOVER_ADMIN_TOKEN: token },
  });

test("it cannot be mounted without authorize", () => {
  expect(() => adminRoutes({} as never)).toThrow("needs authorize");
  expect(() => adminRoutes(undefined as never)).toThrow("needs authorize");
});

test("a referee lists the matches and commands one, under their own name", async () => {
  expect((await admin("rooms")).out).toMatch(
    /^ROOM .*\n-Vdash +counter +\S+ +1 +recording at .*\n$/,
  );
  const { tick, headTick } = JSON.parse((await admin("-Vdash step -3 --json")).out);
  expect(tick).toBe(headTick - 3);
  expect((await admin("-Vdash commit", "whistle\n", "/parsed/")).out).toContain(
    `tick ${tick}, take 2`,
  );
  expect((await admin("-Vdash resume")).out).toContain("recording");
  const { tapeId } = await match.doover.save();
  expect((await admin("-Vdash list")).out).toContain(tapeId);
  const { audit } = (await openTape(await store.open(tapeId))).info;
  expect(audit.filter(({ by }) => by === "Ref").map(({ command }) => command)).toEqual([
    "step -3",
    "commit",
    "resume",
  ]);
});

test("refusals say why, with the right exit code, and change nothing", async () => {
  const cases: [Parameters<typeof admin>, number, string][] = [
    [["rooms", ""], 1, "DOOVER_ADMIN_TOKEN is not set"],
    [["-Vdash pause", "guess"], 1, "Check your token"],
    [["-Vdash pause", "watcher"], 1, "You may not"],
    [["-Vdash pause", "broken"], 1, "Its log says why"],
    [["-Vdash commit"], 1, "Cannot commit now"],
    [["nowhere pause"], 1, 'no live match "nowhere"'],
    [[`${plainId} pause`], 1, "no live match"],
    [["-Vdash bakc 5"], 2, 'Did you mean "back"?'],
    [["rooms --jsno"], 2, "--jsno"],
    [["rooms", "whistle", "/elsewhere"], 1, "is not adminRoutes"],
  ];
  for (const [args, code, words] of cases)
    expect(await admin(...args)).toEqual({ code, out: "", err: expect.stringContaining(words) });
  expect((await admin("rooms", "watcher")).code).toBe(0);
  expect([match.doover.status().state, failures.length]).toEqual(["recording", 1]);
});

test("the audit log has what was refused at the door, but no stranger's requests", async () => {
  const post = async (token: string, command: unknown, roomId = "-Vdash") => {
    const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
    const request = { method: "POST", headers, body: JSON.stringify({ command }) };
    return (await fetch(`${origin}/admin/rooms/${roomId}`, request)).status;
  };
  const refusals = async () => {
    const { audit } = (await openTape(await store.open((await match.doover.save()).tapeId))).info;
    return audit.flatMap(({ by, command, refused }) => (refused ? [[by, command, refused]] : []));
  };
  const before = (await refusals()).length;
  expect(await post("watcher", "Back 2s")).toBe(403);
  expect(await post("whistle", "bakc 5")).toBe(400);
  expect(await post("guess", "stop")).toBe(403);
  expect(await post("watcher", "stop", "nowhere")).toBe(403);
  expect((await refusals()).slice(before)).toEqual([
    ["admin", "back 2", "unauthorized"],
    ["Ref", "(unreadable)", "unknown_command"],
  ]);
  expect(match.doover.status().state).toBe("recording");
});

test("only a short JSON body is a command", async () => {
  const post = async (body: string, type = "application/json") => {
    const headers = { authorization: "Bearer whistle", "content-type": type };
    return (await fetch(`${origin}/admin/rooms/-Vdash`, { method: "POST", headers, body })).status;
  };
  expect(await post('{"command":"status"}')).toBe(200);
  expect(await post('{"command":"pause"}', "text/plain")).toBe(400);
  expect([await post("{"), await post("null"), await post(" ".repeat(100_000))]).toEqual([
    400, 400, 413,
  ]);
});
