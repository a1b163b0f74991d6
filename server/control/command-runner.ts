import { DoOverError, asDoOverError } from "../../shared/errors.js";
import type { Command, CommandName, Status, TapeSummary } from "../../shared/protocol.js";
import type { History } from "../history/history.js";
import type { LiveHistory } from "../history/live-history.js";
import { readableTapes } from "../history/tape-access.js";
import { isPromise, wait, type Awaitable, type Task } from "../scheduling/task.js";
import { Throttle } from "../scheduling/throttle.js";
import { GAME_CODE, SERVER, type Caller, type Enqueue } from "./caller.js";
import type { ControlState } from "./control-state.js";
import type { MatchContext } from "./match-context.js";
import type { RecordingLifecycle } from "./recording-lifecycle.js";
import { withUsableAdvice } from "./refusals.js";
import { isSeek, noteOn, restorePointOf, targetOf, type Seek } from "./seek-target.js";
import { checkState, worksIn } from "./states.js";
import type { Transitions } from "./transitions.js";

export type Result = Status | TapeSummary[];

/** What the runner asks of the rules of a match. `policies/` implements it. */
export interface CommandRules {
  /** Throws if a rule stands in the way of a command that is permitted. */
  check(command: Command, caller: Caller): void;
  /** Whether server code has any use for a command in this match. */
  isOffered(name: CommandName): boolean;
  /** A command has been carried out. */
  after(command: Command, caller: Caller): void;
  /** Where a proposal would land. */
  targetOf(place: string | number | undefined): number;
  propose(place: string | number | undefined, caller: Caller): Task<void>;
  vote(yes: boolean, caller: Caller): void;
  ready(caller: Caller): void;
  /** `mark` labels the position, and gives its tick. */
  call(
    reason: string,
    caller: Caller,
    mark: (label: string) => Task<number | undefined>,
  ): Task<void>;
  dismiss(id: number | undefined): void;
}

/** Where a seek lands, and the position that it was worked out from. */
interface Landing {
  tick: number;
  from?: number;
}

/** Runs commands one at a time: has each authorized, checks it against the state, audits it and carries it out. */
export class CommandRunner {
  private readonly context: MatchContext;
  /** Paces the restores that clients ask for, so that a drag cannot delay other rooms. */
  private readonly throttle = new Throttle(() => this.control.showPending());
  private disposed = false;

  constructor(
    private readonly control: ControlState,
    private readonly lifecycle: RecordingLifecycle,
    private readonly transitions: Transitions,
    private readonly policies: CommandRules,
  ) {
    this.context = control.context;
  }

  readonly enqueue: Enqueue = (work) => {
    if (this.lifecycle.disposing) return;
    this.control.queue
      .add(() =>
        work((command, reason, by = SERVER) =>
          this.perform(command, { kind: "policy", by, reason }),
        ),
      )
      .catch((error: unknown) => this.context.reporter.fault(error));
  };

  execute(command: Command, caller: Caller = GAME_CODE): Promise<Result> {
    if (this.context.runtime.isTakenBack) return Promise.resolve(this.control.status());
    if (caller.kind === "server") this.context.runtime.onGameCommand?.(command);
    return this.control.queue.add(() => this.perform(command, caller));
  }

