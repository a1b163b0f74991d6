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
  /** Those who were playing when it opened and have not left, and what each has said. */
  answers: Map<string, boolean | undefined>;
  endsAt: number;
  timer: NodeJS.Timeout;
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

  status(): Vote | undefined {
    if (!this.open) return undefined;
    const { by, tick, timeMs, answers, endsAt } = this.open;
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
    const timer = setTimeout(() => this.count(open), forMs);
    const open = { ...proposal, answers, endsAt: performance.now() + forMs, timer };
    this.open = open;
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

  private *decide(run: Run, expired: Open | undefined): Task<void> {
    const { open, control } = this;
    if (!open) return;
    const here = new Set(this.members.players().map(({ identity }) => identity));
    for (const voter of open.answers.keys()) if (!here.has(voter)) open.answers.delete(voter);
    const { yes, no, needed, voters } = this.status() as Vote;
    const passed = yes.length >= needed;
    if (!passed && voters - no.length >= needed && open !== expired) return control.announce();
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
