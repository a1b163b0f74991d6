import { matchMaker, type Room } from "@colyseus/core";
import type { CommandAnswer, MatchDetails, Refusal, Secrets, Seen } from "../../../shared/admin.js";
import { parseCommand } from "../../../shared/commands.js";
import { DoOverError, asDoOverError, type ErrorCode } from "../../../shared/errors.js";
import { limits } from "../../../shared/limits.js";
import type { Status } from "../../../shared/protocol.js";
import type { AdminGateway } from "../../gateway/admin-gateway.js";

// Both ends of the calls by which the matchmaker reaches a room's DoOver from any process. No client can make them.

const ADMIN_METHOD = "__doover";
const LOOK_METHOD = "__dooverLook";
/** Long enough for a restore that waits for a slice. */
const ANSWER_MS = limits.prepareMs * 2;
/** Redis cuts off a subscriber that is sent too much at once, and with it every room of that process. */
const PIECE_BYTES = 512 * 1024;

/** A command for the room. One that was `refused` by the routes only goes to the audit log. */
export interface AdminCall {
  /** Missing if the command could not be read. */
  text?: string;
  by: string;
  reason?: string;
  seen?: Seen;
  refused?: ErrorCode;
}

export interface LookRequest {
  /** By default, the head. */
  tick?: number;
  takeId?: string;
  secrets?: Secrets;
}

/** In base64, because a presence carries JSON. `rest` is what to ask for next. */
type Piece = { data: string; rest?: number };
type Description = Partial<MatchDetails> & { status: Status };

/** A game's metadata may hold a bigint, on which a presence's `JSON.stringify` would throw. */
const toJson = (value: unknown): unknown =>
  JSON.parse(
    JSON.stringify(value, (_, part: unknown) => (typeof part === "bigint" ? String(part) : part)),
  );

function refusalOf(cause: unknown): Refusal {
  const { code, message } = asDoOverError(cause, "internal", "The command failed");
  return { error: { code, message } };
}

async function command(gateway: AdminGateway, call: AdminCall): Promise<CommandAnswer> {
  const { text, by, reason, seen, refused } = call;
  if (!refused) return gateway.execute(parseCommand(text), by, reason, seen);
  gateway.auditRefusal(text === undefined ? undefined : parseCommand(text), by, refused);
  return gateway.describe(false);
}

/** Lets the admin routes of any process describe, command and look at a room. */
export function serveAdminCalls(room: Room, gateway: AdminGateway): void {
  const unsent = new Map<number, Uint8Array>();
  let lastId = 0;
  const look = async (request: LookRequest | number): Promise<Piece> => {
    const bytes =
      typeof request === "number"
        ? unsent.get(request)
        : await gateway.look(request.tick ?? Infinity, request.secrets, request.takeId);
    if (typeof request === "number") unsent.delete(request);
    if (!bytes) throw new DoOverError("timeout", "The look was not fetched in time. Try again.");
    const data = Buffer.from(bytes.subarray(0, PIECE_BYTES)).toString("base64");
    if (bytes.length <= PIECE_BYTES) return { data };
    const rest = ++lastId;
    unsent.set(rest, bytes.subarray(PIECE_BYTES));
    setTimeout(() => unsent.delete(rest), ANSWER_MS).unref();
    return { data, rest };
  };
  const answer = async (call?: AdminCall | null, withAudit = false): Promise<unknown> =>
    toJson(call ? await command(gateway, call) : gateway.describe(withAudit));
  // Not enumerable, so they are no fields of the game's.
  Object.defineProperties(room, {
    [ADMIN_METHOD]: {
      value: (...args: Parameters<typeof answer>) => answer(...args).catch(refusalOf),
    },
    [LOOK_METHOD]: { value: (request: LookRequest | number) => look(request).catch(refusalOf) },
  });
}

async function callRoom<Answer extends object>(
  roomId: string,
  method: string,
  args: unknown[] | undefined,
  patienceMs?: number,
): Promise<Answer | undefined> {
  const answer = (await matchMaker
    .remoteRoomCall(roomId, method as never, args as never, patienceMs)
    .catch((cause: unknown) => {
      const message = `The room "${roomId}" did not answer. Check its status before you try again.`;
      throw new DoOverError("timeout", message, { cause });
    })) as Answer | Refusal | null | undefined;
  if (answer && "error" in answer) throw new DoOverError(answer.error.code, answer.error.message);
  return answer ?? undefined;
}

/** A room without DoOver answers nothing. One whose process is silent is given up on quickly. */
export const describeRoom = (roomId: string, withAudit = false): Promise<Description | undefined> =>
  callRoom(roomId, ADMIN_METHOD, withAudit ? [null, true] : undefined);

const noRoom = (roomId: string): DoOverError =>
  new DoOverError("no_room", `There is no live match "${roomId}". \`rooms\` lists them.`);

async function checkLive(roomId: string): Promise<void> {
  const [listed] = await matchMaker.query({ roomId });
  if (!listed || !(await describeRoom(roomId))) throw noRoom(roomId);
}

export async function commandRoom(roomId: string, call: AdminCall): Promise<CommandAnswer> {
  await checkLive(roomId);
  return (await callRoom(roomId, ADMIN_METHOD, [call], ANSWER_MS)) as CommandAnswer;
}

export async function lookAtRoom(roomId: string, request: LookRequest): Promise<Uint8Array> {
  await checkLive(roomId);
  const pieces: Buffer[] = [];
  for (let next: LookRequest | number | undefined = request; next !== undefined;) {
    const piece: Piece | undefined = await callRoom(roomId, LOOK_METHOD, [next], ANSWER_MS);
    if (!piece) throw noRoom(roomId);
    pieces.push(Buffer.from(piece.data, "base64"));
    next = piece.rest;
  }
  return Buffer.concat(pieces);
}
