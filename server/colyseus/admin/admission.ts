import type { Secrets } from "../../../shared/admin.js";
import { DoOverError } from "../../../shared/errors.js";
import type { Command, TapeSummary } from "../../../shared/protocol.js";

/** What a caller who has been let in wants to do. */
export interface AdminAction {
  /** For a tape, the room that made it. Empty for the list of tapes. */
  roomId: string;
  /** For a request that is no command, the command that is most like it. */
  command: Command;
  /** Set for a request that is no command: to look at play, to list tapes, to be told of one, or to keep or release one. */
  request?: "look" | "tapes" | "tape" | "keep";
  tape?: TapeSummary;
}

/** `secrets` is what a look shows beyond the public view: what one player was sent, or everything. */
export type Admission = boolean | { name: string; secrets?: Secrets };

export type Admitted = Exclude<Admission, boolean>;

/** Throws unless the caller may come in, or do this. */
export type Admit = (action?: AdminAction) => Promise<Admitted>;

/** Anything but one of the two grants is the public view, so a slip in `authorize` gives nothing away. */
function secretsOf(given: unknown): Secrets | undefined {
  if (given === "full") return given;
  const { player } = Object(given) as { player?: unknown };
  return typeof player === "string" ? { player } : undefined;
}

/** Reads what `authorize` answered, and throws unless it lets the caller in. */
export function admitted(answer: unknown): Admitted {
  const { name, secrets } = Object(answer === true ? { name: "admin" } : answer);
  if (typeof answer !== "function" && typeof name === "string" && name !== "")
    return { name, secrets: secretsOf(secrets) };
  throw new DoOverError("unauthorized", "You may not do this here. Check your token.");
}
