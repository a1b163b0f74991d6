import { DoOverError } from "../../../shared/errors.js";
import type { TapeSummary } from "../../../shared/protocol.js";
import { timeFrom, type TapeQuery } from "../../../shared/tape/query.js";
import { timeOfId } from "../tape-id.js";

/** Where a tape stands in a list. */
export interface Position {
  id: string;
  time: number;
}

/** An id that tells the time is believed, so that a page can be chosen before any summary is read. */
export const positionOf = ({ id, createdAt }: TapeSummary): Position => ({
  id,
  time: timeOfId(id) ?? createdAt,
});

export const newestFirst = (a: Position, b: Position): number =>
  b.time - a.time || (a.id < b.id ? 1 : a.id > b.id ? -1 : 0);

/** Tests a query's `after` and `before`. `tapes` has at least those whose ids tell no time. */
export function rangeOf(
  { after, before = Infinity }: TapeQuery,
  tapes: readonly Position[],
): (position: Position) => boolean {
  const earliest = after === undefined ? -Infinity : timeFrom(after);
  const id = typeof before === "string" ? before : "";
  const time = timeOfId(id) ?? tapes.find((tape) => tape.id === id)?.time;
  const cursor = time === undefined ? { id: "", time: timeFrom(before) } : { id, time };
  if (Number.isNaN(cursor.time)) {
    const message = `before is ${JSON.stringify(id.slice(0, 60))}. Give the id of a tape that is listed, or a time such as 2026-03-14.`;
    throw new DoOverError("bad_argument", message);
  }
  return (position) => position.time >= earliest && newestFirst(cursor, position) < 0;
}