  /** Marks the head as a position that no commit may go back past. */
  barrier(label: string): Promise<Status> {
    const { control, lifecycle } = this;
    if (this.context.runtime.isTakenBack) return Promise.resolve(control.status());
    return control.queue.add(function* () {
      checkState("mark", control.state, "set a barrier");
      // What the game has just done, such as a payout, has to lie before the barrier.
      lifecycle.capture("change");
      control.live?.mark(label, control.live.headTick, true);
      control.audit.begin({ name: "mark", args: [label] }, { by: SERVER, reason: "barrier" });
      control.audit.end();
      yield* wait(control.announce());
      return control.status();
    });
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
      const isUsable = (name: CommandName): boolean =>
        worksIn(name, control.state) &&
        (caller.kind === "client" ? caller.can(name) : this.policies.isOffered(name));
      return withUsableAdvice(error, isUsable);
    };
    if (this.context.mode.obeys?.(given) === false) return control.status();
    try {
      if (this.disposed && !["save", "discard", "status", "list", "name"].includes(given.name)) {
        throw new DoOverError("wrong_state", "The room has been disposed.");
      }
      if (caller.kind === "server") caller.checkCurrent?.();
      const landing = caller.kind === "client" ? yield* this.tryLanding(given) : undefined;
      if (caller.kind === "client")
        yield* wait(caller.permit({ ...given, ...(landing && { targetTick: landing.tick }) }));
      this.policies.check(given, caller);
      if (given.name === "arm" && this.context.settings.save === "always") this.lifecycle.moveOn();
      checkState(given.name, control.state);
      control.audit.begin(given, caller);
      if (given.name !== "status" && given.name !== "list") control.by = by;
      const result = yield* isSeek(given)
        ? this.seek(given, caller, landing)
        : this.dispatch(given, caller);
      control.audit.end();
      if (!isSeek(given)) this.policies.after(given, caller);
      if (isPromise(result))
        return result.then(undefined, (error) => Promise.reject(refused(error)));
      return result ?? control.status();
    } catch (error) {
      control.by = before;
      throw refused(error);
    } finally {
      if (control.by !== before || caller.kind !== "client" || !isSeek(given)) control.announce();
    }
  }

  /** Where a command would land, for whoever authorizes it. */
  private *tryLanding(command: Command): Task<Landing | undefined> {
    const { scrubber, live } = this.control;

    if (command.name === "commit" && scrubber.history)
      return { tick: yield* restorePointOf(scrubber.history, scrubber.wantedTick) };
    if (command.name === "redo") return this.transitions.redoTarget;
    try {
      if (command.name === "propose") return { tick: this.policies.targetOf(command.args[0]) };
      return isSeek(command) && live ? yield* this.landingOf(command) : undefined;
    } catch {
      // It is refused again, with the reason, if the client is allowed to know.
      return undefined;
    }
  }

  private *landingOf(command: Seek): Task<Landing> {
    const { scrubber, moves } = this.control;
    const live = this.control.live as LiveHistory;
    const from = scrubber.history ? scrubber.wantedTick : live.headTick;
    return { from, tick: yield* targetOf(command, scrubber.history ?? live, from, moves) };
  }

  /** What it returns, if anything, is the command's result in place of the status. */
  private *dispatch(
    command: Exclude<Command, Seek>,
    caller: Caller,
  ): Task<Awaitable<Result> | void> {
    const { control, lifecycle, transitions, context } = this;
    const mayRead = caller.kind === "client" ? caller.mayRead : (): boolean => true;
    switch (command.name) {
      case "arm":
        return lifecycle.arm();
      case "stop":
        return yield* this.stop();
      case "pause":
        return transitions.pause(caller);
      case "resume":
        return transitions.resume();
      case "commit":
        return yield* transitions.commit(caller.by);
      case "redo":
        return yield* transitions.redo(caller);
      case "cancel":
        return yield* transitions.cancel();
      case "mark":
        return void (yield* this.mark(command.args[0], caller));
      case "status":
        return;
      case "save":
        return this.save(command.args[0], caller);
      case "name":
        lifecycle.capture("change");
        return lifecycle.name(...command.args);
      case "discard":
        return lifecycle.discard();
      case "list":
        return readableTapes(context.store, mayRead);
      case "load":
        return yield* transitions.load(command.args, caller, mayRead);
      case "play":
        return control.autoplay.play(control.scrubber.history as History);
      case "speed":
        control.autoplay.speed = command.args[0];
        return;
      case "propose":
        return yield* this.policies.propose(command.args[0], caller);
      case "vote":
        return this.policies.vote(command.args[0], caller);
      case "ready":
        return this.policies.ready(caller);
      case "call":
        return yield* this.policies.call(command.args[0] ?? "", caller, (label) =>
          this.mark(label, caller),
        );
      case "dismiss":
        return this.policies.dismiss(command.args[0]);
    }
  }

  private *seek(
    command: Seek,
    caller: Caller,
    landing: Landing | undefined,
  ): Task<Awaitable<Status>> {
    const { control } = this;
    // Found first, so that a seek to an unknown marker does not pause the match.
    landing ??= yield* this.landingOf(command);
    this.transitions.beginScrub(caller);
    // Play may have gone on while `authorize` was asked, and a pause records what has just changed.
    if (landing.from !== control.scrubber.wantedTick) landing = yield* this.landingOf(command);
    control.scrubber.request(landing.tick);
    // Before the seek is shown, so that no status has a vote on some other position.
    this.policies.after(command, caller);
    const shown = caller.kind === "client" ? this.throttle.run() : control.showPending();
    const note = noteOn(command, control.scrubber.history as History);
    const answer = (): Status => ({ ...control.status(), ...(note && { note }) });
    return isPromise(shown) ? shown.then(answer) : answer();
  }

  private save(name: string | undefined, caller: Caller): Promise<Status> {
    const { control, lifecycle } = this;
    // Someone who is still answering the last match's question does not mean the one that has begun since.
    const id = caller.kind === "client" ? lifecycle.unnamedTapeId : undefined;
    if (id !== undefined && name !== undefined) return lifecycle.name(id, name);
    lifecycle.capture("change");
    return lifecycle.save((control.stateData as { live: LiveHistory }).live, name);
  }

  private *mark(label: string, caller: Caller): Task<number | undefined> {
    const { scrubber } = this.control;
    // A hook that is visiting the head means what it has just done there.
    const isVisitor = caller.kind !== "client" && scrubber.visited;
    if (isVisitor || !scrubber.history) this.lifecycle.capture("change");
    else yield* wait(this.control.showPending());
    const { live } = this.control;
    const tick = scrubber.history && !isVisitor ? scrubber.tick : live?.headTick;
    live?.mark(label, tick as number, false, caller.kind === "client" ? caller.by : undefined);
    return tick;
  }

  private *stop(): Task<void> {
    const { control, lifecycle } = this;
    if (control.scrubber.history) yield* this.transitions.cancel();
    lifecycle.capture("thorough");
    if (control.live) lifecycle.end(control.live);
  }
}
