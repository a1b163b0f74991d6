import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Client } from "@colyseus/sdk";
import { connect } from "doover/client";
import { afterAll, beforeAll, expect, test } from "vitest";
import { doover } from "../server/cli/doover.js";
import { until } from "../support/rooms.js";
import { leagueProcesses } from "./league.js";
import { startRedis } from "./services.js";

const dir = mkdtempSync(join(tmpdir(), "doover-league-"));
let redis: Awaited<ReturnType<typeof startRedis>>;

const processes = leagueProcesses();

beforeAll(async () => void (redis = await startRedis()));
afterAll(async () => {
  await processes.stop();
  await redis?.stop();
  rmSync(dir, { recursive: true });
});

test("a referee at one process rewinds a room on another, through Redis", async () => {
  const door = await processes.start(redis.url, dir);
  const game = await processes.start(redis.url, dir);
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
