import { newTapeId } from "../../../server/stores/tape-id.js";
import { Sample } from "../../shared/tape/sample.js";

export const START = Date.UTC(2026, 2, 14);
export const HOUR_MS = 3_600_000;

/** An id with no random letters, in which a search would now and then find its word. */
const idOf = (n: number) => newTapeId(START + n * HOUR_MS).replace(/\w+$/, "00000000");

/** The nth match of a league that plays one an hour. Ann plays in every third, and Cy only watches. */
export function match(n: number, id = idOf(n)) {
  const createdAt = START + n * HOUR_MS;
  const roomName = n % 2 ? "duel" : "arena";
  const sample = new Sample({
    id,
    kind: "room",
    createdAt,
    roomName,
    roomId: `r${n}`,
    metadata: { n },
  });
  for (const identity of [n % 3 ? "bo" : "ann", "cy"]) sample.fact({ kind: "player", identity });
  sample.fact({ kind: "member", identity: "cy", role: "spectator", side: "cy" });
  return {
    id,
    bytes: sample
      .play()
      .fact({ kind: "name", name: `Match ${n}` })
      .end().bytes,
  };
}

export const numbersOf = (tapes) => tapes.map(({ metadata }) => metadata.n);
