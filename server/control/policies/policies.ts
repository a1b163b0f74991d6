import { callLabel, marksCall } from "../../../shared/calls.js";
import { DoOverError } from "../../../shared/errors.js";
import type { Call, Command, CommandName, Status } from "../../../shared/protocol.js";
import type { Fact } from "../../../shared/tape/facts.js";
import type { LiveHistory } from "../../history/live-history.js";
import { start, wait, type Task } from "../../scheduling/task.js";
import { GAME_CODE, memberOf, type Caller, type Enqueue, type Member } from "../caller.js";
import type { CommandRules } from "../command-runner.js";
import type { ControlState } from "../control-state.js";
import type { RecordingLifecycle } from "../recording-lifecycle.js";
import { actionOf } from "../refusals.js";
import { SEEKS, proposedSeek, restorePointOf, targetOf } from "../seek-target.js";
import { isStopped } from "../states.js";
import type { Transitions } from "../transitions.js";
import { letsHost } from "./authorize.js";
import { Ballot } from "./ballot.js";
import { Calls } from "./calls.js";
import { warnOfLoopholes } from "./loopholes.js";
import { Members } from "./members.js";
import { Pauses } from "./pauses.js";
import { Readiness } from "./readiness.js";
import { RefereeHold, SHOW_A_POSITION } from "./referee-hold.js";
import { StandingsLog, standingsIn } from "./standings.js";

/** What would move the position that is being voted on, or decide the vote. */
const UPSET_A_VOTE: CommandName[] = [...SEEKS, "play", "commit", "cancel", "stop"];

/** The rules of a match, beyond `authorize`. They are never rewound (C6). */
export class Policies implements CommandRules {
  readonly members: Members;
  readonly pauses: Pauses;
  readonly ballot: Ballot;
  readonly readiness: Readiness;
  private readonly hold: RefereeHold;
  private readonly standings: StandingsLog;
  private readonly calls = new Calls();

  constructor(
    private readonly control: ControlState,
    private readonly lifecycle: RecordingLifecycle,
    private readonly transitions: Transitions,
    enqueue: Enqueue,
  ) {
    const members = (this.members = new Members(control.context));
    this.pauses = new Pauses(control, members, enqueue);
    this.ballot = new Ballot(control, members, this.pauses, enqueue);
    this.readiness = new Readiness(control, members, enqueue);
    this.hold = new RefereeHold(control, members);
    control.watchers.add(() => control.state === "idle" && members.forgetAbsent());
    this.standings = new StandingsLog(control, members);
    control.watchers.add(() => this.standings.update());
    const { context } = control;
    context.onAttached = () =>
      warnOfLoopholes(context, (name) => letsHost(context.settings.authorize, name));
  }

  status(): Partial<Status> {
    const pauseEndsInMs = this.pauses.endsInMs;
    const { referee } = this.hold;
    const [vote, ready, calls] = [
      this.ballot.status(),
      this.readiness.status(),
      this.calls.status(),
    ];
    return {
      ...(pauseEndsInMs !== undefined && { pauseEndsInMs }),
      ...(vote && { vote }),
      ...(ready && { ready }),
      ...(calls && { calls }),
      ...(referee !== undefined && { referee }),
    };
  }

  /** True if a client needs no permission, false if it does. Throws if no permission would do. */
  grants(name: CommandName, member: Member): boolean {
    const { vote, resumeWhenReady } = this.control.context.settings;
    const isReferee = (): boolean => this.members.hasAuthority(member);
    this.checkOffered(name);
    const { stateData } = this.control;
    if (name === "discard" && stateData.state === "ended" && stateData.live.wasSaved) {
      const message =
        "This tape was saved during the match, so it is kept. Use `save` to finish it.";
      throw new DoOverError("unauthorized", message);
    }
    if (name === "resume" && resumeWhenReady && !isReferee()) {
      const message =
        "Play goes on when every side has said `ready`, or when a referee resumes it.";
      throw new DoOverError("unauthorized", message);
    }
    if (name !== "propose" && name !== "vote" && name !== "ready") return false;
    if (!this.members.plays(member) && !(name === "propose" && isReferee()))
      throw new DoOverError("unauthorized", `Only players can ${actionOf(name)}.`);
    return name === "ready" || !vote?.restricted;
  }

  check(command: Command, caller: Caller): void {
    if (caller.kind === "policy") return;
    this.checkOffered(command.name);
    const refusal = this.hold.refusal(command.name, memberOf(caller));
    if (refusal) throw new DoOverError("unauthorized", refusal);
    if (this.waitsForVote(command.name, memberOf(caller))) {
      const message = `Cannot ${actionOf(command.name)} now: a do-over is being voted on. Use \`vote yes\` or \`vote no\`.`;
      throw new DoOverError("wrong_state", message);
    }
  }

  isOffered(name: CommandName): boolean {
    // These are for clients only.
    return !["vote", "ready", "call"].includes(name) && this.refusalToOffer(name) === undefined;
  }

  /** A command that a member is permitted has to wait for a vote or a referee. */
  holdsBack(name: CommandName, member: Member): boolean {
    return this.waitsForVote(name, member) || this.hold.refusal(name, member) !== undefined;
  }

