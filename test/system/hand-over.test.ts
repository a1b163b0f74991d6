import { fork, type ChildProcess } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Client } from "@colyseus/sdk";
import { FileTapeStore } from "doover";
import { connect } from "doover/client";
import { openTape } from "doover/tape";
import { replayRoom } from "doover/testing";
import { expect, onTestFinished, test, vi } from "vitest";
import { Arena } from "../../server/demo/arena.js";

import { freePorts, startRedis, startS3 } from "./services.js";

const until = (condition: () => unknown) =>
  vi.waitUntil(condition, { timeout: 120_000, interval: 50 });

/** Two servers behind Redis. */
async function startCluster(storeIn: (dir: string) => object) {
  const redis = await startRedis();
  const dir = mkdtempSync(join(tmpdir(), "doover-hand-over-"));
  const ports = await freePorts(2);
  const servers: ChildProcess[] = [];
  onTestFinished(async () => {
    for (const server of servers) server.kill("SIGKILL");
    await redis.stop();
    rmSync(dir, { recursive: true, maxRetries: 5 });
  });
  const start = async (i: number) => {
    const settings = JSON.stringify({ redis: redis.url, port: ports[i], ...storeIn(dir) });
    servers[i] = fork("test/system/hand-over-server.mjs", [settings], { execArgv: [] });
    expect((await Promise.race([once(servers[i], "message"), once(servers[i], "exit")]))[0]).toBe(
      "listening",
    );
  };
  const stop = async (i: number) => {
    const began = performance.now();
    servers[i].kill("SIGTERM");
    expect(await once(servers[i], "exit")).toEqual([0, null]);
    return performance.now() - began;
  };
  await Promise.all([start(0), start(1)]);
  return {
    dir,
    ports,
    start,
    stop,
    clients: ports.map((port) => new Client(`http://127.0.0.1:${port}`)),
  };
}

/** A client that notes, for each move, the last state of the old room and the first of the new. */
async function play(client: Client, joining: Promise<any>) {
  const room = await joining;
  const remote = connect(room, { client });
  onTestFinished(() => remote.close());
  const player = {
    room,
    remote,
    moves: [] as { before: any; after?: any }[],
    /** From the freeze to the end of the gathering, for each move. */
    freezesMs: [] as number[],
  };
  let before: any;
  let frozeAt: number | undefined;
  const wire = (sdkRoom: any) => {
    player.room = sdkRoom;
    sdkRoom.reconnection.enabled = false;
    sdkRoom.onLeave(() => (before = sdkRoom.state.toJSON()));
  };
  wire(room);
  remote.on("moved", ({ room: next }) => {
    const move: (typeof player.moves)[number] = { before };
    player.moves.push(move);
    wire(next);
    next.onStateChange.once(() => (move.after = next.state.toJSON()));
  });
  remote.on("status", ({ handOver }) => {
    if (handOver) frozeAt ??= performance.now();
    else if (frozeAt !== undefined) {
      player.freezesMs.push(performance.now() - frozeAt);
      frozeAt = undefined;
    }
  });
  await until(() => remote.you && room.state.phase);
  return player;
}

async function startMatch(clients: Client[], i: number) {
  const as = (name: string) => ({ name, playerId: `${name}-${i}` });
  const client = clients[i % 2];
  const host = await play(client, client.create("arena", as("ann")));
  const guest = await play(client, client.joinById(host.room.roomId, as("bo")));
  guest.room.send("input", { x: 0, y: 0, fire: true });
  return { host, guest, players: [host, guest] };
}

type Match = Awaited<ReturnType<typeof startMatch>>;
const portOf = ({ host }: Match) => Number(new URL(host.room.connection.url).port);

