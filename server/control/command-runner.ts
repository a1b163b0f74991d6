import { DoOverError, asDoOverError } from "../../shared/errors.js";
import type { Command, Status, TapeSummary } from "../../shared/protocol.js";
import { SERVER, type Caller, type Enqueue } from "./caller.js";
import type { MatchContext } from "./match-context.js";
import { RecordingLifecycle } from "./recording-lifecycle.js";
import { ControlState } from "./control-state.js";
import { checkState } from "./states.js";
import { Policies } from "./policies/policies.js";
import type { History } from "../history/history.js";
import { readableTapes } from "../history/tape-history.js";
import { Transitions } from "./transitions.js";
import { isSeek, targetOf, type Seek } from "./seek-target.js";
import type { LiveHistory } from "../history/live-history.js";
import { watchShutdown } from "./shutdown.js";
import { isPromise, wait, type Awaitable, type Task } from "../scheduling/task.js";
import { Throttle } from "../scheduling/throttle.js";
import { visitHead } from "./head-visit.js";

export type Result = Status | TapeSummary[];

/** Takes commands from anywhere, and runs them in turn. */
export class CommandRunner {
  readonly control: ControlState;
  readonly lifecycle: RecordingLifecycle;
  readonly policies: Policies;
  /** A replay has the other commands succeed and do nothing. */
  obeys: (command: Command) => boolean = () => true;
  /** Hears of a command from server code as it is given, while the caller is still on the stack. */
  onGameCommand: (command: Command) => void = () => undefined;
  private readonly transitions: Transitions;
  private readonly throttle: Throttle;
  /** Whose command is running. */
  private caller: Caller = { by: SERVER };
  private disposed = false;

  constructor(readonly context: MatchContext) {
    this.control = new ControlState(context);
    this.lifecycle = new RecordingLifecycle(this.control);
    this.transitions = new Transitions(this.control, this.lifecycle);
    this.throttle = new Throttle(() => this.control.showPending());
    const policies = (this.policies = new Policies(this.control, this.transitions, this.enqueue));
    this.control.policyStatus = () => policies.status();
    this.control.beforePause = () => policies.pauses.begin(this.caller);
    watchShutdown(this.control);
  }

  readonly enqueue: Enqueue = (work) => {
    if (this.lifecycle.disposing) return;
    this.control.queue
      .add(() => work((command, reason, by = SERVER) => this.perform(command, { by, reason })))
      .catch((error: unknown) => this.context.reporter.fault(error));
  };

  execute(command: Command, caller: Caller = { by: SERVER }): Promise<Result> {
    if (!caller.permit) this.onGameCommand(command);
    return this.control.queue.add(() => this.perform(command, caller));
  }

  /** Marks the head as a position that no commit may go back past. */
  barrier(label: string): Promise<Status> {
    const { control, lifecycle } = this;
    return control.queue.add(function* () {
      checkState("mark", control.state, "set a barrier");
      // What the game has just done, such as a payout, has to lie before the barrier.
      lifecycle.capture(false);
      control.live?.mark(label, control.live.headTick, true);
      control.audit.begin({ name: "mark", args: [label] }, { by: SERVER, reason: "barrier" });
      control.audit.end();
      yield* wait(control.announce());
      return control.status();
    });
  }

  visitHead(patienceMs?: number): () => void {
    return visitHead(this.control, this.lifecycle, patienceMs);
  }

  /** Cancels any scrub and stops, for good. Only the fate of the tape can be decided afterwards. */
  shutDown(): Awaitable<void> {
    const { control, lifecycle, context } = this;
    lifecycle.disposing = true;
    control.queue.add(() => this.leave()).catch((error: unknown) => context.reporter.fault(error));
    return control.queue.whenDrained();
  }

  private *leave(): Task<void> {
    const { control } = this;
    this.disposed = true;
    try {
      if (control.state === "reviewing") yield* this.transitions.cancel();
      if (control.live) yield* this.stop();
    } finally {
      // Even a world that cannot be put back has a tape worth keeping.
      control.scrubber.endInPlace();
      if (control.live) this.lifecycle.end(control.live);
    }
  }

