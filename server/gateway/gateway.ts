import { parseCommand } from "../../shared/commands.js";
import { DoOverError, asDoOverError } from "../../shared/errors.js";
import { limits } from "../../shared/limits.js";
import {
  MESSAGE,
  type Command,
  type CommandMessage,
  type CommandName,
  type ReplyMessage,
  type Status,
  type StatusMessage,
} from "../../shared/protocol.js";
import type { Result } from "../control/command-runner.js";
import type { ControlState } from "../control/control-state.js";
import type { MatchPort } from "../control/match-port.js";
import type { Policies } from "../control/policies/policies.js";
import { isSeek } from "../control/seek-target.js";
import { isPromise, start, wait, type Task } from "../scheduling/task.js";
import { TokenBucket } from "../scheduling/token-bucket.js";
import { CpuBudget } from "./cpu-budget.js";
import type { Permissions } from "./permissions.js";

/** A connected client, on any transport. */
export interface Peer<Client> {
  /** What `authorize` and `canRead` are given. */
  readonly client: Client;
  readonly identity: string;
  send(type: string, payload: unknown): void;
}

/** A queued command, and the messages that it will answer. */
interface Waiting {
  command: Command;
  ids: number[];
}

interface PeerState {
  can: CommandName[];
  role?: string;
  /** Its own commands are run one at a time, so that a flood cannot crowd others out. */
  waiting: Waiting[];
  busy: boolean;
  readonly commands: TokenBucket;
  /** For `list` and `load`, which read whole tapes. */
  readonly readings: TokenBucket;
  probes: number;
  readonly cpu: CpuBudget;
}

/** Speaks the wire protocol to clients: takes their commands, and keeps them told of the status (C7). */
export class Gateway<Client> {
  private readonly peers = new Map<Peer<Client>, PeerState>();

  private lastState: Status["state"] = "idle";

  constructor(
    private readonly match: MatchPort,
    private readonly control: ControlState,
    private readonly policies: Policies,
    private readonly permissions: Permissions<Client>,
  ) {
    const { reporter } = match;
    reporter.on("status", (status) => {
      const isNewState = status.state !== this.lastState;
      this.lastState = status.state;
      if (isNewState) this.refresh();
      else for (const peer of this.peers.keys()) this.sendStatus(peer, status);
    });
    // The last look at the head before a position is shown.
    control.watchers.add(() => {
      const { scrubber } = control;
      if (!scrubber.history || scrubber.isOffHead) return;
      for (const [peer, state] of this.peers) void start(this.probe(peer, state, false));
    });
    reporter.on("error", ({ code, message }) => {
      for (const [peer, { can }] of this.peers) {
        if (can.includes("stop") || can.includes("commit"))
          peer.send(MESSAGE.error, { code, message });
      }
    });
  }

  /** Who is connected, in order of joining. */
  members(): Iterable<Peer<Client>> {
    return this.peers.keys();
  }

  add(peer: Peer<Client>): void {
    this.peers.set(peer, {
      can: [],
      waiting: [],
      busy: false,
      commands: new TokenBucket(limits.commandBurst, limits.commandsPerSecond),
      readings: new TokenBucket(limits.tapeReadings, 1),
      probes: 0,
      cpu: new CpuBudget(),
    });
    this.policies.members.introduce(peer.client);
    this.refresh(peer);
    this.policies.pauses.returned(peer);
  }

  /** A client's connection was lost, as opposed to closed on purpose. */
  dropped(peer: Peer<Client>): void {
    const isBack = (): boolean =>
      [...this.peers.keys()].some((other) => other !== peer && other.identity === peer.identity);
    if (this.peers.has(peer)) this.policies.pauses.dropped(peer, isBack);
  }

  remove(peer: Peer<Client>): void {
    this.peers.get(peer)?.cpu.stop();
    if (this.peers.delete(peer)) this.refresh(null);
  }

  /** Asks `authorize` again what each client may do. `only` is who must be told even if that is the same. */
  refresh(only?: Peer<Client> | null): void {
    for (const [peer, state] of this.peers)
      void start(this.probe(peer, state, only === undefined || only === peer));
    if (only !== undefined) this.policies.membersChanged();
  }

  /** Takes one of DoOver's own messages from a client. */
  receive(peer: Peer<Client>, type: string, payload: unknown): void {
    const state = this.peers.get(peer);
    state?.cpu.add(() => this.read(peer, state, type, payload));
  }

