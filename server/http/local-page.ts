import { once } from "node:events";
import { existsSync } from "node:fs";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { join } from "node:path";
import { DoOverError } from "../../shared/errors.js";
import { LOOPBACK, WEB_DIR, choosePort, serveStatic } from "./static.js";

const POLICY = "default-src 'self'; img-src 'self' data:; base-uri 'none'; frame-ancestors 'none'";

/** One of the built pages, and what it asks of its server. */
export interface LocalPage {
  /** For messages: "viewer". */
  name: string;
  /** Its file, under `webDir`. */
  file: string;
  /** Where `vite build` put the pages. */
  webDir?: string;
  /** Left out: `usualPort`, or a free port if that is taken. */
  port?: number;
  usualPort: number;
  /** Paths that begin with `prefix` go to `handle`. */
  prefix: string;
  handle(request: IncomingMessage, response: ServerResponse): Promise<void>;
}

export interface LocalServer {
  url: string;
  close(): Promise<void>;
}

/** Serves a page to this machine only. No other site can frame it, or read what it is sent. */
export async function serveLocalPage(page: LocalPage): Promise<LocalServer> {
  const { name, file, webDir = WEB_DIR, prefix, handle } = page;
  if (!existsSync(join(webDir, file))) {
    throw new DoOverError("no_path", `The ${name}'s page is not in ${webDir}. Run: npm run build`);
  }
  const port = await choosePort(page.port, page.usualPort);
  const url = `http://${LOOPBACK}:${port}/`;
  const hosts = [LOOPBACK, "localhost"].map((host) => new URL(`http://${host}:${port}`).host);
  const pages = serveStatic(webDir, file);
  const server = createServer((request, response) => {
    // Any site can point a name of its own at this address, and would then be of the page's own origin.
    if (!hosts.includes(request.headers.host?.toLowerCase() ?? "")) {
      response.writeHead(403, { "Content-Type": "text/plain" });
      return void response.end(`The ${name} answers only at ${url}`);
    }
    response.setHeader("Content-Security-Policy", POLICY);
    response.setHeader("Cross-Origin-Resource-Policy", "same-origin");
    void (request.url?.startsWith(prefix) ? handle : pages)(request, response);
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
