import { DoOverError, asDoOverError } from "../../shared/errors.js";
import type { Command, Status, TapeSummary } from "../../shared/protocol.js";
import { SERVER, type Commander, type InTurn } from "./caller.js";
import type { Core } from "./match-context.js";
import { Lifecycle } from "./recording-lifecycle.js";
import { Machine } from "./control-state.js";
import { checkState } from "./states.js";
import { Policies } from "./policies/policies.js";
import type { Reel } from "../history/history.js";
import { readableTapes } from "../history/tape-history.js";
import { Rewinds } from "./transitions.js";
import { isSeek, targetOf, type Seek } from "./seek-target.js";
import type { Session } from "../history/live-history.js";
import { watchShutdown } from "./shutdown.js";
import { isPromise, wait, type Maybe, type Task } from "../scheduling/task.js";
import { Throttle } from "../scheduling/throttle.js";
import { visitHead } from "./head-visit.js";

export type Result = Status | TapeSummary[];

/** Takes commands from anywhere, and runs them in turn. */
export class Controller {
  readonly machine: Machine;
  readonly lifecycle: Lifecycle;
  readonly policies: Policies;
  /** A replay has the other commands succeed and do nothing. */
  obeys: (command: Command) => boolean = () => true;
  /** Hears of a command from server code as it is given, while the caller is still on the stack. */
  onGameCommand: (command: Command) => void = () => undefined;
  private readonly rewinds: Rewinds;
  private readonly throttle: Throttle;
  /** Whose command is running. */
  private commander: Commander = { by: SERVER };
  private disposed = false;

  constructor(readonly core: Core) {
    this.machine = new Machine(core);
    this.lifecycle = new Lifecycle(this.machine);
    this.rewinds = new Rewinds(this.machine, this.lifecycle);
    this.throttle = new Throttle(() => this.machine.settle());
    const policies = (this.policies = new Policies(this.machine, this.rewinds, this.inTurn));
    this.machine.policyStatus = () => policies.status();
    this.machine.beforePause = () => policies.pauses.begin(this.commander);
    watchShutdown(this.machine);
  }

  readonly inTurn: InTurn = (work) => {
    if (this.lifecycle.disposing) return;
    this.machine.queue
      .add(() => work((command, reason, by = SERVER) => this.perform(command, { by, reason })))
      .catch((error: unknown) => this.core.reporter.fault(error));
  };

  execute(command: Command, commander: Commander = { by: SERVER }): Promise<Result> {
    if (!commander.permit) this.onGameCommand(command);
    return this.machine.queue.add(() => this.perform(command, commander));
  }

  /** Marks the head as a position that no commit may go back past. */
  barrier(label: string): Promise<Status> {
    const { machine, lifecycle } = this;
    return machine.queue.add(function* () {
      checkState("mark", machine.phase.state, "set a barrier");
      // What the game has just done, such as a payout, has to lie before the barrier.
      lifecycle.capture(false);
      machine.session?.mark(label, machine.session.headTick, true);
      machine.audit.begin({ name: "mark", args: [label] }, { by: SERVER, reason: "barrier" });
      machine.audit.end();
      yield* wait(machine.announce());
      return machine.status();
    });
  }

  visitHead(patienceMs?: number): () => void {
    return visitHead(this.machine, this.lifecycle, patienceMs);
  }

  /** Cancels any scrub and stops, for good. Only the fate of the tape can be decided afterwards. */
  shutDown(): Maybe<void> {
    const { machine, lifecycle, core } = this;
    lifecycle.disposing = true;
    machine.queue.add(() => this.leave()).catch((error: unknown) => core.reporter.fault(error));
    return machine.queue.turn();
  }

  private *leave(): Task<void> {
    const { machine } = this;
    this.disposed = true;
    try {
      if (machine.phase.state === "reviewing") yield* this.rewinds.cancel();
      if (machine.session) yield* this.stop();
    } finally {
      // Even a world that cannot be put back has a tape worth keeping.
      machine.stage.keep();
      if (machine.session) this.lifecycle.end(machine.session);
    }
  }