  /** `can` is what `authorize` has been found to permit a member. */
  notePermissions(member: Member, can: CommandName[]): void {
    if (this.members.plays(member))
      warnOfLoopholes(this.control.context, (name) => can.includes(name));
  }

  /** A command is left out of what a member is told they can do. A referee's scrub is told in the status instead. */
  hides(name: CommandName, member: Member): boolean {
    return name === "redo" ? this.holdsBack(name, member) : this.waitsForVote(name, member);
  }

  private waitsForVote(name: CommandName, member: Member | undefined): boolean {
    if (!this.ballot.isOpen) return false;
    return (
      name === "propose" || (UPSET_A_VOTE.includes(name) && !this.members.hasAuthority(member))
    );
  }

  after(command: Command, caller: Caller): void {
    this.hold.after(command.name, caller);
    if (caller.kind === "policy" || !this.members.hasAuthority(memberOf(caller))) return;
    if (UPSET_A_VOTE.includes(command.name)) this.ballot.close();
    if (SHOW_A_POSITION.includes(command.name) || command.name === "pause") this.pauses.takeOver();
    const { live } = this.control;
    if (command.name === "commit" && live && caller !== GAME_CODE)
      this.calls.answerFrom(live.tapeId, live.headTick);
  }

  /** The match has been resumed from a tape with these facts, and is paused until those with seats are back. */
  carryOn(facts: readonly Fact[], seated: readonly string[]): void {
    for (const fact of facts) if (fact.kind === "pause") this.pauses.spend(fact.side);
    this.pauses.liftLimit();
    this.members.expect(standingsIn(facts, seated));
  }

  /** The match has moved here by way of a tape. Calls whose moments came with it now belong to this recording. */
  adoptCalls(calls: readonly Call[], fromTapeId: string): void {
    const { tapeId, take, markers } = this.control.status();
    const hasCome = (call: Call): boolean =>
      call.tapeId === fromTapeId && markers.some((marker) => marksCall(marker, call));
    this.calls.adopt(calls.map((call) => (hasCome(call) ? { ...call, tapeId, take } : call)));
  }

  /** Someone has joined, come back, dropped or left. */
  membersChanged(): void {
    this.standings.update();
    this.ballot.count();
    this.readiness.count();
  }

  /** A live history never has to wait, so neither does this. */
  targetOf(place: string | number | undefined): number {
    const { scrubber, moves } = this.control;
    const live = this.control.live as LiveHistory;
    if (place === undefined) {
      if (scrubber.history) return start(restorePointOf(live, scrubber.wantedTick)) as number;
      const message = "No rewind is being shown. Say from where: `propose 5` or `propose goal`.";
      throw new DoOverError("bad_argument", message);
    }

    return start(targetOf(proposedSeek(place, live.markers), live, live.headTick, moves)) as number;
  }

  vote(yes: boolean, caller: Caller): void {
    this.ballot.cast(memberOf(caller), yes);
  }

  ready(caller: Caller): void {
    this.readiness.say(memberOf(caller));
  }

  *call(
    reason: string,
    caller: Caller,
    mark: (label: string) => Task<number | undefined>,
  ): Task<void> {
    this.calls.admit(memberOf(caller));
    const live = this.control.live as LiveHistory;
    // The capture for the marker may fail, and end the recording.
    const tick = (yield* mark(callLabel(reason))) ?? live.headTick;
    const { tapeId, take } = live;
    const timeMs = live.timeAt(tick);
    this.calls.add({ by: caller.by, reason, tapeId, take, tick, timeMs });
  }

  dismiss(id: number | undefined): void {
    this.calls.dismiss(id);
  }

  *propose(place: string | number | undefined, caller: Caller): Task<void> {
    const { control } = this;
    const live = control.live as LiveHistory;
    const target = this.targetOf(place);
    live.checkBarrier(target);
    const interrupted = !isStopped(control.stateData);
    control.autoplay.halt();
    this.transitions.beginScrub(caller);
    // The pause may have made a tick, and a full window given up the target for it.
    const tick = live.restorePointBefore(live.clamp(target));
    control.scrubber.request(tick);
    const seconds = control.context.settings.vote?.seconds ?? 0;
    const forMs = Math.min(seconds * 1000, this.pauses.endsInMs ?? Infinity);
    this.ballot.begin({ by: caller.by, tick, timeMs: live.timeAt(tick), interrupted }, forMs);
    try {
      yield* wait(control.showPending());
    } catch (error) {
      // Nobody may vote on a position that could not be shown.
      this.ballot.close();
      yield* this.transitions.cancel();
      if (interrupted && control.state === "paused") this.transitions.resume();
      throw error;
    }
  }

  private checkOffered(name: CommandName): void {
    const refusal = this.refusalToOffer(name);
    if (refusal) throw new DoOverError("wrong_state", refusal);
  }

  private refusalToOffer(name: CommandName): string | undefined {
    if (name === "arm") return this.lifecycle.armRefusal;
    const option = name === "ready" ? "resumeWhenReady" : "vote";
    if (!["propose", "vote", "ready"].includes(name) || this.control.context.settings[option])
      return undefined;
    return `This match has no policy that uses \`${name}\`: its \`${option}\` option is off.`;
  }
}