  private read(peer: Peer<Client>, state: PeerState, type: string, payload: unknown): void {
    if (type === MESSAGE.hello && state.commands.take()) void start(this.probe(peer, state, true));
    if (type !== MESSAGE.command) return;
    const { id, text } = Object(payload) as Partial<CommandMessage>;
    const replyId = typeof id === "number" ? id : -1;
    let command: Command | undefined;
    try {
      this.enqueue(state, (command = parseCommand(text)), replyId);
    } catch (error) {
      const { code } = asDoOverError(error, "internal", "The command failed");
      this.match.auditRefusal(command, peer.identity, code);
      this.refuse(peer, [replyId], error);
    }
    if (!state.busy) void start(this.drain(peer, state));
  }

  private enqueue(state: PeerState, command: Command, id: number): void {
    const last = state.waiting.at(-1);
    const isAbsolute =
      command.name === "seek" || (command.name === "to" && typeof command.args[0] === "number");
    if (
      isAbsolute &&
      last &&
      isSeek(last.command) &&
      last.ids.length < limits.queuedCommands ** 2
    ) {
      last.command = command;
      last.ids.push(id);
    } else if (
      state.waiting.length >= limits.queuedCommands ||
      !(isSeek(command) || state.commands.take()) ||
      (["list", "load"].includes(command.name) && !state.readings.take())
    ) {
      throw new DoOverError(
        "rate_limited",
        "Too many commands at once. Wait a second, then try again.",
      );
    } else {
      state.waiting.push({ command, ids: [id] });
    }
  }

  private *drain(peer: Peer<Client>, state: PeerState): Task<void> {
    state.busy = true;
    for (let next = state.waiting.shift(); next; next = state.waiting.shift()) {
      const { command, ids } = next;
      this.match
        .execute(command, {
          kind: "client",
          by: peer.identity,
          member: peer,
          permit: (landing) => start(this.permissions.permit(peer, landing, state.can)),
          mayRead: (tape) => this.permissions.mayRead(peer, tape),
        })
        .then(
          (result) => this.reply(peer, ids, result),
          (error: unknown) => this.refuse(peer, ids, error),
        );
      yield* wait(this.control.queue.whenDrained());
    }
    state.busy = false;
  }

  private *probe(peer: Peer<Client>, state: PeerState, tell: boolean): Task<void> {
    const turn = ++state.probes;
    const asking = start(this.permissions.list(peer, state.can));
    const slow = isPromise(asking);
    // The status does not wait for a slow `authorize`. What it permits follows.
    if (slow && tell) this.sendStatus(peer);
    const can = yield* wait(asking);
    const changed = String(can) !== String(state.can) || this.roleOf(peer) !== state.role;
    if (turn !== state.probes) return;
    state.can = can;
    if (changed || (tell && !slow)) this.sendStatus(peer);
  }

  private roleOf({ client }: Peer<Client>): string | undefined {
    const { members } = this.policies;
    return members.hasRoles ? members.roleOf(client) : undefined;
  }

  private sendStatus(peer: Peer<Client>, status = this.control.status()): void {
    const state = this.peers.get(peer);
    const nowMs = this.match.clock.now();
    if (!state) return;
    const role = (state.role = this.roleOf(peer));
    const { policies } = this;
    const pausesLeft = policies.pauses.left(peer);

    peer.send(MESSAGE.status, {
      status,
      you: peer.identity,
      can: state.can.filter((name) => !policies.waitsForVote(name, peer)),
      nowMs,
      ...(role && { role }),
      ...(pausesLeft !== undefined && { pausesLeft }),
    } satisfies StatusMessage);
  }

  private reply(peer: Peer<Client>, ids: number[], result: Result): void {
    const answer = Array.isArray(result)
      ? { status: this.control.status(), tapes: result }
      : { status: result };
    if (this.peers.has(peer))
      for (const id of ids) peer.send(MESSAGE.reply, { id, ...answer } satisfies ReplyMessage);
  }

  private refuse(peer: Peer<Client>, ids: number[], cause: unknown): void {
    const { code, message } = asDoOverError(cause, "internal", "The command failed");
    if (this.peers.has(peer))
      for (const id of ids)
        peer.send(MESSAGE.reply, { id, error: { code, message } } satisfies ReplyMessage);
  }
}
