import type { IncomingMessage, ServerResponse } from "node:http";
import { matchMaker } from "@colyseus/core";
import { HTTP_STATUS, type CommandAnswer, type LiveMatch } from "../../../shared/admin.js";
import { checkReason, parseCommand } from "../../../shared/commands.js";
import { DoOverError } from "../../../shared/errors.js";
import type { Command } from "../../../shared/protocol.js";
import { defaultLogger } from "../../control/reporter.js";
import { sendJson, setHead } from "../../http-reply.js";
import type { TapeStore } from "../../stores/store.js";
import {
  admitted,
  type AdminAction,
  type Admission,
  type Admit,
  type Admitted,
} from "./admission.js";
import { checkSeen, readBody, routeOf, wholeNumberIn } from "./requests.js";
import { commandRoom, describeRoom, lookAtRoom, type AdminCall } from "./room-rpc.js";
import { TapeRequests } from "./tapes.js";

export interface AdminRoutesOptions<Request extends IncomingMessage = IncomingMessage> {
  /**
   * Whether a caller may come in: `true`, or `{ name }` to have that name in the audit log. It is asked
   * first with no `action`, and again with one for everything but the list of live matches.
   */
  authorize(request: Request, action?: AdminAction): Admission | Promise<Admission>;
  /** Where the rooms save their tapes. Without it, referees have no finished matches. */
  store?: TapeStore;
  /** Told of failures of `authorize`, the matchmaker or the store, whose details no caller sees. */
  onError?(error: unknown): void;
}

async function listMatches(
  only: string | null,
  { name: you, secrets }: Admitted,
): Promise<LiveMatch[]> {
  const rooms = await matchMaker.query(only === null ? {} : { roomId: only });
  const asked = rooms.map(async (listed) => {
    const { roomId, name, processId, clients, metadata } = listed;
    const answer = await describeRoom(roomId, only !== null).catch(() => ({ status: null }));
    // No lobby is shown these rooms, so a game may keep a password or an invitation there.
    const isSecret = (listed.private || listed.unlisted) && secrets !== "full";
    const room = {
      roomId,
      roomName: name,
      processId,
      clients,
      listing: isSecret ? undefined : metadata,
    };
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
  tapes: TapeRequests | undefined,
  request: Request,
): Promise<unknown> {
  const admit: Admit = async (action) => admitted(await options.authorize(request, action));
  const caller = await admit();
  const route = routeOf(request);
  if (route.kind === "tapes") {
    if (tapes) return tapes.serve(request.method, route, admit);
    throw new DoOverError("unsupported", "The server's adminRoutes has not been given a `store`.");
  }
  const { id: roomId, part, query } = route;
  if (request.method === "GET" && !roomId) return listMatches(query.get("roomId"), caller);
  if (request.method === "POST" && roomId && !part)
    return runCommand(request, roomId, { by: caller.name }, admit);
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
  if (options.store !== undefined && typeof options.store?.open !== "function") {
    const message = 'The store of adminRoutes is a tape store, such as new FileTapeStore("tapes").';
    throw new DoOverError("bad_option", message);
  }
  const { store, onError = (err) => defaultLogger().error({ err }, "The admin routes failed") } =
    options;
  const tapes = store && new TapeRequests(store, onError);
  return async (request, response) => {
    let status = 200;
    const body = await serve(options, tapes, request).catch((error: unknown) => {
      if (!(error instanceof DoOverError)) onError(error);
      const { code, message } =
        error instanceof DoOverError
          ? error
          : new DoOverError("internal", "The server failed. Its log says why.");
      status = HTTP_STATUS[code] ?? 409;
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
