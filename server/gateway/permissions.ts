import { COMMAND_NAMES } from "../../shared/commands.js";
import { DoOverError, messageOf } from "../../shared/errors.js";
import type { Command, CommandName, TapeSummary } from "../../shared/protocol.js";
import type { Settings } from "../control/config/options.js";
import type { MatchPort } from "../control/match-port.js";
import type { Policies } from "../control/policies/policies.js";
import type { MayRead } from "../history/tape-access.js";
import { isPromise, start, wait, type Task } from "../scheduling/task.js";
import { TIMED_OUT, within } from "../scheduling/timeout.js";

/** Who is asking. */
interface Asker<Client> {
  readonly client: Client;
  readonly identity: string;
}

const AUTHORIZE_MS = 10_000;

/**
 * The older command whose effect this one has, if any. `authorize` is asked about both, so that a rule
 * which has never heard of the newer one is not got round by it.
 */
function equivalentOf(command: Command): Command | undefined {
  const { name: via, targetTick, probe } = command;
  const args = targetTick === undefined ? [] : [targetTick];
  if (command.name === "undo") return { ...command, name: "seek", args, via } as Command;
  if (command.name === "redo") return { ...command, name: "commit", args: [], via };
  if (command.name !== "name") return undefined;
  return { ...command, name: "save", args: probe ? [] : [command.args[1]], via };
}

/** What a client may do, by `authorize`, `canRead` and the policies. */
export class Permissions<Client> {
  constructor(
    private readonly match: MatchPort,
    private readonly policies: Policies,
    /** The tapes that were recorded here. */
    private readonly tapeIds: ReadonlySet<string>,
    private readonly settings: Settings<Client>,
  ) {}

  /** Whether a command is allowed. `can` is what the client could do at the head. */
  *permits(peer: Asker<Client>, command: Command, can: CommandName[]): Task<boolean> {
    const known = can.includes(command.name);
    const ask = (): Task<boolean> => this.isAllowed(peer, command);
    const answer = yield* ask();
    const mayBeRewound =
      answer !== known &&
      this.match.isOffHead &&
      (yield* this.mayOffer(peer, command.name)) !== known;
    return mayBeRewound ? yield* this.atHead(ask) : answer;
  }

  /** The commands to offer a client. `can` is what it was last offered. */
  *list(peer: Asker<Client>, can: CommandName[]): Task<CommandName[]> {
    const { isOffHead } = this.match;
    const offered = yield* this.offers(peer);
    return isOffHead && String(offered) !== String(can)
      ? yield* this.atHead(() => this.offers(peer))
      : offered;
  }

  mayReadFor(peer: Asker<Client>): MayRead {
    const { settings, tapeIds } = this;
    const { canRead } = settings;
    if (canRead) return async (tape) => (await canRead(peer.client, tape)) === true;
    return Object.assign((tape: TapeSummary) => tapeIds.has(tape.id), { only: tapeIds });
  }

  /** Throws a DoOverError of `authorize`'s own, and takes any other failure as a no. */
  private *isAllowed(peer: Asker<Client>, command: Command): Task<boolean> {
    const { authorize, save } = this.settings;
    if (save === "always" && (command.name === "stop" || command.name === "discard")) return false;
    const { policies } = this;
    if (policies.grants(command.name, peer)) return true;
    policies.members.introduce(peer);
    try {
      for (const asked of [command, equivalentOf(command)]) {
        if (!asked) break;
        const answer = authorize?.(peer.client, asked);
        const allowed = isPromise(answer) ? yield* wait(within(AUTHORIZE_MS, answer)) : answer;
        if (allowed === TIMED_OUT) throw new Error(`it gave no answer in ${AUTHORIZE_MS / 1000} s`);
        if (allowed !== true) return false;
      }
      return true;
    } catch (cause) {
      if (cause instanceof DoOverError) throw cause;
      const error = new DoOverError(
        "listener_failed",
        `\`authorize\` failed: ${messageOf(cause)}`,
        { cause },
      );
      if (!command.probe) this.match.reporter.fault(error);
      return false;
    }
  }

  /**
   * Permissions are never rewound (C6), but `authorize` may read the world. So an answer that differs
   * from the one before the scrub is asked for again with the head in place.
   */
  private *atHead<T>(ask: () => Task<T>): Task<T> {
    const leave = this.match.visitHead();
    try {
      return yield* ask();
    } finally {
      leave();
    }
  }

  private *offers(peer: Asker<Client>): Task<CommandName[]> {
    const asked = COMMAND_NAMES.map((name) => start(this.mayOffer(peer, name)));
    const answers = asked.some(isPromise) ? yield* wait(Promise.all(asked)) : asked;
    return COMMAND_NAMES.filter((_, i) => answers[i]);
  }

  private *mayOffer(peer: Asker<Client>, name: CommandName): Task<boolean> {
    try {
      return yield* this.isAllowed(peer, { name, args: [], probe: true } as Command);
    } catch {
      return false;
    }
  }
}
