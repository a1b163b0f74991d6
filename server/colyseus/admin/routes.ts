import type { IncomingMessage, ServerResponse } from "node:http";
import { matchMaker } from "@colyseus/core";
import { parseCommand } from "../../../shared/commands.js";
import { DoOverError, type ErrorCode } from "../../../shared/errors.js";
import { limits } from "../../../shared/limits.js";
import type { Command, Status } from "../../../shared/protocol.js";
import { defaultLogger } from "../../control/reporter.js";
import { sendJson } from "../../http-reply.js";
import { ADMIN_METHOD, type AdminAnswer, type AdminCall } from "./room-rpc.js";

/** A room with DoOver, as the list shows it. `status` is null if its process did not answer. */
export interface LiveMatch {
  roomId: string;
  roomName: string;
  processId: string;
  clients: number;
  status: Status | null;
}

export interface AdminRoutesOptions<Request extends IncomingMessage = IncomingMessage> {
  /**
   * Whether a caller may come in: `true`, or `{ name }` to have that name in the audit log. It is asked
   * first with no `action`, and for a command again with the room and the command.
   */
  authorize(
    request: Request,
    action?: { roomId: string; command: Command },
  ): boolean | { name: string } | Promise<boolean | { name: string }>;
  /** Told of failures of `authorize` or of the matchmaker, whose details no caller sees. */
  onError?(error: unknown): void;
}

/** Long enough for a restore that waits for a slice. */
const COMMAND_MS = limits.prepareMs * 2;
const LONGEST_BODY_BYTES = limits.commandLength * 12 + 64;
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

/** With no call it asks for the status, and a room without DoOver answers nothing. */
const callRoom = (roomId: string, call?: AdminCall): Promise<AdminAnswer | null | undefined> =>
  matchMaker.remoteRoomCall(
    roomId,
    ADMIN_METHOD as never,
    (call && [call]) as never,
    call && COMMAND_MS,
  ) as Promise<AdminAnswer>;

async function listMatches(): Promise<LiveMatch[]> {
  const asked = (await matchMaker.query()).map(async ({ roomId, name, processId, clients }) => {
    const answer = await callRoom(roomId).catch(() => ({ status: null }));
    if (!answer || !("status" in answer)) return [];
    return [{ roomId, roomName: name, processId, clients, status: answer.status }];
  });
  return (await Promise.all(asked)).flat();
}

async function runIn(roomId: string, call: AdminCall): Promise<AdminAnswer> {
  const silent = (cause: unknown): never => {
    const message = `The room "${roomId}" did not answer. Check its status before you try again.`;
    throw new DoOverError("timeout", message, { cause });
  };
  const [listed] = await matchMaker.query({ roomId });
  if (listed && (await callRoom(roomId).catch(silent)))
    return (await callRoom(roomId, call).catch(silent)) as AdminAnswer;
  throw new DoOverError("no_room", `There is no live match "${roomId}". \`rooms\` lists them.`);
}

/** Only JSON is taken, which a page of another site cannot send with the referee's cookies. */
async function readCommand(request: IncomingMessage & { body?: unknown }): Promise<unknown> {
  const advice = 'Send JSON, such as {"command": "back 10"}, as application/json.';
  if (!/^application\/json\s*(;|$)/i.test(request.headers["content-type"] ?? ""))
    throw new DoOverError("bad_argument", advice);
  // A body parser may have read it already. uwebsockets-express always has, and leaves the text.
  const { body } = request;
  const isText = typeof body === "string" || Buffer.isBuffer(body);
  if (!isText && request.readableEnded !== false) return Object(body).command;
  const pieces = isText ? [Buffer.from(body)] : request.iterator({ destroyOnReturn: false });
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of pieces) {
    bytes += (chunk as Buffer).length;
    if (bytes > LONGEST_BODY_BYTES)
      throw new DoOverError("too_long", `Send at most ${LONGEST_BODY_BYTES} bytes.`);
    chunks.push(chunk as Buffer);
  }
  try {
    return Object(JSON.parse(new TextDecoder().decode(Buffer.concat(chunks)))).command;
  } catch {
    throw new DoOverError("bad_argument", advice);
  }
}

function roomIdIn(request: IncomingMessage): string {
  const [, id = ""] = /\/rooms\/([^/]+)\/?$/.exec((request.url ?? "").split("?")[0]) ?? [];
  try {
    return decodeURIComponent(id);
  } catch {
    return id;
  }
}

async function serve<Request extends IncomingMessage>(
  options: AdminRoutesOptions<Request>,
  request: Request,
): Promise<AdminAnswer | LiveMatch[]> {
  const admit = async (action?: { roomId: string; command: Command }): Promise<string> => {
    const answer: unknown = await options.authorize(request, action);
    const name: unknown = answer === true ? "admin" : (answer as { name?: unknown })?.name;
    if (typeof answer !== "function" && typeof name === "string" && name !== "") return name;
    throw new DoOverError("unauthorized", "You may not do this here. Check your token.");
  };
  const call: AdminCall = { by: await admit() };
  const roomId = roomIdIn(request);
  if (request.method === "GET" && !roomId) return listMatches();
  if (request.method !== "POST" || !roomId)
    throw new DoOverError("unsupported", "Use GET /rooms, or POST /rooms/ROOM with a command.");
  const text = await readCommand(request);
  try {
    const command = parseCommand(text);
    call.text = text as string;
    call.by = await admit({ roomId, command });
  } catch (error) {
    const refused = error instanceof DoOverError ? error.code : "internal";
    // The refusal is the answer, whether or not there is such a room to hear of it.
    await runIn(roomId, { ...call, refused }).catch(() => undefined);
    throw error;
  }
  return runIn(roomId, call);
}

/**
 * Routes for referees: a handler for Node's http or for Express, under any prefix. `GET /rooms` lists the
 * live matches of every process, and `POST /rooms/ROOM` with `{ "command": "back 10" }` commands one.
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
    const body = await serve(options, request).catch((error: unknown): AdminAnswer => {
      if (error instanceof DoOverError)
        return { error: { code: error.code, message: error.message } };
      onError(error);
      return { error: { code: "internal", message: "The server failed. Its log says why." } };
    });
    response.setHeader("Cache-Control", "no-store");
    response.setHeader("X-Content-Type-Options", "nosniff");
    sendJson(response, "error" in body ? (STATUS[body.error.code] ?? 409) : 200, body);
    request.resume();
  };
}
