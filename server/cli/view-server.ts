import { once } from "node:events";
import { existsSync, statSync } from "node:fs";
import { createServer } from "node:http";
import { basename, join, resolve } from "node:path";
import { DoOverError } from "../../shared/errors.js";
import { openTape } from "../../shared/playback/tape.js";
import { summaryOf } from "../../shared/tape/info.js";
import { LOOPBACK, WEB_DIR, choosePort, serveStatic } from "../http/static.js";
import { tapeRoutes } from "../http/tape-routes.js";
import { fileSource } from "../platform.js";
import { FileTapeStore } from "../stores/file.js";
import type { TapeStore } from "../stores/store.js";
import { idOfName, isTapeId, noTape } from "../stores/tape-id.js";
import { skipped } from "./list.js";

const DEFAULT_PORT = 2568;
const PAGE = "view/index.html";
const POLICY = "default-src 'self'; img-src 'self' data:; base-uri 'none'; frame-ancestors 'none'";

export interface ViewerOptions {
  /** A tape or a folder. Left out: "tapes", which need not exist yet. */
  path?: string;
  /** Left out: 2568, or a free port if that is taken. */
  port?: number;
  /** Where `vite build` put the pages. */
  webDir?: string;
  onError?(error: unknown): void;
}

/** A store of one file, under any name, that shows nothing else in its folder. */
async function storeOfFile(given: string): Promise<TapeStore> {
  await openTape(given);
  const path = resolve(given);
  const name = basename(path);
  const id = idOfName(name) ?? (isTapeId(name) ? name : "tape");
  const readOnly = (): Promise<never> =>
    Promise.reject(new DoOverError("unsupported", "The viewer only reads tapes."));
  return {
    list: async () => [{ ...summaryOf((await openTape(path)).file), id }],
    open: (wanted) => (wanted === id ? fileSource(path) : Promise.reject(noTape(wanted))),
    create: readOnly,
    remove: readOnly,
  };
}

async function storeAt({ path, onError }: ViewerOptions): Promise<TapeStore> {
  const onSkipped =
    onError && ((name: string, reason: string): void => onError(skipped(name, reason)));
  if (path === undefined) return new FileTapeStore("tapes", { onSkipped });
  if (!existsSync(path)) {
    const message = `There is nothing at "${path}". Give a tape, or the folder that holds the tapes.`;
    throw new DoOverError("no_tape", message);
  }
  return statSync(path).isDirectory() ? new FileTapeStore(path, { onSkipped }) : storeOfFile(path);
}

/** Serves the viewer's page and whole tapes, secrets included, to this machine only. */
export async function startViewer(
  options: ViewerOptions = {},
): Promise<{ url: string; close(): Promise<void> }> {
  const { webDir = WEB_DIR, onError } = options;
  const store = await storeAt(options);
  if (!existsSync(join(webDir, PAGE))) {
    throw new DoOverError("no_path", `The viewer's page is not in ${webDir}. Run: npm run build`);
  }
  const port = await choosePort(options.port, DEFAULT_PORT);
  const url = `http://${LOOPBACK}:${port}/`;
  const hosts = [LOOPBACK, "localhost"].map((name) => new URL(`http://${name}:${port}`).host);
  const tapes = tapeRoutes({ store, authorize: () => "full", onError });
  const pages = serveStatic(webDir, PAGE);
  const server = createServer((request, response) => {
    // Any site can point a name of its own at this address, and would then be able to read the tapes.
    if (!hosts.includes(request.headers.host?.toLowerCase() ?? "")) {
      response.writeHead(403, { "Content-Type": "text/plain" });
      return void response.end(`The viewer answers only at ${url}`);
    }
    response.setHeader("Content-Security-Policy", POLICY);
    response.setHeader("Cross-Origin-Resource-Policy", "same-origin");
    void (request.url?.startsWith("/tapes/") ? tapes : pages)(request, response);
  });
  await once(server.listen(port, LOOPBACK), "listening");
  return {
    url,
    async close() {
      const closed = once(server.close(), "close");
      server.closeAllConnections();
      await closed;
    },
  };
}
