import type { SentMessage } from "../../shared/playback/messages.js";
import type { Command, Warning } from "../../shared/protocol.js";
import type { World } from "../../shared/world/node.js";
import type { CustomAdapters } from "../graph/classify.js";
import type { Substitute, Write } from "../graph/restore.js";
import type { RecordedRuntime } from "../history/context.js";
import type { Awaitable } from "../scheduling/task.js";
import type { Member } from "./caller.js";

/** Where a match runs: a Colyseus room, or any loop over any world. It calls the match through `MatchPort`. */
export interface Runtime extends RecordedRuntime {
  /** The game's part of the recorded root. */
  readonly world: object;
  /** The runtime's own part of it, such as a room's timers and seats. */
  readonly runtimeState?: object;
  /** How the runtime's own objects are journaled, where their class does not say. */
  readonly custom?: CustomAdapters;
  /** A hook is being run again after a commit. */
  readonly replaying?: boolean;
  /** What the running hook does will be taken back, so its commands, barriers and events are passed over. */
  readonly isTakenBack?: boolean;
  /** Who is connected or has a seat held for them, in order of joining. */
  members(): Iterable<Member>;
  isSecret?(object: object): boolean;
  /** Whether a global timer is being set by other code than the game's, judging by the stack. */
  isForeignCall?(callers: NodeJS.CallSite[]): boolean;
  /** Hears of a command from server code as it is given, while the caller is still on the stack. */
  onGameCommand?(command: Command): void;
  /** Brings `runtimeState` up to date. */
  beforeCapture?(): void;
  /** Calls `write`, which applies `writes` or throws having undone them, and tells the clients. */
  restore(writes: readonly Write[], write: () => void): void;
  /**
   * What to write in place of the clients and session ids of those who have come back since a recorded
   * world. It gives the same function for as long as that does the same.
   */
  substituteFor?(
    world: World,
    restore: { isTape: boolean; isCommit: boolean },
  ): Substitute | undefined;
  /** What a commit to a recorded world would not put back, as far as the runtime knows. Players may read it. */
  warningsAt?(world: World, restore: { isTape: boolean }): Warning[];
  /** Sends a recorded message again, to those of its audience who are here. */
  deliver?(message: SentMessage): void;
  /** Keeps restores from the clients until the returned function sends them the net change. */
  suspendPatches?(): () => void;
  /** A commit has made the shown position the head. */
  committed?(): Awaitable<void>;
}
