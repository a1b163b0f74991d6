import { findMismatches } from "../../../shared/world/mismatch.js";
import type { Mismatch, Nodes, Start } from "../../../shared/world/mismatch.js";
import { nodeOf, valueAt, type Value, type World } from "../../../shared/world/node.js";

/** The game's own values come first, since a difference there says the most. */
const GAME = [["world", "state"], ["world"], ["slices"], ["extras"]];
const TIMERS = [
  ["room", "timers"],
  ["match", "timers"],
];
const DRAWS = ["match", "draws"];
const SEATS = ["room", "seats"];

export interface CompareOptions {
  most?: number;
  /** The generator was given a new seed at this tick, after it was recorded. */
  reseeded?: boolean;
}

/** Where two rooms' worlds differ. Who is connected, and what each is sent, are no part of that. */
export function compareRooms(
  expected: Nodes,
  actual: Nodes,
  { most, reseeded }: CompareOptions = {},
): Mismatch[] {
  const [a, b] = [expected as World, actual as World];
  const seated = nodeOf(a, valueAt(a, SEATS))?.keys ?? [];
  const userData = seated.map((sessionId): Value[] => [...SEATS, sessionId, "userData"]);
  const paths: Value[][] = [...GAME, ...userData, ...TIMERS, ...(reseeded ? [] : [DRAWS])];
  const starts = paths.map((path): Start => ({
    path: path[0] === "world" ? path.slice(1) : path,
    expected: valueAt(a, path),
    actual: valueAt(b, path),
  }));
  return findMismatches(expected, actual, starts, most);
}