  private *perform(given: Command, caller: Caller): Task<Awaitable<Result>> {
    const { control } = this;
    const { by } = caller;
    const before = control.by;
    const refused = (cause: unknown): DoOverError => {
      const error = asDoOverError(cause, "internal", `\`${given.name}\` failed`);
      control.audit.refuse(given, caller, error.code);
      return error;
    };
    if (!this.obeys(given)) return control.status();
    this.caller = caller;
    try {
      if (this.disposed && !["save", "discard", "status", "list"].includes(given.name)) {
        throw new DoOverError("wrong_state", "The room has been disposed.");
      }
      if (caller.permit) yield* wait(caller.permit({ ...given, ...(yield* this.landing(given)) }));
      this.policies.check(given, caller);
      if (given.name === "arm" && this.context.settings.save === "always") this.lifecycle.moveOn();
      checkState(given.name, control.state);
      control.audit.begin(given, caller);
      if (given.name !== "status" && given.name !== "list") control.by = by;
      const result = yield* this.dispatch(given, caller);
      control.audit.end();
      if (!isSeek(given)) this.policies.after(given, caller);
      if (isPromise(result)) result.then(undefined, refused);
      return result ?? control.status();
    } catch (error) {
      control.by = before;
      throw refused(error);
    } finally {
      if (control.by !== before || !caller.permit || !isSeek(given)) control.announce();
    }
  }

  /** Where a command would land, for whoever authorizes it. */
  private *landing(command: Command): Task<{ targetTick?: number }> {
    const { scrubber } = this.control;
    if (command.name === "commit" && scrubber.history) return { targetTick: scrubber.wantedTick };
    try {
      if (command.name === "propose")
        return { targetTick: this.policies.targetOf(command.args[0]) };
      return isSeek(command) && this.control.live
        ? { targetTick: yield* this.targetOf(command) }
        : {};
    } catch {
      // It is refused again, with the reason, if the client is allowed to know.
      return {};
    }
  }

  private targetOf(command: Seek): Task<number> {
    const { scrubber, live } = this.control;
    const history = scrubber.history ?? (live as LiveHistory);
    return targetOf(command, history, scrubber.history ? scrubber.wantedTick : history.headTick);
  }

  /** What it returns, if anything, is the command's result in place of the status. */
  private *dispatch(command: Command, caller: Caller): Task<Awaitable<Result> | void> {
    const { control, lifecycle, transitions, context } = this;
    const { by, mayRead = () => true } = caller;
    if (isSeek(command)) return yield* this.seek(command, caller);
    switch (command.name) {
      case "arm":
        return lifecycle.arm();
      case "stop":
        return yield* this.stop();
      case "pause":
        return transitions.pause(by);
      case "resume":
        return transitions.resume();
      case "commit":
        return yield* transitions.commit(by);
      case "cancel":
        return yield* transitions.cancel();
      case "mark":
        return yield* this.mark(command.args[0], caller);
      case "status":
        return;
      case "save":
        if (control.live) lifecycle.capture(false);
        return lifecycle.save((control.stateData as { live: LiveHistory }).live, command.args[0]);
      case "discard":
        return lifecycle.discard();
      case "list":
        return readableTapes(context.store, mayRead);
      case "load":
        return yield* transitions.load(command.args[0], by, mayRead);
      case "play":
        return control.autoplay.play(control.scrubber.history as History);
      case "speed":
        control.autoplay.speed = command.args[0];
        return;
      case "propose":
        return yield* this.policies.propose(command.args[0], caller);
      case "vote":
        return this.policies.ballot.cast(caller, command.args[0]);
      case "ready":
        return this.policies.readiness.say(caller);
    }
  }

  private *seek(command: Seek, caller: Caller): Task<Awaitable<Status>> {
    const { control } = this;
    // Found first, so that a seek to an unknown marker does not pause the match.
    let tick = yield* this.targetOf(command);
    if (!control.scrubber.history) {
      this.transitions.beginScrub(caller.by);
      tick = yield* this.targetOf(command);
    }
    control.scrubber.request(tick);
    // Before the seek is shown, so that no status has a vote on some other position.
    this.policies.after(command, caller);
    const shown = caller.permit ? this.throttle.run() : control.showPending();
    return isPromise(shown) ? shown.then(() => control.status()) : control.status();
  }

  private *mark(label: string, { permit }: Caller): Task<void> {
    const { scrubber } = this.control;
    // A hook that is visiting the head means what it has just done there.
    const isVisitor = !permit && scrubber.visited;
    if (isVisitor) this.lifecycle.capture(false);
    else yield* wait(this.control.showPending());
    const { live } = this.control;
    live?.mark(label, scrubber.history && !isVisitor ? scrubber.tick : live.headTick);
  }

  private *stop(): Task<void> {
    const { control, lifecycle } = this;
    if (control.scrubber.history) yield* this.transitions.cancel();
    lifecycle.capture(false, true);
    if (control.live) lifecycle.end(control.live);
  }
}
