import { randomUUID } from "node:crypto";
import type {
  CommandAnswer,
  MatchDetails,
  Participant,
  Secrets,
  Seen,
} from "../../shared/admin.js";
import { DoOverError, type ErrorCode } from "../../shared/errors.js";
import type { Command, Status } from "../../shared/protocol.js";
import type { Annotations } from "../control/annotations.js";
import type { CommandRunner } from "../control/command-runner.js";
import type { ControlState } from "../control/control-state.js";
import type { Policies } from "../control/policies/policies.js";
import { historyOf } from "../control/status.js";
import type { History } from "../history/history.js";
import { wait } from "../scheduling/task.js";
import { lookAtMatch } from "./look.js";

/** A match as a referee outside the room reaches it. Whoever calls this has authorized them. */
export class AdminGateway {
  /** Not the tape's id, because a recording may have no tape. */
  private readonly historyIds = new WeakMap<History, string>();

  constructor(
    private readonly runner: CommandRunner,
    private readonly control: ControlState,
    private readonly policies: Policies,
    private readonly annotations: Annotations,
    private readonly isConnected: (identity: string) => boolean,
  ) {}

  describe(withAudit: boolean): MatchDetails & { status: Status } {
    const { stateData, audit } = this.control;
    const earlier = stateData.state === "idle" ? undefined : stateData.live.tape?.earlier;
    return {
      status: this.control.status(),
      takeId: this.takeId(),
      firstTick: stateData.state === "idle" ? 0 : stateData.live.segmenter.oldestTick,
      players: this.participants(),
      metadata: this.annotations.metadata(),
      ...(withAudit && { audit: audit.latest(earlier?.audit) }),
    };
  }

  async execute(
    command: Command,
    by: string,
    reason?: string,
    seen: Seen = {},
  ): Promise<CommandAnswer> {
    const checkCurrent = (): void => this.checkCurrent(seen);
    const result = await this.runner.execute(command, { kind: "server", by, reason, checkCurrent });
    const tapes = Array.isArray(result) ? result : undefined;
    const status = Array.isArray(result) ? this.control.status() : result;
    // A command that was queued behind this one may have made a new take already.
    const isCurrent = status.take === this.control.status().take;
    return { status, ...(isCurrent && { takeId: this.takeId() }), ...(tapes && { tapes }) };
  }

  /** Puts a command that was refused before it got here in the audit log. */
  auditRefusal(command: Command | undefined, by: string, code: ErrorCode): void {
    this.control.audit.refuse(command, { by }, code);
  }

  /** A tape of the stretch around a tick. The players notice nothing. */
  look(tick: number, secrets: Secrets | undefined, takeId?: string): Promise<Uint8Array> {
    const { control } = this;
    const begin = (): Promise<Uint8Array> => {
      this.checkCurrent({ takeId });
      const { stateData } = control;
      if (stateData.state !== "idle" && stateData.state !== "reviewing")
        return lookAtMatch(stateData.live, tick, secrets);
      const why = stateData.state === "idle" ? "is not being recorded" : "is reviewing a tape";
      throw new DoOverError("wrong_state", `There is nothing to look at: the room ${why}.`);
    };
    // In the queue, so that no commit is half done. The queue does not wait for the copy.
    return control.queue.add(function* () {
      yield* wait(undefined);
      return begin();
    });
  }

  private takeId(): string | null {
    const history = historyOf(this.control.stateData);
    if (!history) return null;
    if (!this.historyIds.has(history)) this.historyIds.set(history, randomUUID());
    return `${this.historyIds.get(history)}.${history.take}`;
  }

  private checkCurrent({ takeId, tick }: Seen): void {
    const { scrubber, live, by } = this.control;
    if (takeId !== undefined && takeId !== this.takeId()) {
      const message =
        "A do-over or a new recording has replaced the take that you were looking at, so nothing was done. Look again.";
      throw new DoOverError("stale", message);
    }
    const shown = scrubber.history ? scrubber.wantedTick : live?.headTick;
    if (tick !== undefined && tick !== shown) {
      const message = `The players are no longer shown tick ${tick}, so nothing was done. The last command came from ${by ?? "nobody"}.`;
      throw new DoOverError("stale", message);
    }
  }

  private participants(): Participant[] {
    const { members, pauses } = this.policies;
    const hasTeams = this.control.context.settings.team !== undefined;
    return members.everyone().map((member) => {
      const plays = members.plays(member);
      const pausesLeft = plays ? pauses.left(member) : undefined;
      return {
        identity: member.identity,
        role: members.roleOf(member.client),
        ...(hasTeams && plays && { side: members.sideOf(member) }),
        connected: this.isConnected(member.identity),
        ...(pausesLeft !== undefined && { pausesLeft }),
      };
    });
  }
}
