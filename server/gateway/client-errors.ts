import { asDoOverError, type ErrorCode } from "../../shared/errors.js";
import type { ErrorMessage } from "../../shared/protocol.js";
import type { Log } from "../history/context.js";

/** The text of these may hold the game's own exceptions, paths in its world, or the server's files. */
const FIXED: Partial<Record<ErrorCode, string>> = {
  listener_failed: "The game's own code failed.",
  store_failed: "The tape could not be written or read.",
  capture_failed: "The match could not be recorded.",
  restore_failed: "That position could not be restored.",
  not_rewound: "Part of the game is not rewound.",
  limit: "The match is past one of the limits of a recording.",
  unsupported: "The server does not support this.",
  bad_option: "The server is not set up for this.",
  damaged: "That tape is damaged.",
  not_a_tape: "That is not a tape.",
  internal: "Something failed on the server.",
};

/** What a client is told of a failure that it did not ask about. The reporter has logged the rest. */
export function backgroundError(code: ErrorCode): ErrorMessage {
  return { code, message: `${FIXED[code] ?? FIXED.internal} The server's log has the details.` };
}

/** What a client is told when its command is refused or fails. */
export function refusalOf(cause: unknown, log: Log): ErrorMessage {
  const { code, message } = asDoOverError(cause, "internal", "The command failed");
  if (!FIXED[code]) return { code, message };
  log.log("warn", { code }, message);
  return backgroundError(code);
}
