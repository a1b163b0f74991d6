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
import { Allowance } from "../scheduling/token-bucket.js";
import type { Controller, Result } from "../control/command-runner.js";
import type { Settings } from "../control/config/options.js";
import { Pacer } from "./cpu-budget.js";
import { Permissions } from "./permissions.js";
import { isSeek } from "../control/seek-target.js";
import { isPromise, start, wait, type Task } from "../scheduling/task.js";

/** A connected client, on any transport. */
export interface Peer<Client> {
  /** What `authorize` and `canRead` are given. */
  readonly client: Client;
  readonly identity: string;
  send(type: string, payload: unknown): void;
}

/** A command that is waiting its turn, and the messages that it will answer. */
interface Waiting {
  command: Command;
  ids: number[];
}

interface Visitor {
  can: CommandName[];
  role?: string;
  /** Its own commands go to the controller one at a time, so that a flood cannot crowd others out. */
  waiting: Waiting[];
  busy: boolean;
  readonly commands: Allowance;
  /** For `list` and `load`, which read whole tapes. */
  readonly readings: Allowance;
  probes: number;
  readonly pacer: Pacer;
}

/** Speaks the wire protocol to clients: takes their commands, and keeps them told of the status (C7). */
export class Gateway<Client> {
  private readonly visitors = new Map<Peer<Client>, Visitor>();
  private readonly permissions: Permissions<Client>;
  private lastState: Status["state"] = "idle";

  constructor(
    private readonly controller: Controller,
    settings: Settings<Client>,
  ) {
    this.permissions = new Permissions(controller, settings);
    const { reporter } = controller.core;
    controller.policies.members.seated = () => this.visitors.keys();
    reporter.on("status", (status) => {
      const isNewState = status.state !== this.lastState;
      this.lastState = status.state;
      if (isNewState) this.refresh();
      else for (const peer of this.visitors.keys()) this.sendStatus(peer, status);
    });
    // The last look at the head before a position is shown.
    controller.machine.watchers.add(() => {
      const { stage } = controller.machine;
      if (!stage.reel || stage.away) return;
      for (const [peer, visitor] of this.visitors) void start(this.probe(peer, visitor, false));
    });
    reporter.on("error", ({ code, message }) => {
      for (const [peer, { can }] of this.visitors) {
        if (can.includes("stop") || can.includes("commit"))
          peer.send(MESSAGE.error, { code, message });
      }
    });
  }

  add(peer: Peer<Client>): void {
    this.visitors.set(peer, {
      can: [],
      waiting: [],
      busy: false,
      commands: new Allowance(limits.commandBurst, limits.commandsPerSecond),
      readings: new Allowance(limits.tapeReadings, 1),
      probes: 0,
      pacer: new Pacer(),
    });
    this.controller.policies.members.introduce(peer.client);
    this.refresh(peer);
    this.controller.policies.pauses.returned(peer);
  }

  /** A client's connection was lost, as opposed to closed on purpose. */
  dropped(peer: Peer<Client>): void {
    const isBack = (): boolean =>
      [...this.visitors.keys()].some((other) => other !== peer && other.identity === peer.identity);
    if (this.visitors.has(peer)) this.controller.policies.pauses.dropped(peer, isBack);
  }

  remove(peer: Peer<Client>): void {
    this.visitors.get(peer)?.pacer.stop();
    if (this.visitors.delete(peer)) this.refresh(null);
  }

  /** Asks `authorize` again what each client may do. `only` is who must be told even if that is the same. */
  refresh(only?: Peer<Client> | null): void {
    for (const [peer, visitor] of this.visitors)
      void start(this.probe(peer, visitor, only === undefined || only === peer));
    if (only !== undefined) this.controller.policies.membersChanged();
  }

  /** Takes one of DoOver's own messages from a client. */
  receive(peer: Peer<Client>, type: string, payload: unknown): void {
    const visitor = this.visitors.get(peer);
    visitor?.pacer.add(() => this.read(peer, visitor, type, payload));
  }

