import { concatBytes } from "../../../shared/bytes.js";
import { mapPooled } from "../pool.js";

/** An object or a file that holds a tape's bytes from `start` up to `end`. */
export interface Piece {
  name: string;
  start: number;
  end: number;
}

/** The fewest pieces that run on from `start` without a gap. Retries leave pieces that overlap. */
export function cover(pieces: readonly Piece[], start = 0): Piece[] {
  const chosen: Piece[] = [];
  const reach = (back: number): number => chosen.at(-back)?.end ?? start;
  for (const piece of pieces.toSorted((a, b) => a.start - b.start || b.end - a.end)) {
    if (piece.start > reach(1)) break;
    if (piece.end <= reach(1)) continue;
    if (piece.start <= reach(2)) chosen.pop();
    chosen.push(piece);
  }
  return chosen;
}

export const endOf = (covering: readonly Piece[]): number => covering.at(-1)?.end ?? 0;

/** Reads a range from what `cover` chose. */
export async function readPieces(
  covering: readonly Piece[],
  offset: number,
  length: number,
  read: (name: string, offset: number, length: number) => Promise<Uint8Array>,
): Promise<Uint8Array> {
  const reads: Parameters<typeof read>[] = [];
  let at = offset;
  for (const { name, start, end } of covering) {
    const until = Math.min(end, offset + length);
    if (start > at || until <= at) continue;
    reads.push([name, at - start, until - at]);
    at = until;
  }
  if (at < offset + length) throw new Error(`its bytes from ${at} on are missing`);
  return concatBytes(await mapPooled(reads, (range) => read(...range)));
}
