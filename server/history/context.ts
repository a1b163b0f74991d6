import type { TapeHeader } from "../../shared/tape/facts.js";
import type { Note } from "../../shared/tape/notes.js";
import type { World } from "../../shared/world/node.js";
import type { Journal } from "../graph/journal.js";
import type { Origins } from "../rebuild/origins.js";
import type { StandIns } from "../rebuild/stand-ins.js";
import type { TapeStore } from "../stores/store.js";
import type { MatchClock } from "../time/clock.js";

/** Where a history reports what happens to it. */
export interface Log {
  log(level: "debug" | "info" | "warn" | "error", details: object, message: string): void;
  fault(cause: unknown, level?: "warn" | "error"): void;
}

/** What a history asks of the room or loop that it records. */
export interface RecordedRuntime {
  /** The object whose methods timers may name. */
  readonly timerOwner: object;
  /** What a new tape says about where it was made. It throws if this cannot be recorded. */
  describe(): Pick<TapeHeader, "kind" | "roomId" | "roomName" | "setup" | "messages" | "wire">;
  /** The last chance to note something on the way to the tick that is about to be recorded. */
  beforeTick?(): void;
  /** The identities of those who are here. */
  players?(): string[];
  /** What stands here for the clients and the like on a tape from another room. Seats pass to those who are here, unless it `keepsSessions`. */
  standInsFor?(world: World, how: { keepsSessions: boolean }): StandIns;
  /** Classes that a rebuild may need, besides those in the `classes` option. */
  classes?(): object[];
}

/** A recorded tick that the live world has been made to equal. */
export interface EqualTick {
  readonly tick: number;
  readonly world: World;
  /** Above the ids of other ticks on its tape. */
  readonly firstFreeId: number;
}

/** What a history needs of the match that it belongs to. */
export interface HistoryContext {
  readonly settings: {
    windowSeconds: number;
    windowBytes: number;
    restorePointMs: number;
    maxRewindSeconds?: number;
    random: "restore" | "reseed";
    metadata?: unknown;
    classes: readonly object[];
  };
  readonly mode: { onNote?(kind: Note["kind"], name: string, data: unknown): void };
  readonly clock: MatchClock;
  readonly origins: Origins;
  readonly slices: { libraries: ReadonlyMap<string, unknown>; owns(object: object): boolean };
  readonly store: TapeStore;
  readonly reporter: Log;
  readonly runtime: RecordedRuntime;
  /** Brings the parts of the world that are kept by DoOver up to date: slices only for a `whole` scan. */
  beforeCapture(journal: Journal, whole: boolean): void;
  /** A journal that has read the world as it stands. If that equals a recorded tick, the objects keep their ids. */
  beginJournal(equal?: EqualTick): Journal;
}