  private read(peer: Peer<Client>, visitor: Visitor, type: string, payload: unknown): void {
    if (type === MESSAGE.hello && visitor.commands.take())
      void start(this.probe(peer, visitor, true));
    if (type !== MESSAGE.command) return;
    const { id, text } = Object(payload) as Partial<CommandMessage>;
    const replyId = typeof id === "number" ? id : -1;
    let command: Command | undefined;
    try {
      this.enqueue(visitor, (command = parseCommand(text)), replyId);
    } catch (error) {
      const { code } = asDoOverError(error, "internal", "The command failed");
      this.controller.machine.audit.refuse(command, { by: peer.identity }, code);
      this.refuse(peer, [replyId], error);
    }
    if (!visitor.busy) void start(this.drain(peer, visitor));
  }

  private enqueue(visitor: Visitor, command: Command, id: number): void {
    const last = visitor.waiting.at(-1);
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
      visitor.waiting.length >= limits.queuedCommands ||
      !(isSeek(command) || visitor.commands.take()) ||
      (["list", "load"].includes(command.name) && !visitor.readings.take())
    ) {
      throw new DoOverError(
        "rate_limited",
        "Too many commands at once. Wait a second, then try again.",
      );
    } else {
      visitor.waiting.push({ command, ids: [id] });
    }
  }

  private *drain(peer: Peer<Client>, visitor: Visitor): Task<void> {
    visitor.busy = true;
    for (let next = visitor.waiting.shift(); next; next = visitor.waiting.shift()) {
      const { command, ids } = next;
      this.controller
        .execute(command, {
          by: peer.identity,
          member: peer,
          permit: (landing) => start(this.permissions.permit(peer, landing, visitor.can)),
          mayRead: (tape) => this.permissions.mayRead(peer, tape),
        })
        .then(
          (result) => this.reply(peer, ids, result),
          (error: unknown) => this.refuse(peer, ids, error),
        );
      yield* wait(this.controller.machine.queue.turn());
    }
    visitor.busy = false;
  }

  private *probe(peer: Peer<Client>, visitor: Visitor, tell: boolean): Task<void> {
    const turn = ++visitor.probes;
    const asking = start(this.permissions.list(peer, visitor.can));
    const slow = isPromise(asking);
    // The status does not wait for a slow `authorize`. What it permits follows.
    if (slow && tell) this.sendStatus(peer);
    const can = yield* wait(asking);
    const changed = String(can) !== String(visitor.can) || this.roleOf(peer) !== visitor.role;
    if (turn !== visitor.probes) return;
    visitor.can = can;
    if (changed || (tell && !slow)) this.sendStatus(peer);
  }

  private roleOf({ client }: Peer<Client>): string | undefined {
    const { members } = this.controller.policies;
    return members.hasRoles ? members.roleOf(client) : undefined;
  }

  private sendStatus(peer: Peer<Client>, status = this.controller.machine.status()): void {
    const visitor = this.visitors.get(peer);
    const nowMs = this.controller.core.clock.now();
    if (!visitor) return;
    const role = (visitor.role = this.roleOf(peer));
    const { policies } = this.controller;
    const pausesLeft = policies.pauses.left(peer);
    const commander = { by: peer.identity, member: peer };
    peer.send(MESSAGE.status, {
      status,
      you: peer.identity,
      can: visitor.can.filter((name) => !policies.waitsForVote(name, commander)),
      nowMs,
      ...(role && { role }),
      ...(pausesLeft !== undefined && { pausesLeft }),
    } satisfies StatusMessage);
  }

  private reply(peer: Peer<Client>, ids: number[], result: Result): void {
    const answer = Array.isArray(result)
      ? { status: this.controller.machine.status(), tapes: result }
      : { status: result };
    if (this.visitors.has(peer))
      for (const id of ids) peer.send(MESSAGE.reply, { id, ...answer } satisfies ReplyMessage);
  }

  private refuse(peer: Peer<Client>, ids: number[], cause: unknown): void {
    const { code, message } = asDoOverError(cause, "internal", "The command failed");
    if (this.visitors.has(peer))
      for (const id of ids)
        peer.send(MESSAGE.reply, { id, error: { code, message } } satisfies ReplyMessage);
  }
}
