/** One process of a league: `league-server.ts REDIS_URL TAPES_DIR`. It tells its parent its port. */
import type { AddressInfo } from "node:net";
import { matchMaker, Server } from "@colyseus/core";
import { RedisDriver } from "@colyseus/redis-driver";
import { RedisPresence } from "@colyseus/redis-presence";
import { WebSocketTransport } from "@colyseus/ws-transport";
import { FileTapeStore, league } from "doover";
import { adminRoutes, watchRoom } from "doover/colyseus";
import { arenaWith } from "../../server/demo/arena.js";

const [redis, tapes] = process.argv.slice(2);
const transport = new WebSocketTransport();
const store = new FileTapeStore(tapes);
const REFEREES: any = {
  "Bearer whistle": { name: "Ref" },
  "Bearer flag": { name: "Linesman" },
  "Bearer coach": { name: "Coach", secrets: { player: "Ann" } },
};
const authorize = ({ headers }: any) => REFEREES[headers.authorization] ?? false;
const server = new Server({
  transport,
  presence: new RedisPresence(redis),
  driver: new RedisDriver(redis),
  express: (app) => void app.use("/admin", adminRoutes({ authorize, store })),
  selectProcessIdToCreateRoom: async () => matchMaker.processId,
  greet: false,
});
const arena = arenaWith({
  store,
  resumeCountdownMs: 0,
  authorize: league(),
  identify: (client) => client.auth.name,
  pauseQuota: true,
  vote: { seconds: 120 },
  metadata: { league: "Winter cup" },
});
server.define("arena", arena);
server.define("watch", watchRoom({ store, authorize: () => true, delaySeconds: 2 }));
await server.listen(0, "127.0.0.1");
process.on("disconnect", () => process.exit());
process.send!((transport.server!.address() as AddressInfo).port);
