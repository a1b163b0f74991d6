import { ErrorCode, ServerError, matchMaker } from "@colyseus/core";
import { defaultLogger } from "../control/reporter.js";
import { wrap } from "./driver/wrap.js";

/** What DoOver may throw while a room is made or joined. A game's own codes are left alone. */
const CODES: unknown[] = [
  "bad_option",
  "bad_argument",
  "unsupported",
  "limit",
  "capture_failed",
  "wrong_state",
  "too_long",
];

let watching = false;

/**
 * Colyseus takes an error's `code` for an HTTP status. With one of DoOver's, as from a mistyped option in
 * a room's field, it logs nothing and tells the client that its seat has expired. No room exists yet that
 * could catch the error, so it is caught on its way out of the matchmaker.
 */
export function reportMatchmakingErrors(): void {
  if (watching || !matchMaker?.controller) return;
  watching = true;
  wrap<(...args: unknown[]) => Promise<unknown>>(
    matchMaker.controller,
    "invokeMethod",
    (invoke) =>
      (...args: unknown[]) =>
        invoke(...args).catch((error: { code?: unknown; message: string }) => {
          // Colyseus has made an error of its own by now, with the same code.
          if (!CODES.includes(error.code)) throw error;
          defaultLogger().error(
            { code: error.code, roomName: args[1] },
            `A client could not join: ${error.message}`,
          );
          throw new ServerError(ErrorCode.APPLICATION_ERROR, error.message);
        }),
  );
}
