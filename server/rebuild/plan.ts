import type { WorldNode } from "../../shared/world/node.js";
import type { Journal } from "../graph/journal.js";
import type { PathRules } from "../graph/path-rules.js";
import type { Binding } from "../graph/tracker.js";
import type { ClassRegistry } from "./class-registry.js";
import type { Counterparts } from "./counterparts.js";
import type { Finding, Step } from "./findings.js";
import type { LiveNodes } from "./live-nodes.js";
import type { Origins } from "./origins.js";
import type { Ownership } from "./ownership.js";

/** A node of the tape, where it was first met, and what is to stand for it. */
export interface Slot extends Step {
  readonly id: number;
  readonly node: WorldNode | undefined;
  readonly parent?: Slot | undefined;
  /** What this room has at the same path. */
  readonly present?: Binding | undefined;
  /** The path options that apply there. */
  readonly rules?: PathRules | undefined;
  /** The Schema class that its field declares. */
  readonly declared?: unknown;
  /**
   * `own`: an object of the room's, which is written. `unwritten`: one that may not be, and already holds the same.
   * `made`: a new object. `held`: something that is only referred to. Unset if nothing can stand for it.
   */
  use?: "own" | "unwritten" | "made" | "held" | undefined;
  binding?: Binding | undefined;
  /** It is `unwritten` only because what holds it is. */
  followsParent?: boolean;
  /** This room made an object for it, or had a constant there, which cannot be used. */
  isCopy?: boolean;
}

/** What stands for each node of one recorded world. Making it changes nothing that was there before. */
export interface Plan {
  readonly slots: ReadonlyMap<number, Slot>;
  readonly findings: readonly Finding[];
  /** The nodes that the plan has to be made again for, if they change. */
  readonly dependsOn: ReadonlySet<number>;
}

export interface PlannerParts {
  own: Journal;
  /**
   * `own`: that journal recorded the tape, so each of its objects is one node and no other. `continued`: it went on
   * from the tape, and so has the ids of the objects that were there by then. `other`: its ids mean nothing there.
   */
  recordedBy: "own" | "continued" | "other";
  origins: Origins;
  counterparts: Counterparts;
  ownership: Ownership;
  classes: ClassRegistry;
  /** What has the methods that a recorded function may be. */
  target: object;
  /** Reads this room's objects that its journal does not have. */
  reader: LiveNodes;
  rename: (value: unknown) => unknown;
  /** A function that could not be rebuilt, and was not expected to be needed, has been called. */
  onInertCall(path: string): void;
}

/** A typed node may change its length, which the array that stands for it cannot. */
export const isResized = (slot: Slot | undefined, node: WorldNode | undefined): boolean =>
  node?.type.kind === "typed" && slot?.node?.values.length !== node.values.length;
