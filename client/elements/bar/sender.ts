import { messageOf } from "../../../shared/errors.js";
import type { ErrorMessage, Status, TapeSummary } from "../../../shared/protocol.js";
import type { Remote } from "../../remote.js";
import { Seeker } from "./seeker.js";

/** After this long with no answer, the bar says so and takes no more commands. */
const PATIENCE_MS = 2000;

export type Answer = Status | TapeSummary[] | undefined;

/** Sends the bar's commands, and notices when the server does not answer. */
export class Sender {
  readonly seeker: Seeker;
  remote: Remote | undefined;
  readonly #changed: () => void;
  readonly #answered: (refusal?: ErrorMessage) => void;
  #overdue = 0;
  #stalls = 0;

  constructor(changed: () => void, answered: (refusal?: ErrorMessage) => void) {
    this.#changed = changed;
    this.#answered = answered;
    this.seeker = new Seeker(
      async (tick) => Boolean(await this.#send(`seek ${tick}`)),
      changed,
      () => !this.stalled,
    );
  }

  /** An answer is overdue, and the server has not said that it is loading. */
  get stalled(): boolean {
    return this.#overdue > 0 && !this.remote?.status.loading;
  }

  /**
   * Waits for the drag's last seek, so that a quick commit lands where the handle was left. It is
   * not sent if that seek is refused, stalls, or brings a warning that nobody has seen yet.
   */
  async run(text: string): Promise<Answer> {
    const { flight } = this.seeker;
    const warnings = (): string[] =>
      this.remote?.status.warnings?.map(({ message }) => message) ?? [];
    const [stalls, seen] = [this.#stalls, warnings()];
    if (flight && (!(await flight) || this.#stalls > stalls)) return undefined;
    if (text === "commit" && warnings().some((warning) => !seen.includes(warning)))
      return undefined;
    return this.#send(text);
  }

  async #send(text: string): Promise<Answer> {
    let overdue = false;
    const timer = setTimeout(() => {
      overdue = true;
      this.#overdue++;
      if (this.stalled) this.#stalls++;
      this.#changed();
    }, PATIENCE_MS);
    let answer: Answer;
    let refusal: ErrorMessage | undefined;
    try {
      answer = await this.remote?.run(text);
    } catch (error) {
      const { code = "internal" } = error as Partial<ErrorMessage>;
      refusal = { code, message: messageOf(error) };
    }
    clearTimeout(timer);
    if (overdue) this.#overdue--;
    this.#answered(refusal);
    this.#changed();
    return answer;
  }
}
