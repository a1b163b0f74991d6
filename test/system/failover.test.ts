import { fork } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Client } from "@colyseus/sdk";
import { S3TapeStore } from "doover";
import { connect } from "doover/client";
import { openTape } from "doover/tape";
import { expect, onTestFinished, test } from "vitest";
import { until } from "../support/rooms.js";
import { freePorts, startRedis, startS3 } from "./services.js";

test("a server is killed mid-match, and the match goes on from its tape on another", async () => {
  const [redis, s3] = await Promise.all([startRedis(), startS3()]);
  const spoolDir = mkdtempSync(join(tmpdir(), "doover-spool-"));
  const options = { ...s3.options, spoolDir };
  const ports = await freePorts(2);
  const servers = ports.map((port) =>
    fork(
      "test/system/failover-server.mjs",
      [JSON.stringify({ redis: redis.url, s3: options, port })],
      { execArgv: [] },
    ),
  );
  onTestFinished(async () => {
    for (const server of servers) server.kill("SIGKILL");
    await Promise.all([redis.stop(), s3.stop()]);
    rmSync(spoolDir, { recursive: true });
  });
  const started = servers.map((server) =>
    Promise.race([once(server, "message"), once(server, "exit")]),
  );
  expect((await Promise.all(started)).map(([first]) => first)).toEqual(["listening", "listening"]);

  const [first, second] = ports.map((port) => new Client(`http://127.0.0.1:${port}`));
  const seat = async (joining: Promise<any>) => {
    const room = await joining;
    room.reconnection.enabled = false;
    const remote = connect(room);
    await until(() => remote.status.state === "recording", 60_000);
    return { room, remote };
  };
  const as = (name: string) => ({ name, playerId: `${name}-player-id` });

  const ann = await seat(first.create("arena", as("Ann")));
  // Through the other server, which knows the room only from Redis.
  await seat(second.joinById(ann.room.roomId, as("Bo")));
  const blocks = ann.room.state.blocks.size;
  const scored = () =>
    [...ann.room.state.fighters.values()].some((fighter: any) => fighter.score > 0);
  await until(() => scored() && ann.room.state.blocks.size < blocks, 120_000);
  const eventful = (await ann.remote.run("status")).headTick;
  await until(() => ann.remote.status.durableTick > eventful + 60, 60_000);
  const { tapeId, headTimeMs } = await ann.remote.run("status");
  servers[0].kill("SIGKILL");
  await once(servers[0], "exit");

  const store = new S3TapeStore(options);
  const lost = await openTape(await store.open(tapeId!));
  expect(lost.info.complete).toBe(false);
  expect(headTimeMs - lost.info.durationMs).toBeLessThanOrEqual(5000);

  const stranger = await seat(second.create("arena", as("Cy")));
  await stranger.remote.run("pause");
  await expect(stranger.remote.run(`load ${tapeId}`)).rejects.toMatchObject({
    code: "unauthorized",
  });

  const host = await seat(second.create("arena", as("Ann")));
  const guest = await seat(second.joinById(host.room.roomId, as("Bo")));
  await host.remote.run("pause");
  expect((await host.remote.run("list")).map((tape) => tape.id)).toContain(tapeId);
  for (const text of [`load ${tapeId}`, `seek ${eventful}`, "commit"]) await host.remote.run(text);
  const then = await lost.stateAt<any>(eventful);
  await until(() => guest.room.state.now === then.now);
  expect(guest.room.state.toJSON().blocks).toEqual(then.blocks);

  const resumed = await host.remote.run("resume");
  await until(() => guest.room.state.now > then.now + 2500);
  await host.remote.run("save");
  const next = await openTape(await store.open(resumed.tapeId!));
  expect(next.info.parent).toEqual({ id: tapeId, tick: eventful });
  // Nobody touches a key in either match, so the bots, scores, blocks and timers must run as they did.
  for (let tick = 0; tick <= 60; tick++) {
    expect(await next.stateAt(tick)).toEqual(await lost.stateAt(eventful + tick));
  }
});
