import { parseCommand } from "../../shared/commands.js";
import { DoOverError, asDoOverError } from "../../shared/errors.js";
import { limits } from "../../shared/limits.js";
import {
  MESSAGE,
  type Command,
  type CommandMessage,
  type CommandName,
  type HelloMessage,
  type JumpMessage,
  type ReplyMessage,
  type Status,
  type StatusMessage,
} from "../../shared/protocol.js";
import type { Annotations } from "../control/annotations.js";
import type { CommandRunner, Result } from "../control/command-runner.js";
import type { Audience, ControlState } from "../control/control-state.js";
import type { Policies } from "../control/policies/policies.js";
import { actionOf } from "../control/refusals.js";
import { isSeek } from "../control/seek-target.js";
import { isPromise, start, wait, type Task } from "../scheduling/task.js";
import { TokenBucket } from "../scheduling/token-bucket.js";
import { AdminGateway } from "./admin-gateway.js";
import { backgroundError, refusalOf } from "./client-errors.js";
import { CpuBudget } from "./cpu-budget.js";
import { MarkerFeed } from "./marker-feed.js";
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

/** A status, with what tells it from another without reading every marker. */
interface Snapshot {
  readonly status: Status;
  readonly text: string;
  readonly markers: object;
}

interface PeerState {
  can: CommandName[];
  role?: string;
  /** The last status that it was sent. */
  told?: Snapshot;
  /** Set if it has asked for each marker once, and false if any hello on its socket has not. */
  markers?: MarkerFeed | false;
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
export class Gateway<Client> implements Audience {
  /** Is told of each hello, before it is answered. */
  onHello: ((peer: Peer<Client>, hello: HelloMessage) => void) | undefined;
  /** For referees who are not clients. */
  readonly admin: AdminGateway;
  private readonly peers = new Map<Peer<Client>, PeerState>();

  private lastState: Status["state"] = "idle";

  constructor(
    private readonly runner: CommandRunner,
    private readonly control: ControlState,
    private readonly policies: Policies,
    private readonly permissions: Permissions<Client>,
    annotations: Annotations,
  ) {
    const { reporter } = control.context;
    this.admin = new AdminGateway(runner, control, policies, annotations, (identity) =>
      [...this.peers.keys()].some((peer) => peer.identity === identity),
    );
    reporter.on("status", (status) => {
      const isNewState = status.state !== this.lastState;
      this.lastState = status.state;
      if (isNewState) this.probeAll(null);
      this.tellStatus();
    });
    control.audience = this;
    policies.members.onAwayChange = () => this.refresh(null);
    // The last look at the head before a position is shown.
    control.watchers.add(() => {
      const { scrubber } = control;
      if (scrubber.history && !scrubber.isOffHead) this.probeAll(null);
    });
    reporter.on("error", ({ code }) => {
      for (const [peer, { can }] of this.peers) {
        if (can.includes("stop") || can.includes("commit"))
          peer.send(MESSAGE.error, backgroundError(code));
      }
    });
  }

  /** Who is connected, in order of joining. */
  members(): Iterable<Peer<Client>> {
    return this.peers.keys();
  }

  /** Whether some client that is connected may give one of these commands. */
  anyoneMay(names: CommandName[]): boolean {
    return [...this.peers.values()].some(({ can }) => names.some((name) => can.includes(name)));
  }

