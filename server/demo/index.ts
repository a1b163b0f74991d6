import { existsSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { Server } from "@colyseus/core";
import { WebSocketTransport } from "@colyseus/ws-transport";
import { DoOverError, FileTapeStore, tapeRoutes } from "doover";
import { watchRoom } from "doover/colyseus";
import { LOOPBACK, WEB_DIR, choosePort, serveStatic } from "../http/static.js";
import { arenaWith } from "./arena.js";

const DEFAULT_PORT = 2567;
const SPECTATORS_DELAY_SECONDS = 3;
const PAGE = "demo/index.html";

export interface DemoOptions {
  /** Left out: 2567, or a free port if that is taken. */
  port?: number;
  tapesDir?: string;
  /** Where `vite build` put the pages. */
  webDir?: string;
}

export interface Demo {
  url: string;
  /** Saves every match for the next start to go on with. The demo handles no signals: its caller does. */
  close(): Promise<void>;
}

/** Serves the arena and its page on this machine only. */
export async function startDemo(options: DemoOptions = {}): Promise<Demo> {
  const { tapesDir = "tapes", webDir = WEB_DIR } = options;
  if (!existsSync(join(webDir, PAGE))) {
    throw new DoOverError("no_path", `The demo's page is not in ${webDir}. Run: npm run build`);
  }
  const port = await choosePort(options.port, DEFAULT_PORT);
  const store = new FileTapeStore(tapesDir);
  // Whoever has a finished match's link gets its public copy. Nobody gets the list.
  const replays = tapeRoutes({ store, authorize: (_request, tape) => tape?.complete === true });
  const http = createServer();
  const server = new Server({
    transport: new WebSocketTransport({ server: http }),
    express: (app) => void app.use("/tapes", replays).use(serveStatic(webDir, PAGE)),
    gracefullyShutdown: false,
    greet: false,
  });
  server.define("arena", arenaWith({ store }));
  server.define(
    "watch",
    watchRoom({ store, authorize: () => true, delaySeconds: SPECTATORS_DELAY_SECONDS }),
  );
  await new Promise((resolve, reject) => {
    // Colyseus only starts to listen for errors once the port is open.
    http.once("error", reject);
    server.listen(port, LOOPBACK).then(resolve, reject);
  });
  return {
    url: `http://${LOOPBACK}:${port}/`,
    async close() {
      await server.gracefullyShutdown(false);
      http.closeAllConnections();
    },
  };
}