  private *perform(given: Command, commander: Commander): Task<Maybe<Result>> {
    const { machine } = this;
    const { by } = commander;
    const before = machine.by;
    const refused = (cause: unknown): DoOverError => {
      const error = asDoOverError(cause, "internal", `\`${given.name}\` failed`);
      machine.audit.refuse(given, commander, error.code);
      return error;
    };
    if (!this.obeys(given)) return machine.status();
    this.commander = commander;
    try {
      if (this.disposed && !["save", "discard", "status", "list"].includes(given.name)) {
        throw new DoOverError("wrong_state", "The room has been disposed.");
      }
      if (commander.permit)
        yield* wait(commander.permit({ ...given, ...(yield* this.landing(given)) }));
      this.policies.check(given, commander);
      if (given.name === "arm" && this.core.settings.save === "always") this.lifecycle.moveOn();
      checkState(given.name, machine.phase.state);
      machine.audit.begin(given, commander);
      if (given.name !== "status" && given.name !== "list") machine.by = by;
      const result = yield* this.dispatch(given, commander);
      machine.audit.end();
      if (!isSeek(given)) this.policies.after(given, commander);
      if (isPromise(result)) result.then(undefined, refused);
      return result ?? machine.status();
    } catch (error) {
      machine.by = before;
      throw refused(error);
    } finally {
      if (machine.by !== before || !commander.permit || !isSeek(given)) machine.announce();
    }
  }

  /** Where a command would land, for whoever authorizes it. */
  private *landing(command: Command): Task<{ targetTick?: number }> {
    const { stage } = this.machine;
    if (command.name === "commit" && stage.reel) return { targetTick: stage.wantedTick };
    try {
      if (command.name === "propose")
        return { targetTick: this.policies.targetOf(command.args[0]) };
      return isSeek(command) && this.machine.session
        ? { targetTick: yield* this.targetOf(command) }
        : {};
    } catch {
      // It is refused again, with the reason, if the client is allowed to know.
      return {};
    }
  }

  private targetOf(command: Seek): Task<number> {
    const { stage, session } = this.machine;
    const reel = stage.reel ?? (session as Session);
    return targetOf(command, reel, stage.reel ? stage.wantedTick : reel.headTick);
  }

  /** What it returns, if anything, is the command's result in place of the status. */
  private *dispatch(command: Command, commander: Commander): Task<Maybe<Result> | void> {
    const { machine, lifecycle, rewinds, core } = this;
    const { by, mayRead = () => true } = commander;
    if (isSeek(command)) return yield* this.seek(command, commander);
    switch (command.name) {
      case "arm":
        return lifecycle.arm();
      case "stop":
        return yield* this.stop();
      case "pause":
        return rewinds.pause(by);
      case "resume":
        return rewinds.resume();
      case "commit":
        return yield* rewinds.commit(by);
      case "cancel":
        return yield* rewinds.cancel();
      case "mark":
        return yield* this.mark(command.args[0], commander);
      case "status":
        return;
      case "save":
        if (machine.session) lifecycle.capture(false);
        return lifecycle.save((machine.phase as { session: Session }).session, command.args[0]);
      case "discard":
        return lifecycle.discard();
      case "list":
        return readableTapes(core.store, mayRead);
      case "load":
        return yield* rewinds.load(command.args[0], by, mayRead);
      case "play":
        return machine.playback.play(machine.stage.reel as Reel);
      case "speed":
        machine.playback.speed = command.args[0];
        return;
      case "propose":
        return yield* this.policies.propose(command.args[0], commander);
      case "vote":
        return this.policies.ballot.cast(commander, command.args[0]);
      case "ready":
        return this.policies.readiness.say(commander);
    }
  }

  private *seek(command: Seek, commander: Commander): Task<Maybe<Status>> {
    const { machine } = this;
    // Found first, so that a seek to an unknown marker does not pause the match.
    let tick = yield* this.targetOf(command);
    if (!machine.stage.reel) {
      this.rewinds.beginScrub(commander.by);
      tick = yield* this.targetOf(command);
    }
    machine.stage.request(tick);
    // Before the seek is shown, so that no status has a vote on some other position.
    this.policies.after(command, commander);
    const shown = commander.permit ? this.throttle.run() : machine.settle();
    return isPromise(shown) ? shown.then(() => machine.status()) : machine.status();
  }

  private *mark(label: string, { permit }: Commander): Task<void> {
    const { stage } = this.machine;
    // A hook that is visiting the head means what it has just done there.
    const isVisitor = !permit && stage.visited;
    if (isVisitor) this.lifecycle.capture(false);
    else yield* wait(this.machine.settle());
    const { session } = this.machine;
    session?.mark(label, stage.reel && !isVisitor ? stage.tick : session.headTick);
  }

  private *stop(): Task<void> {
    const { machine, lifecycle } = this;
    if (machine.stage.reel) yield* this.rewinds.cancel();
    lifecycle.capture(false, true);
    if (machine.session) lifecycle.end(machine.session);
  }
}
