import type { TapeHeader } from "../../shared/tape/facts.js";
import type { World } from "../../shared/world/node.js";
import type { CustomAdapters } from "../graph/classify.js";
import type { Journal } from "../graph/journal.js";
import type { StandIns } from "../rebuild/rebuilder.js";
import { relinkOwnEncoders } from "../schema/v5/change-trees.js";
import type { Write } from "../graph/restore.js";
import type { Awaitable } from "../scheduling/task.js";

/** Where a match runs: a Colyseus room, or any loop over any world. */
export interface Runtime {
  /** The game's part of the recorded root. */
  readonly world: object;
  /** The host's own part of it. */
  readonly runtimeState?: object;
  /** What has the methods that timers name. */
  readonly timerOwner: object;
  readonly custom?: CustomAdapters;
  /** What a new tape says about where it was made. It throws if this cannot be recorded. */
  describe(): Pick<TapeHeader, "kind" | "roomId" | "roomName" | "setup">;
  /** The identities of those who are here. */
  players?(): string[];
  isSecret?(object: object): boolean;
  /** Brings `machinery` up to date. */
  beforeCapture?(journal: Journal): void;
  /** Calls `write`, which applies `writes` or throws having undone them, and tells the clients. */
  restore(writes: readonly Write[], write: () => void): void;
  /** What takes the place of something held by reference once a rewind is committed. */
  successorOf?(held: object): object | undefined;
  /** Keeps restores from the clients until the returned function sends them the net change. */
  suspendPatches?(): () => void;
  /** The shown position has become the present. */
  committed?(): Awaitable<void>;
  /** How a tape from another room maps onto this one at some tick. */
  standInsFor?(world: World): StandIns;
  /** Classes that a rebuild may need, besides those in the `classes` option. */
  classes?(): object[];
}

export function plainRuntime(world: object): Runtime {
  return {
    world,
    timerOwner: world,
    describe: () => ({ kind: "world" }),
    restore: relinkOwnEncoders,
  };
}
