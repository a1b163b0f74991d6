// One process of the spectators' benchmark: a match, a server for its spectators, or their clients.
import { fork } from "node:child_process";
import { once } from "node:events";
import { Room } from "@colyseus/core";
import { Client } from "@colyseus/sdk";
import { FileTapeStore } from "doover";
import { connect } from "doover/client";
import { watchRoom } from "doover/colyseus";
import { HEAD_METHOD } from "../../server/colyseus/watch/match-head.js";
import { startServer } from "../support/rooms.js";
import { cpuUs } from "./measure.js";
import { recordedRoom } from "./rooms.js";
import { entities } from "./worlds.js";

const [role, dir] = process.argv.slice(2);
// Colyseus would send a "ready" of its own, for PM2.
const send = process.send!.bind(process);
process.send = undefined;
const answers: Record<string, (...args: any[]) => unknown> = { cpu: () => [cpuUs()] };

async function match() {
  const server = await startServer();
  const { room } = await server.create(recordedRoom(entities("Schema", 100, 1), dir));
  room.autoDispose = false;
  answers.address = () => [server.url, room.roomId];
  answers.head = (request) => room[HEAD_METHOD](request);
}

/** It starts its own match, and reaches that by Node's IPC where a cluster would use Redis. */
async function spectatorServer() {
  const child = fork(new URL(import.meta.url), ["match", dir], { execArgv: [] });
  let turn: Promise<any> = once(child, "message");
  const ask = (...question: unknown[]) =>
    (turn = turn.then(async () => (child.send(question), (await once(child, "message"))[0])));
  const server = await startServer();
  const { room: relay } = await server.create(class extends Room {});
  Object.assign(relay, {
    autoDispose: false,
    [HEAD_METHOD]: (request: object) => ask("head", request),
  });
  const options = { store: new FileTapeStore(dir), authorize: () => true, delaySeconds: 3 };
  server.server.define("watch", watchRoom(options));
  answers.address = () => [server.url, relay.roomId];
  answers.cpu = async () => [cpuUs(), ...(await ask("cpu"))];
}

function clients() {
  const rooms: any[] = [];
  let patches = 0;
  answers.join = async (url, roomId, count, watches) => {
    const sdk = new Client(url);
    while (rooms.length < count) {
      const room: any = await (watches
        ? sdk.joinOrCreate("watch", { roomId })
        : sdk.joinById(roomId));
      room.reconnection.enabled = false;
      // Decoding would only take the machine from what is measured.
      room.serializer.patch = () => void patches++;
      room.serializer.setState = () => undefined;
      rooms.push(watches ? connect(room) : room);
    }
    return true;
  };
  answers.scatter = async (count) => {
    for (const [i, remote] of rooms.slice(0, count).entries()) {
      await remote.run(`to ${i}`);
      await remote.run("play");
    }
    return true;
  };
  answers.patches = () => patches / rooms.length;
}

const ROLES: Record<string, () => unknown> = { match, spectatorServer, clients };
await ROLES[role]();
process.on("disconnect", () => process.exit(0));
process.on("message", async ([name, ...args]: [string, ...unknown[]]) => {
  send((await answers[name](...args)) as object);
});
send("ready");
