import type { Answer } from "../colyseus/inputs/types.js";
import type { RunMode } from "../control/run-mode.js";
import { outcomeOf } from "../replay/tape/recorded-externals.js";

interface Recorded {
  answer: Answer;
  /** The tick in which it was asked. */
  tick: number;
  /** How many answers had come before it. */
  index: number;
}

/** What `external` told each player's `onJoin`, to be told again to their stand-in's. */
export class JoinAnswers {
  private readonly answers: Recorded[] = [];
  private readonly joins = new Map<string, Omit<Recorded, "answer">>();

  /** Both of these are called in the order of the tape. */
  addJoin(sessionId: string, tick: number): void {
    this.joins.set(sessionId, { tick, index: this.answers.length });
  }

  addAnswer(answer: Answer, tick: number): void {
    this.answers.push({ answer, tick: answer.asked?.[1] ?? tick, index: this.answers.length });
  }

  /** Gives the first unused answer to a question since that join. With none, as for a join before the tape, it asks. */
  askFor(sessionId: string, used: Set<Answer>): NonNullable<RunMode["ask"]> {
    const join = this.joins.get(sessionId);
    const since = this.answers
      .filter(({ tick, index }) => join && index >= join.index && tick >= join.tick)
      // Promises need not be kept in the order in which they were made.
      .sort((a, b) => a.tick - b.tick || (a.answer.asked?.[2] ?? 0) - (b.answer.asked?.[2] ?? 0))
      .map(({ answer }) => answer);
    return (name, work, live) => {
      const answer = since.find((one) => one.name === name && !used.has(one));
      if (!answer) return live(name, work);
      used.add(answer);
      return answer.asked ? Promise.resolve(answer).then(outcomeOf) : outcomeOf(answer);
    };
  }
}
