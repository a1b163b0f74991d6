import { readFile } from "node:fs/promises";
import type { IncomingMessage, ServerResponse } from "node:http";
import { createServer, type AddressInfo } from "node:net";
import { extname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { DoOverError, messageOf } from "../../shared/errors.js";

export const LOOPBACK = "127.0.0.1";

/** dist/web, whether this file runs from the source or from dist. */
export const WEB_DIR = fileURLToPath(
  new URL(import.meta.url.endsWith(".ts") ? "../../dist/web" : "../../web", import.meta.url),
);

const TYPES: Record<string, string> = {
  ".html": "text/html; charset=utf-8",
  ".js": "text/javascript; charset=utf-8",
  ".css": "text/css; charset=utf-8",
  ".svg": "image/svg+xml",
  ".png": "image/png",
};

/** No part may start with a dot or hold an escape, so no path can leave the folder. */
const PLAIN_PATH = /^(\/[\w-][\w.-]*)+$/;

/** Serves the built pages under `root`, with the file `index` at `/`. */
export function serveStatic(
  root: string,
  index: string,
): (request: IncomingMessage, response: ServerResponse) => Promise<void> {
  return async (request, response) => {
    const answer = (code: number, type: string, body: string | Buffer): void => {
      response.writeHead(code, {
        "Content-Type": type,
        "Content-Length": Buffer.byteLength(body),
        "Cache-Control": "no-cache",
        "X-Content-Type-Options": "nosniff",
      });
      response.end(body);
    };
    if (request.method !== "GET" && request.method !== "HEAD") {
      response.setHeader("Allow", "GET, HEAD");
      return answer(405, "text/plain", "Only GET and HEAD are served here.");
    }
    const [asked] = (request.url ?? "/").split("?");
    const path = asked === "/" ? `/${index}` : asked;
    const type = PLAIN_PATH.test(path) ? TYPES[extname(path)] : undefined;
    const body = type && (await readFile(join(root, path)).catch(() => undefined));
    return type && body ? answer(200, type, body) : answer(404, "text/plain", "Not found.");
  };
}

function tryPort(port: number): Promise<number> {
  return new Promise((resolve, reject) => {
    const probe = createServer().once("error", reject);
    probe.listen(port, LOOPBACK, () => {
      const bound = (probe.address() as AddressInfo).port;
      probe.close(() => resolve(bound));
    });
  });
}

/** The port that was asked for (0 is any), or else the usual one, or else any that is free. */
export function choosePort(asked: number | undefined, usual: number): Promise<number> {
  if (asked === undefined) return tryPort(usual).catch(() => tryPort(0));
  return tryPort(asked).catch((cause: unknown) => {
    const message = `Cannot listen on port ${asked} (${messageOf(cause)}). Choose another, or 0 for any.`;
    throw new DoOverError("bad_option", message, { cause });
  });
}