async function expectMoved(matches: Match[], port: number) {
  const players = matches.flatMap((match) => match.players);
  const isBack = ({ remote, moves }: (typeof players)[number]) =>
    remote.connected && !remote.status.handOver && moves.every(({ after }) => after);
  await until(() => matches.every((match) => portOf(match) === port) && players.every(isBack));
  expect(new Set(matches.map(({ host }) => host.room.roomId)).size).toBe(matches.length);
  for (const { host, guest } of matches) {
    expect(guest.room.roomId).toBe(host.room.roomId);
    expect([host.remote.can("commit"), guest.remote.can("commit")]).toEqual([true, false]);
  }
  for (const { moves, remote } of players) {
    expect(moves.length).toBeGreaterThan(0);
    for (const { before, after } of moves) expect(after).toEqual(before);
    expect(moves.at(-1)!.after.fighters).toHaveProperty([remote.you]);
  }
}

test("two servers are restarted in turn under 20 matches, and every one goes on as it was", async () => {
  const { dir, ports, start, stop, clients } = await startCluster((dir) => ({ dir }));
  const matches: Match[] = [];
  for (let i = 0; i < 20; i++) matches.push(await startMatch(clients, i));
  const hasScore = ({ host }: Match) =>
    [...host.room.state.fighters.values()].some(({ score }) => score > 0);
  await until(() => matches.every(hasScore));

  const [stopped, running] = [matches.slice(0, 8), matches.slice(8)];
  const heads: unknown[] = [];
  for (const { host } of stopped) {
    await host.remote.run("pause");
    // The state that it stopped in goes out with a jump.
    for (const text of ["step -1", "cancel"]) await host.remote.run(text);
    heads.push(host.room.state.toJSON());
  }

  const exitsMs = [];
  for (const i of [0, 1]) {
    for (const { host } of stopped.slice(4)) await host.remote.run("back 2");

    exitsMs.push(await stop(i));

    await expectMoved(
      matches.filter((match) => match.host.moves.length > 0 || portOf(match) === ports[i]),
      ports[1 - i],
    );
    await start(i);
    const times = running.map(({ guest }) => guest.room.state.now);
    await until(() => running.every(({ guest }, at) => guest.room.state.now > times[at] + 500));
  }
  await expectMoved(matches, ports[0]);

  for (const [i, { host }] of stopped.entries()) {
    expect(await host.remote.run("status")).toMatchObject({
      state: "paused",
      pausedBy: host.remote.you,
      resumeInMs: null,
    });
    expect(host.room.state.toJSON()).toEqual(heads[i]);
    await host.remote.run("resume");
  }
  await until(() =>
    stopped.every(({ host }, i) => host.room.state.now > (heads[i] as any).now + 500),
  );
  expect(readdirSync(dir).filter((name) => /\.(hand-over|claim)\./.test(name))).toEqual([]);

  // A replay from the first tick reaches the same world, so no timer or unsynced field was lost on the way.
  const tapeIds = await Promise.all(
    matches.map(async ({ host }) => (await host.remote.run("stop")).tapeId!),
  );
  await Promise.all(matches.map(({ host }) => host.remote.run("save")));
  const freezesMs = matches.flatMap(({ players }) => players.flatMap((player) => player.freezesMs));
  await Promise.all(matches.flatMap(({ players }) => players.map(({ room }) => room.leave())));
  for (const id of tapeIds) {
    const tape = await openTape(await new FileTapeStore(dir).open(id));
    expect((await replayRoom(Arena, tape)).divergence ?? null).toBeNull();
  }
  const longest = (times: number[]) => Math.round(Math.max(...times));
  console.log(
    `Longest freeze before the countdown: ${longest(freezesMs)} ms. Longest exit: ${longest(exitsMs)} ms.`,
  );
});

test("on S3, matches outlive both servers being stopped at once", async () => {
  const s3 = await startS3();
  onTestFinished(s3.stop);
  const cluster = await startCluster((spoolDir) => ({ s3: { ...s3.options, spoolDir } }));
  const { ports, start, stop, clients } = cluster;
  const matches = [await startMatch(clients, 0), await startMatch(clients, 2)];
  await Promise.all([stop(0), stop(1)]);
  await until(() => matches.every(({ guest }) => guest.remote.status.handOver === "waiting"));
  await start(0);
  await expectMoved(matches, ports[0]);
  await start(1);
  await stop(0);
  await expectMoved(matches, ports[1]);
});
