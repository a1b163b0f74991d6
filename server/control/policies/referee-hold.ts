import type { CommandName } from "../../../shared/protocol.js";
import { GAME_CODE, memberOf, type Caller, type Member } from "../caller.js";
import type { ControlState } from "../control-state.js";
import { SEEKS } from "../seek-target.js";
import type { Members } from "./members.js";

/** A referee who gives one of these takes the scrub over. */
export const SHOW_A_POSITION: CommandName[] = [...SEEKS, "play", "load"];

/** What would move or end the position that a referee is showing. */
const MOVE_A_SCRUB: CommandName[] = [
  ...SEEKS,
  "play",
  "speed",
  "pause",
  "commit",
  "cancel",
  "stop",
  "propose",
];

/** Keeps players from overruling a referee's scrub, and a commit that a referee or a vote decided. */
export class RefereeHold {
  /** Who has moved this scrub, the latest last, and whether each is a member. One who uses the admin routes is not. */
  private readonly holders = new Map<string, boolean>();
  private lastCommitIsRuling = false;

  constructor(
    control: ControlState,
    private readonly members: Members,
  ) {
    control.watchers.add(() => {
      if (control.state !== "scrubbing" && control.state !== "reviewing") this.holders.clear();
    });
  }

  /** Whose scrub it is. It is nobody's once its referees have left, so that the match is not stuck. */
  get referee(): string | undefined {
    const isHere = (by: string): boolean =>
      this.members.everyone().some((one) => one.identity === by);
    return [...this.holders].findLast(([by, isMember]) => !isMember || isHere(by))?.[0];
  }

  /** Why a member may not give a command now, if they may not. */
  refusal(name: CommandName, member: Member | undefined): string | undefined {
    const reason =
      name === "redo" && this.lastCommitIsRuling
        ? "That do-over was decided by a referee or a vote. Only a referee can take it back."
        : MOVE_A_SCRUB.includes(name) && this.referee !== undefined
          ? "A referee is looking at the match. Only a referee can move or end this rewind."
          : undefined;
    return reason && !this.members.hasAuthority(member) ? reason : undefined;
  }

  /** A command has been carried out. Game code may rewind for a host to commit, so its scrub is nobody's. */
  after(name: CommandName, caller: Caller): void {
    const member = memberOf(caller);
    const isReferee = caller !== GAME_CODE && this.members.hasAuthority(member);
    if (name === "commit") this.lastCommitIsRuling = isReferee;
    if (name === "propose") this.holders.clear();
    if (!SHOW_A_POSITION.includes(name) || !isReferee || caller.kind === "policy") return;
    this.holders.delete(caller.by);
    this.holders.set(caller.by, member !== undefined);
  }
}
