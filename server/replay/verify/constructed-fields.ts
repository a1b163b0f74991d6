import type { Room } from "@colyseus/core";
import type { Nodes } from "../../../shared/world/mismatch.js";
import { snapshotOf } from "../../graph/live-world.js";
import type { RoomClass } from "../headless/sandbox.js";
import { compareRooms } from "../tape/compare.js";
import { CheckedRoom } from "./checked-room.js";
import { SOURCES, type SourcePositions } from "./nondeterminism-watch.js";
import type { VerifySettings } from "./types.js";

/** Far enough that a clock, a count of seconds and a date all differ. */
const SKEW = 123_456_789;
const MOST_COMPARED = 1000;

/**
 * The paths whose value at the first tick came from the real clock or from chance, before the room had
 * DoOver. It constructs the room twice more: with the answers that it got, and with others.
 */
export function fieldsThatVary<R extends Room>(
  Class: RoomClass<R>,
  settings: VerifySettings<R>,
  answers: SourcePositions,
  firstWorld: Nodes,
): string[] {
  const [same, skewed] = [0, SKEW].map((skew) => {
    const room = new CheckedRoom(Class, settings, (watch) => {
      for (const source of SOURCES) watch.move(source, answers[source] + skew);
    });
    try {
      const journal = room.headless.parts.context.beginJournal();
      const world = snapshotOf(journal);
      journal.trackers.clear();
      return world;
    } finally {
      room.release();
    }
  });
  const differing = (other: Nodes): string[] =>
    compareRooms(same, other, { most: MOST_COMPARED }).map(({ path }) => path);
  const setLater = differing(firstWorld);
  return differing(skewed).filter((path) => !setLater.includes(path));
}
