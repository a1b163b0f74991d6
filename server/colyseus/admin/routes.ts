import type { IncomingMessage, ServerResponse } from "node:http";
import { matchMaker } from "@colyseus/core";
import type { CommandAnswer, LiveMatch, Secrets } from "../../../shared/admin.js";
import { checkReason, parseCommand } from "../../../shared/commands.js";
import { DoOverError, type ErrorCode } from "../../../shared/errors.js";
import type { Command } from "../../../shared/protocol.js";
import { defaultLogger } from "../../control/reporter.js";
import { sendJson, setHead } from "../../http-reply.js";
import { checkSeen, readBody, routeOf, wholeNumberIn } from "./requests.js";
import { commandRoom, describeRoom, lookAtRoom, type AdminCall } from "./room-rpc.js";

/** What a caller who has been let in wants to do. */
interface AdminAction {
  roomId: string;
  /** For a request that is no command, the command that is most like it. */
  command: Command;
  /** Set for a request that is no command. */
  request?: "look";
}

/** `secrets` is what the caller may see beyond the public view: what one player was sent, or everything. */
type Admission = boolean | { name: string; secrets?: "full" | { player: string } };

export interface AdminRoutesOptions<Request extends IncomingMessage = IncomingMessage> {
  /**
   * Whether a caller may come in: `true`, or `{ name }` to have that name in the audit log. It is asked
   * first with no `action`, and again with one for everything but the list of live matches.
   */
  authorize(request: Request, action?: AdminAction): Admission | Promise<Admission>;
  /** Told of failures of `authorize` or of the matchmaker, whose details no caller sees. */
  onError?(error: unknown): void;
}

/** Throws unless the caller may come in, or do this. */
type Admit = (action?: AdminAction) => Promise<{ name: string; secrets?: Secrets }>;

const STATUS: Partial<Record<ErrorCode, number>> = {
  unknown_command: 400,
  bad_argument: 400,
  unauthorized: 403,
  no_room: 404,
  unsupported: 405,
  too_long: 413,
  internal: 500,
  timeout: 504,
};

/** Anything but one of the two grants is the public view, so a slip in `authorize` gives nothing away. */
function secretsOf(given: unknown): Secrets | undefined {
  if (given === "full") return given;
  const { player } = Object(given) as { player?: unknown };
  return typeof player === "string" ? { player } : undefined;
}

async function listMatches(only: string | null, you: string): Promise<LiveMatch[]> {
  const rooms = await matchMaker.query(only === null ? {} : { roomId: only });
  const asked = rooms.map(async ({ roomId, name, processId, clients, metadata }) => {
    const answer = await describeRoom(roomId, only !== null).catch(() => ({ status: null }));
    const room = { roomId, roomName: name, processId, clients, listing: metadata };
    return answer ? [{ ...room, ...answer, ...(only !== null && { you }) }] : [];
  });
  return (await Promise.all(asked)).flat();
}

async function runCommand(
  request: IncomingMessage,
  roomId: string,
  call: AdminCall,
  admit: Admit,
): Promise<CommandAnswer> {
  const body = await readBody(request);
  try {
    const command = parseCommand(body.command);
    call.text = body.command as string;
    call.reason = checkReason(body.reason);
    call.seen = checkSeen(body);
    call.by = (await admit({ roomId, command })).name;
  } catch (error) {
    const refused = error instanceof DoOverError ? error.code : "internal";
    // The refusal is the answer, whether or not there is such a room to hear of it.
    await commandRoom(roomId, { ...call, refused }).catch(() => undefined);
    throw error;
  }
  return commandRoom(roomId, call);
}

async function serve<Request extends IncomingMessage>(
  options: AdminRoutesOptions<Request>,
  request: Request,
): Promise<unknown> {
  const admit: Admit = async (action) => {
    const answer: unknown = await options.authorize(request, action);
    const { name, secrets } = Object(answer === true ? { name: "admin" } : answer);
    if (typeof answer !== "function" && typeof name === "string" && name !== "")
      return { name, secrets: secretsOf(secrets) };
    throw new DoOverError("unauthorized", "You may not do this here. Check your token.");
  };
  const { name } = await admit();
  const route = routeOf(request);
  const { id: roomId, part, query } = route;
  if (request.method === "GET" && !roomId) return listMatches(query.get("roomId"), name);
  if (request.method === "POST" && roomId && !part)
    return runCommand(request, roomId, { by: name }, admit);
  if (request.method !== "GET" || !roomId || part !== "look")
    throw new DoOverError("unsupported", "Use GET /rooms, or POST /rooms/ROOM with a command.");
  const [tick, takeId] = [wholeNumberIn(query, "tick"), query.get("takeId") ?? undefined];
  const command: Command = { name: "status", args: [] };
  const { secrets } = await admit({ roomId, command, request: "look" });
  return lookAtRoom(roomId, { tick, takeId, secrets });
}

/**
 * Routes for referees and their console: a handler for Node's http or for Express, under any prefix. `GET /rooms`
 * lists the live matches of every process, and `POST /rooms/ROOM` with `{ "command": "back 10" }` commands one.
 */
export function adminRoutes<Request extends IncomingMessage = IncomingMessage>(
  options: AdminRoutesOptions<Request>,
): (request: Request, response: ServerResponse) => Promise<void> {
  if (typeof options?.authorize !== "function") {
    const message = "adminRoutes needs authorize(request), which says who is a referee.";
    throw new DoOverError("bad_option", message);
  }
  const { onError = (err) => defaultLogger().error({ err }, "The admin routes failed") } = options;
  return async (request, response) => {
    let status = 200;
    const body = await serve(options, request).catch((error: unknown) => {
      if (!(error instanceof DoOverError)) onError(error);
      const { code, message } =
        error instanceof DoOverError
          ? error
          : new DoOverError("internal", "The server failed. Its log says why.");
      status = STATUS[code] ?? 409;
      return { error: { code, message } };
    });
    response.setHeader("Cache-Control", "no-store");
    response.setHeader("X-Content-Type-Options", "nosniff");
    if (body instanceof Uint8Array) {
      const type = "application/octet-stream";
      setHead(response, status, { "Content-Type": type, "Content-Length": body.length });
      response.end(body);
    } else sendJson(response, status, body);
    request.resume();
  };
}
