import type { Fact } from "../../../shared/tape/facts.js";
import type { WatchedTape } from "../../../shared/watch/edge.js";

/** Their audit entries are written in order, just after the markers that they make. */
const MARKING = /^(mark|call|redo)\b/;

/** A marker can be put on a tick that was played long ago, so its tick does not say how new it is. */
export class MarkerDelay {
  /** How many facts the tape had by each time, on `performance.now()`. */
  private readonly reads: { facts: number; at: number }[] = [];

  constructor(private readonly tape: WatchedTape) {
    tape.shownFacts = 0;
  }

  /** Shows the markers that had been made by `at`. */
  release(at: number): void {
    const { tape, reads } = this;
    const { facts } = tape.file.contents;
    if (facts.length > (reads.at(-1)?.facts ?? tape.shownFacts))
      reads.push({ facts: facts.length, at: performance.now() });
    while (reads.length > 0) {
      const index = tape.shownFacts;
      if (facts[index].kind === "marker" && reads[0].at > at && madeBy(facts, index) > at) return;
      if (++tape.shownFacts === reads[0].facts) reads.shift();
    }
  }
}

/** The latest that a marker can have been made, by what the recording machine's clock says. */
function madeBy(facts: Fact[], index: number): number {
  for (let i = index + 1; i < facts.length; i++) {
    const fact = facts[i];
    if (fact.kind === "audit" && !fact.refused && MARKING.test(fact.command))
      return performance.now() - (Date.now() - fact.at);
  }
  return Infinity;
}
