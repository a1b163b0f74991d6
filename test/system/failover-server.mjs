// One of two demo servers that share Redis and S3. It tells its parent when it is listening.
import { Server, matchMaker } from "@colyseus/core";
import { RedisDriver } from "@colyseus/redis-driver";
import { RedisPresence } from "@colyseus/redis-presence";
import { WebSocketTransport } from "@colyseus/ws-transport";
import { S3TapeStore } from "doover";
import process from "node:process";
import { arenaWith } from "../../dist/server/demo/arena.js";

const { redis, s3, port } = JSON.parse(process.argv[2]);
const server = new Server({
  transport: new WebSocketTransport(),
  presence: new RedisPresence(redis),
  driver: new RedisDriver(redis),
  publicAddress: `127.0.0.1:${port}`,
  // Each server makes the rooms that it is asked for, so that the test knows which to kill.
  selectProcessIdToCreateRoom: async () => matchMaker.processId,
  greet: false,
});
server.define("arena", arenaWith({ store: new S3TapeStore(s3), resumeCountdownMs: 0 }));
await server.listen(port, "127.0.0.1");
process.send("listening");
