import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Client } from "@colyseus/sdk";
import { connect } from "doover/client";
import { openTape } from "doover/tape";
import { afterAll, beforeAll, expect, test } from "vitest";
import { until } from "../support/rooms.js";
import { leagueProcesses } from "./league.js";
import { startRedis } from "./services.js";

const dir = mkdtempSync(join(tmpdir(), "doover-spectators-"));
const processes = leagueProcesses();
let redis: Awaited<ReturnType<typeof startRedis>>;

beforeAll(async () => void (redis = await startRedis()));
afterAll(async () => {
  await processes.stop();
  await redis?.stop();
  rmSync(dir, { recursive: true });
});

test("a spectator at one process follows a match on another, and keeps what was shown if that dies", async () => {
  const [gallery, game] = await Promise.all([0, 1].map(() => processes.start(redis.url, dir)));
  const player: any = await new Client(game.url).create("arena");
  player.reconnection.enabled = false;
  player.onMessage("*", () => undefined);
  const own = connect(player);
  const room: any = await new Client(gallery.url).create("watch", { roomId: player.roomId });
  const remote = connect(room);
  const chat: unknown[] = [];
  room.onMessage("chat", ({ text }: any) => chat.push(text));
  await until(() => remote.status.tick > 30, 60_000);

  const saidAt = performance.now();
  player.send("chat", "hello");
  await until(() => chat.length > 0, 60_000);
  expect(performance.now() - saidAt).toBeGreaterThan(2000);
  expect(chat).toEqual(["hello"]);

  game.child.kill("SIGKILL");
  await once(game.child, "exit");
  const tape = await openTape(join(dir, `${own.status.tapeId}.tape`));
  await until(() => remote.status.tick === tape.info.headTick, 60_000);
  const { tick } = await remote.run("back 1");
  const copy = await openTape(await tape.copy({ public: true }));
  expect(room.state.toJSON()).toEqual(await copy.stateAt(tick));
  await room.leave();
});
