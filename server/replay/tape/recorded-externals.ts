import { randomUUID } from "node:crypto";
import { REDACTED } from "../../../shared/world/plain.js";
import { CallCounter } from "../../colyseus/inputs/external-calls.js";
import type { Answer } from "../../colyseus/inputs/types.js";
import { RANDOM_UUID, onWallClock } from "../../time/globals.js";

interface Waiting {
  name: string;
  key: string;
  settle(answer: Answer): void;
  askLive(): void;
}

export function outcomeOf({ value, error }: Answer): unknown {
  if (error) throw Object.assign(new Error(error.message), error);
  return value;
}

/** Hands a game's `external` calls what they gave when the tape was made. */
export class RecordedExternals {
  private readonly calls = new CallCounter();
  private readonly waiting: Waiting[] = [];
  private readonly used = new WeakSet<Answer>();
  /** The last answer of each name that was not a promise. */
  private readonly lastImmediate = new Map<string, Answer>();

  constructor(private readonly remark: (note: string) => void) {}

  /** `recorded` are the answers that came on the way to `tick`. `live` asks the outside world. */
  ask(name: string, tick: number, recorded: Answer[], live?: () => unknown): unknown {
    const nth = this.calls.next(name, 1, tick);
    const unused = recorded.filter((answer) => answer.name === name && !this.used.has(answer));
    const immediate = unused.find((answer) => !answer.asked);
    if (immediate) this.used.add(immediate);
    if (name === RANDOM_UUID && (immediate?.value ?? REDACTED) === REDACTED) {
      this.remark("An id from `crypto.randomUUID` is not on the tape, so a new one was made.");
      return onWallClock(() => randomUUID());
    }
    if (immediate) {
      this.lastImmediate.set(name, immediate);
      return outcomeOf(immediate);
    }
    const last = this.lastImmediate.get(name);
    if (last) {
      this.remark(
        `"${name}" was asked more often than on the tape, and got its last answer again.`,
      );
      return outcomeOf(last);
    }
    const key = `${tick}/${nth}`;
    return new Promise<Answer>((settle, fail) => {
      const askLive = (): void =>
        void (async () => live?.())().then((value) => settle({ name, value }), fail);
      this.waiting.push({ name, key, settle, askLive });
    }).then(outcomeOf);
  }

  /** The match goes live, so the outside world is asked what has not been answered by now. */
  askLive(): void {
    for (const call of this.waiting.splice(0)) call.askLive();
  }

  awaits({ name }: Answer): boolean {
    return this.waiting.some((call) => call.name === name);
  }

  /** An answer has come. If today's code asked at another tick, its oldest call gets it. */
  give(answer: Answer): void {
    const { name, asked = [] } = answer;
    const calls = this.waiting.filter((call) => call.name === name);
    const call = calls.find(({ key }) => key === `${asked[1]}/${asked[2]}`) ?? calls[0];
    if (!call) return this.remark(`Nothing was waiting for an answer to "${name}".`);
    this.used.add(answer);
    this.waiting.splice(this.waiting.indexOf(call), 1);
    call.settle(answer);
  }
}
