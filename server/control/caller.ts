import type { Command } from "../../shared/protocol.js";
import type { MayRead } from "../history/tape-history.js";
import type { Awaitable, Task } from "../scheduling/task.js";

/** Who `by` and `pausedBy` name when game code gave the command. */
export const SERVER = "server";

/** Someone who is connected, or whose seat is being held. */
export interface Member {
  readonly client: unknown;
  readonly identity: string;
}

/** Who gives a command. Server code has only a name. */
export interface Caller {
  readonly by: string;
  /** Set for a client, to whom the policies then apply. */
  readonly member?: Member;
  /** Set when a policy or a `Match` gives the command: why it does. */
  readonly reason?: string;
  /** Throws unless the command is allowed. Such a commander's seeks are also coalesced. */
  permit?(command: Command): Awaitable<void>;
  readonly mayRead?: MayRead;
}

/** Runs a command on DoOver's own account. */
export type Run = (command: Command, reason: string, by?: string) => Task<unknown>;

/** Queues work that looks at the state, and gives commands, with no other command in between. */
export type Enqueue = (work: (run: Run) => Task<unknown>) => void;
