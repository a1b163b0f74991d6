import type { Room } from "@colyseus/core";
import { parseCommand } from "../../../shared/commands.js";
import { asDoOverError, type ErrorCode } from "../../../shared/errors.js";
import type { ErrorMessage, Status, TapeSummary } from "../../../shared/protocol.js";
import type { MatchPort } from "../../control/match-port.js";

/** The method by which the matchmaker reaches a room's DoOver from any process. No client can call it. */
export const ADMIN_METHOD = "__doover";

/** A refusal is an answer too, because an error would lose its code on the way between processes. */
export type AdminAnswer = { status: Status; tapes?: TapeSummary[] } | { error: ErrorMessage };

/** A command for the room. One that was `refused` by the routes only goes to the audit log. */
export interface AdminCall {
  /** Missing if the command could not be read. */
  text?: string;
  by: string;
  refused?: ErrorCode;
}

async function answer(match: MatchPort, call?: AdminCall): Promise<AdminAnswer> {
  if (!call) return { status: match.status() };

  const { text, by, refused } = call;
  try {
    if (refused) {
      const command = text === undefined ? undefined : parseCommand(text);
      match.auditRefusal(command, by, refused);
      return { status: match.status() };
    }
    const result = await match.execute(parseCommand(text), { kind: "server", by });
    return Array.isArray(result) ? { status: match.status(), tapes: result } : { status: result };
  } catch (error) {
    const { code, message } = asDoOverError(error, "internal", "The command failed");
    return { error: { code, message } };
  }
}

/** Lets the admin routes of any process command a room. */
export function serveAdminCalls(room: Room, match: MatchPort): void {
  // Not enumerable, so it is no field of the game's.
  Object.defineProperty(room, ADMIN_METHOD, { value: answer.bind(undefined, match) });
}
