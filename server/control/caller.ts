import type { Command, CommandName } from "../../shared/protocol.js";
import type { MayRead } from "../history/tape-access.js";
import type { Awaitable, Task } from "../scheduling/task.js";

/** Who `by` and `pausedBy` name when game code gave the command. */
export const SERVER = "server";

/** Someone who is connected, or whose seat is being held. */
export interface Member {
  readonly client: unknown;
  readonly identity: string;
}

/** Who gives a command. `by` is their name in the status and the audit log. */
export type Caller =
  | {
      readonly kind: "server";
      readonly by: string;
      /** For the audit log. */
      readonly reason?: string;
      /** Called when the command's turn has come. It throws if the match is no longer as the caller saw it. */
      checkCurrent?(): void;
    }
  /** A policy or a `Match`, which says why. */
  | { readonly kind: "policy"; readonly by: string; readonly reason: string }
  | {
      readonly kind: "client";
      readonly by: string;
      readonly member: Member;
      /** Throws unless the command is allowed. */
      permit(command: Command): Awaitable<void>;
      /** Whether the command would be allowed, as far as is known. */
      can(name: CommandName): boolean;
      readonly mayRead: MayRead;
    };

export const GAME_CODE: Caller = { kind: "server", by: SERVER };

/** The policies apply only to a caller who is a member. */
export const memberOf = (caller: Caller): Member | undefined =>
  caller.kind === "client" ? caller.member : undefined;

/** Runs a command on DoOver's own account. */
export type Run = (command: Command, reason: string, by?: string) => Task<unknown>;

/** Queues work that looks at the state, and gives commands, with no other command in between. */
export type Enqueue = (work: (run: Run) => Task<unknown>) => void;
