import type { NodeType } from "../../shared/world/node.js";

/** Who and what stands for the things that a tape could only name. */
export interface StandIns {
  /** Session ids on the tape, and those of the same players here. */
  renames: Map<string, string>;
  /** Objects for particular nodes, such as a seat's client. */
  byId: Map<number, unknown>;
  /** Objects for whatever has one of these type names, such as the room. */
  byName: Map<string, unknown>;
  /** An object for some other thing that was kept by reference, if the runtime knows its type. */
  byType?(type: NodeType, id: number): unknown;
}
