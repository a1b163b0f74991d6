import type { IncomingMessage, ServerResponse } from "node:http";
import { CONSOLE_HEADER, HTTP_STATUS } from "../../shared/admin.js";
import { DoOverError, asDoOverError } from "../../shared/errors.js";
import { readBody } from "../colyseus/admin/requests.js";
import { sendJson, setHead } from "../http-reply.js";
import { serveLocalPage, type LocalServer } from "../http/local-page.js";
import { requestAdmin, type AdminServer } from "./admin-request.js";

const PREFIX = "/admin/";
const BYTES = "application/octet-stream";
/** The token is for `adminRoutes`, and goes to no other path of that server. */
const FORWARDED = /^\/admin(\/(?:rooms|tapes)(?:\/[^/]+(?:\/look|\/keep)?)?)$/;

async function forward(server: AdminServer, request: IncomingMessage): Promise<Response> {
  // Another origin can send a header of its own only after a preflight, and none is ever granted.
  if (request.headers[CONSOLE_HEADER] === undefined)
    throw new DoOverError("unauthorized", "Only the console's own page may ask this.");
  // Parsing resolves each ".." before the path is checked.
  const { pathname, search } = new URL(request.url ?? "", "http://console");
  const [, path] = FORWARDED.exec(pathname) ?? [];
  if (!path) throw new DoOverError("unsupported", "The console has no such route.");
  const body = request.method === "POST" ? JSON.stringify(await readBody(request)) : undefined;
  return requestAdmin(server, path + search, request.method, body);
}

/** Serves the console's page on this machine, and adds the token to its requests, so that the page never holds it. */
export function startConsole(
  server: AdminServer,
  { port, webDir }: { port?: number; webDir?: string } = {},
): Promise<LocalServer> {
  async function handle(request: IncomingMessage, response: ServerResponse): Promise<void> {
    response.setHeader("Cache-Control", "no-store");
    response.setHeader("X-Content-Type-Options", "nosniff");
    try {
      const answer = await forward(server, request);
      const body = Buffer.from(await answer.arrayBuffer());
      // Whatever that server sends, it is never a page of this origin.
      const type = answer.headers.get("content-type") === BYTES ? BYTES : "application/json";
      setHead(response, 200, { "Content-Type": type, "Content-Length": body.length });
      response.end(body);
    } catch (cause) {
      const { code, message } = asDoOverError(cause, "disconnected", "The answer was cut off");
      sendJson(response, HTTP_STATUS[code] ?? 409, { error: { code, message } });
    }
    request.resume();
  }
  const page = { name: "console", file: "console/index.html", usualPort: 2569, prefix: PREFIX };
  return serveLocalPage({ ...page, port, webDir, handle });
}
