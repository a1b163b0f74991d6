// A demo server that shares Redis and a store with others, and leaves its signals to Colyseus.
import { Server } from "@colyseus/core";
import { RedisDriver } from "@colyseus/redis-driver";
import { RedisPresence } from "@colyseus/redis-presence";
import { WebSocketTransport } from "@colyseus/ws-transport";
import { FileTapeStore, S3TapeStore } from "doover";
import process from "node:process";
import { arenaWith } from "../../dist/server/demo/arena.js";

const { redis, dir, s3, port } = JSON.parse(process.argv[2]);
const server = new Server({
  transport: new WebSocketTransport(),
  presence: new RedisPresence(redis),
  driver: new RedisDriver(redis),
  publicAddress: `127.0.0.1:${port}`,
  greet: false,
});
const store = s3 ? new S3TapeStore(s3) : new FileTapeStore(dir);
// Time enough for a slow machine: each client knows only one server's address, and so has to be told of the other.
server.define("arena", arenaWith({ store, handOver: { exitSeconds: 100, joinSeconds: 100 } }));
await server.listen(port, "127.0.0.1");
process.send("listening");
