import { fork, type ChildProcess } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Client } from "@colyseus/sdk";
import { connect } from "doover/client";
import { afterAll, beforeAll, expect, test } from "vitest";
import { doover } from "../server/cli/doover.js";
import { until } from "../support/rooms.js";
import { startRedis } from "./services.js";

const dir = mkdtempSync(join(tmpdir(), "doover-league-"));
const children: ChildProcess[] = [];
let redis: Awaited<ReturnType<typeof startRedis>>;

async function startProcess() {
  const script = new URL("league-server.ts", import.meta.url);
  const child = fork(script, [redis.url, dir], { execArgv: ["--import", "tsx"] });
  const exited = once(child, "exit").then(() => Promise.reject(new Error("The server exited.")));
  children.push(child);
  const [port] = await Promise.race([once(child, "message"), exited]);
  return { url: `http://127.0.0.1:${port}`, child };
}

beforeAll(async () => void (redis = await startRedis()));
afterAll(async () => {
  const running = children.filter((child) => child.exitCode === null && !child.signalCode);
  await Promise.all(running.map((child) => (child.kill("SIGKILL"), once(child, "exit"))));
  await redis?.stop();
  rmSync(dir, { recursive: true });
});

test("a referee at one process rewinds a room on another, through Redis", async () => {
  const door = await startProcess();
  const game = await startProcess();
  const env = { DOOVER_ADMIN_TOKEN: "whistle" };
  const admin = (...words: string[]) =>
    doover(["admin", "--url", `${door.url}/admin`, ...words], { env });
  const json = async (...words: string[]) => JSON.parse((await admin(...words, "--json")).out);
  const room = await new Client(game.url).create("arena");
  room.reconnection.enabled = false;
  const remote = connect(room);
  const { roomId } = room;
  await until(async () => (await json(roomId)).headTimeMs > 2000);
  expect(await json("rooms")).toMatchObject([{ roomId, roomName: "arena", clients: 1 }]);

  const paused = await json(roomId, "pause");
  const shown = await json(roomId, "back", "1");
  expect(shown).toMatchObject({ state: "scrubbing", tick: paused.tick - 30, pausedBy: "Ref" });
  await until(() => remote.status.tick === shown.tick && room.state.now === remote.now());
  expect(await admin(roomId, "resume")).toMatchObject({
    code: 1,
    err: expect.stringContaining("`commit` or `cancel`"),
  });
  await admin(roomId, "commit");
  await admin(roomId, "resume");
  await until(() => remote.status.state === "recording" && remote.status.take === 2);

  await admin(roomId, "stop");
  await admin(roomId, "save");
  const { out } = await doover(["info", join(dir, `${shown.tapeId}.tape`)]);
  expect(out).toMatch(new RegExp(`Ref +commit +tick ${paused.tick} to ${shown.tick}`));
  expect(out).toMatch(/Ref +resume +tick \d+ +refused: wrong_state/);

  // The room was on the other process: with that gone, the door says so and stays open.
  game.child.kill("SIGKILL");
  await once(game.child, "exit");
  expect(await json("rooms")).toMatchObject([{ roomId, status: null }]);
  expect(await admin(roomId, "pause")).toMatchObject({
    code: 1,
    err: expect.stringContaining("did not answer"),
  });
});
