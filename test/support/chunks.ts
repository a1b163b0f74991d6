import { onTestFinished } from "vitest";
import { Chunk } from "../../server/graph/settled-chunks.js";

/** Has a small world's still objects settle, as a large one's do, until the test ends. */
export function useChunksOf(cells: number) {
  const usual = Chunk.cells;
  Chunk.cells = cells;
  onTestFinished(() => void (Chunk.cells = usual));
}
