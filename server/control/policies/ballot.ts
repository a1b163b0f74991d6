import { DoOverError } from "../../../shared/errors.js";
import type { Vote } from "../../../shared/protocol.js";
import type { Task } from "../../scheduling/task.js";
import type { Enqueue, Member, Run } from "../caller.js";
import type { ControlState } from "../control-state.js";
import type { Members } from "./members.js";
import type { Pauses } from "./pauses.js";

export interface Proposal extends Pick<Vote, "by" | "tick" | "timeMs"> {
  /** It stopped play, so play goes on when it is decided. */
  interrupted: boolean;
}

interface Open extends Proposal {
  /** Those who were playing when it opened, and what each has said. One who leaves counts again on coming back. */
  answers: Map<string, boolean | undefined>;
  readonly forMs: number;
  endsAt: number;
  timer?: NodeJS.Timeout;
  /** It has been waiting for a voter who is away, so its time starts again when that is over. */
  isHeld?: boolean;
}

/** A do-over by vote. */
export class Ballot {
  private open: Open | undefined;

  constructor(
    private readonly control: ControlState,
    private readonly members: Members,
    private readonly pauses: Pauses,
    private readonly enqueue: Enqueue,
  ) {
    control.watchers.add(() => control.state !== "scrubbing" && this.close());
  }

  get isOpen(): boolean {
    return this.open !== undefined;
  }

  /** A vote is open, and play goes on when it is over. */
  get interruptedPlay(): boolean {
    return this.open?.interrupted === true;
  }

  status(): Vote | undefined {
    if (!this.open) return undefined;
    const { by, tick, timeMs, endsAt } = this.open;
    const answers = this.answersOfVoters(this.open);
    const saying = (answer: boolean): string[] =>
      [...answers.keys()].filter((voter) => answers.get(voter) === answer);
    const voters = answers.size;
    const share = this.control.context.settings.vote?.majority ?? 0;
    // Two thirds of three is two, whatever the last bit of the product.
    const needed = Math.max(Math.floor(voters / 2) + 1, Math.ceil(voters * share - 1e-9));
    const endsInMs = Math.max(0, Math.ceil(endsAt - performance.now()));
    return { by, tick, timeMs, yes: saying(true), no: saying(false), needed, voters, endsInMs };
  }

  /** The proposed position is being shown. The proposer is counted as for it. */
  begin(proposal: Proposal, forMs: number): void {
    const answers = new Map<string, boolean | undefined>();
    for (const { identity } of this.members.players())
      answers.set(identity, identity === proposal.by || undefined);
    this.open = { ...proposal, answers, forMs, endsAt: 0 };
    this.startTimer(this.open);
    this.count();
  }

  cast(member: Member | undefined, yes: boolean): void {
    if (!this.open) {
      throw new DoOverError("wrong_state", "There is no vote now. Begin one with `propose 5`.");
    }
    if (!member || !this.open.answers.has(member.identity)) {
      const message = "Only those who were playing when this vote began have a say in it.";
      throw new DoOverError("unauthorized", message);
    }
    this.open.answers.set(member.identity, yes);
    this.count();
  }

  /** Acts on the answers if they decide it, or if it is `expired`. */
  count(expired?: Open): void {
    if (this.open) this.enqueue((run) => this.decide(run, expired));
  }

  close(): void {
    clearTimeout(this.open?.timer);
    this.open = undefined;
  }

  private startTimer(open: Open): void {
    clearTimeout(open.timer);
    open.timer = setTimeout(() => this.count(open), open.forMs);
    open.endsAt = performance.now() + open.forMs;
  }

  private answersOfVoters({ answers }: Open): Open["answers"] {
    const here = new Set(this.members.players().map(({ identity }) => identity));
    return new Map([...answers].filter(([voter]) => here.has(voter)));
  }

  private *decide(run: Run, expired: Open | undefined): Task<void> {
    const { open, control } = this;
    if (!open) return;
    const wasHeld = open.isHeld;
    open.isHeld = [...open.answers].some(
      ([voter, answer]) => answer === undefined && this.members.isAway(voter),
    );
    const restarts = open.isHeld ? open === expired : wasHeld;
    if (restarts) this.startTimer(open);
    if (open.isHeld) return control.announce();
    const { yes, no, needed, voters } = this.status() as Vote;
    const passed = yes.length >= needed;
    if (!passed && voters - no.length >= needed && (restarts || open !== expired))
      return control.announce();
    this.close();
    const reason = `the vote ${passed ? "passed" : "failed"}, ${yes.length} of ${voters} for`;
    try {
      if (passed) yield* run({ name: "commit", args: [] }, reason, open.by);
    } finally {
      // Also when the commit was refused, as by a barrier that was set meanwhile.
      if (control.state === "scrubbing") yield* run({ name: "cancel", args: [] }, reason);
      const waits = passed && control.context.settings.resumeWhenReady;
      if (open.interrupted && !waits && control.state === "paused")
        yield* this.pauses.goOn(run, reason);
    }
  }
}
