// Plays the room with a real client, rewinds it, and prints the tape's path if all was as it should be.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { Server, matchMaker } from "@colyseus/core";
import { Client } from "@colyseus/sdk";
import { WebSocketTransport } from "@colyseus/ws-transport";
import { DoOverError, recordings } from "doover";
import { connect } from "doover/client";
import { adminRoutes } from "doover/colyseus";
import { openTape } from "doover/tape";
import { Race } from "./room.js";

async function until(condition: () => unknown) {
  for (let tries = 0; !condition(); tries++) {
    assert(tries < 3000, `Still not true: ${condition}`);
    await sleep(10);
  }
}

async function main() {
  const http = createServer();
  const server = new Server({ transport: new WebSocketTransport({ server: http }), greet: false });
  server.define("race", Race);
  await server.listen(0, "127.0.0.1");
  const sdk = new Client(`http://127.0.0.1:${(http.address() as AddressInfo).port}`);
  const client = await sdk.joinOrCreate<Race["state"]>("race");
  const room = matchMaker.getLocalRoomById(client.roomId) as unknown as Race;
  const remote = connect(client);
  const distance = () => room.state.runners.get(client.sessionId)!.distance;
  const inSync = () => until(() => JSON.stringify(client.state) === JSON.stringify(room.state));

  await until(() => distance() > 12);
  const { headTick } = await remote.run("pause");
  const [before, bells] = [distance(), room.state.bells];
  await remote.run(`seek ${headTick - 10}`);
  assert(distance() < before && room.state.bells < bells);
  await inSync();
  const { tapeId } = await remote.run("commit");
  await remote.run("resume");
  await until(() => distance() > before && room.state.bells > bells);
  await remote.run("pause");
  await inSync();

  // These hold only if every entry has the one DoOver, and DoOver has the game's matchmaker.
  assert.equal(recordings.get(room.roomId), room.doover);
  await assert.rejects(remote.run("nonsense"), DoOverError);
  const admin = createServer(adminRoutes({ authorize: () => true })).listen(0, "127.0.0.1");
  await once(admin, "listening");
  const listed = await fetch(`http://127.0.0.1:${(admin.address() as AddressInfo).port}/rooms`);
  assert.match(await listed.text(), new RegExp(`"roomId":"${room.roomId}".*"state":"paused"`));

  await room.doover.stop();
  await room.doover.save().catch(() => undefined);
  const path = `tapes/${tapeId}.tape`;
  const { takes, complete } = (await openTape(path)).info;
  assert.deepEqual([takes.length, complete], [2, true]);
  console.log(`REWOUND ${path}`);
}

main().then(
  () => process.exit(0),
  (error) => (console.error(error), process.exit(1)),
);