  get anyoneHere(): boolean {
    return this.peers.size > 0;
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
    this.policies.members.introduce(peer);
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

  /** Someone has come or gone. `only` is who must be told what they may do, even if that is the same. */
  refresh(only: Peer<Client> | null): void {
    this.policies.members.changed();
    this.probeAll(only);
    this.policies.membersChanged();
    if (this.control.scrubber.history) this.tellStatus();
  }

  tellStatus(): void {
    if (this.peers.size === 0) return;
    const snapshot = this.snapshot();
    for (const [peer, { told }] of this.peers) {
      if (told?.text !== snapshot.text || told.markers !== snapshot.markers)
        this.sendStatus(peer, snapshot);
    }
  }

  tellJump(): void {
    const { tick, timeMs } = this.control.scrubber;
    for (const peer of this.peers.keys())
      peer.send(MESSAGE.jump, { tick, timeMs } satisfies JumpMessage);
  }

  /** Takes one of DoOver's own messages from a client. */
  receive(peer: Peer<Client>, type: string, payload: unknown): void {
    const state = this.peers.get(peer);
    state?.cpu.add(() => this.read(peer, state, type, payload));
  }

  private read(peer: Peer<Client>, state: PeerState, type: string, payload: unknown): void {
    if (type === MESSAGE.hello && state.commands.take()) {
      const { markersOnce } = Object(payload) as HelloMessage;
      state.markers = markersOnce === true && state.markers !== false && new MarkerFeed();
      this.onHello?.(peer, Object(payload) as HelloMessage);
      void start(this.probe(peer, state, true));
    }
    if (type !== MESSAGE.command) return;
    const { id, text } = Object(payload) as Partial<CommandMessage>;
    const replyId = typeof id === "number" ? id : -1;
    let command: Command | undefined;
    try {
      this.enqueue(state, (command = parseCommand(text)), replyId);
    } catch (error) {
      const { code } = asDoOverError(error, "internal", "The command failed");
      this.control.audit.refuse(command, { by: peer.identity }, code);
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
      (["list", "load", "name", "redo"].includes(command.name) && !state.readings.take())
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
      this.runner
        .execute(command, {
          kind: "client",
          by: peer.identity,
          member: peer,
          permit: (landing) => start(this.permit(peer, state, landing)),
          can: (name) => state.can.includes(name) && !this.policies.holdsBack(name, peer),
          mayRead: this.permissions.mayReadFor(peer),
        })
        .then(
          (result) => this.reply(peer, ids, result),
          (error: unknown) => this.refuse(peer, ids, error),
        );
      yield* wait(this.control.queue.whenDrained());
    }
    state.busy = false;
  }

  private *permit(peer: Peer<Client>, state: PeerState, command: Command): Task<void> {
    if (yield* this.permissions.permits(peer, command, state.can)) return;
    const { name } = command;
    const others = [...this.peers].filter(
      ([other, { can }]) => other !== peer && can.includes(name),
    );
    const roles = others.map(([{ client }]) => this.policies.members.roleOf(client));
    const advice = roles.includes("host")
      ? " Ask its host."
      : roles.includes("referee")
        ? " Ask a referee."
        : "";
    const refusal = `You are not allowed to ${actionOf(name)} in this match.${advice}`;
    const proposes = (isSeek(command) || name === "commit") && state.can.includes("propose");
    throw new DoOverError(
      "unauthorized",
      proposes ? `${refusal} Put a do-over to the vote with \`propose 5\`.` : refusal,
    );
  }

  /** Asks `authorize` again what each client may do, and tells those for whom that has changed. */
  private probeAll(alsoTell: Peer<Client> | null): void {
    for (const [peer, state] of this.peers) void start(this.probe(peer, state, alsoTell === peer));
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
    if (changed) this.policies.notePermissions(peer, can);
    if (changed || (tell && !slow)) this.sendStatus(peer);
  }

  private roleOf({ client }: Peer<Client>): string | undefined {
    const { members } = this.policies;
    return members.hasRoles ? members.roleOf(client) : undefined;
  }

  private snapshot(): Snapshot {
    const status = this.control.status();
    return {
      status,
      text: JSON.stringify({ ...status, markers: [] }),
      markers: this.control.markers,
    };
  }

  /** A status as one client gets it. Any markers that it lacks are sent first. */
  private viewOf(peer: Peer<Client>, { markers, can }: PeerState, status: Status): Status {
    const edit = markers && markers.next(this.control.markers);
    if (edit) peer.send(MESSAGE.markers, edit);
    const { warnings, ...rest } = status;
    return {
      ...rest,
      ...(markers && { markers: [] }),
      ...(warnings && can.includes("commit") && { warnings }),
    };
  }

  private sendStatus(peer: Peer<Client>, snapshot = this.snapshot()): void {
    const state = this.peers.get(peer);
    const nowMs = this.control.context.clock.now();
    if (!state) return;
    const role = (state.role = this.roleOf(peer));
    const { policies } = this;
    const pausesLeft = policies.pauses.left(peer);

    state.told = snapshot;
    peer.send(MESSAGE.status, {
      status: this.viewOf(peer, state, snapshot.status),
      you: peer.identity,
      can: state.can.filter((name) => !policies.hides(name, peer)),
      nowMs,
      ...(role && { role }),
      ...(pausesLeft !== undefined && { pausesLeft }),
    } satisfies StatusMessage);
  }

  private reply(peer: Peer<Client>, ids: number[], result: Result): void {
    const state = this.peers.get(peer);
    if (!state) return;
    const isList = Array.isArray(result);
    const status = this.viewOf(peer, state, isList ? this.control.status() : result);
    for (const id of ids)
      peer.send(MESSAGE.reply, {
        id,
        status,
        ...(isList && { tapes: result }),
      } satisfies ReplyMessage);
  }

  private refuse(peer: Peer<Client>, ids: number[], cause: unknown): void {
    const error = refusalOf(cause, this.control.context.reporter);
    if (this.peers.has(peer))
      for (const id of ids) peer.send(MESSAGE.reply, { id, error } satisfies ReplyMessage);
  }
}
