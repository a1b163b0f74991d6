import type { CommandName } from "../../shared/protocol.js";
import { isPromise } from "../scheduling/task.js";
import type { MatchClock } from "../time/clock.js";
import { inMatch, onWallClock } from "../time/globals.js";
import type { MatchPort } from "./match-port.js";
import { SEEKS } from "./seek-target.js";

/** How long a seek waits for an async handler, which may be waiting for the frozen clock itself. */
const HANDLER_PATIENCE_MS = 2000;

/** Commands that wait for the head to be free. */
const NEED_THE_HEAD: CommandName[] = [
  ...SEEKS,
  "commit",
  "redo",
  "cancel",
  "stop",
  "load",
  "propose",
];

/** Runs the game's callbacks: on match time, with commands deferred until each has finished. */
export class CallbackRunner {
  /** How many runs of callbacks are under way that must make one tick, which no rewind may split. */
  gatherings = 0;
  private depth = 0;
  /** How many message handlers are in the middle of an `await`. */
  private waitingHandlers = 0;
  /** The running callback has given a command that it may be about to await, so nothing can wait for it. */
  private yields = false;

  constructor(
    private readonly match: MatchPort,
    /** What `Date`, `Math.random` and the global timers answer to in the game's code, if not the wall. */
    public globals: MatchClock | undefined,
    /** Is given what the game's code throws, which is then rethrown. */
    readonly onThrow: (error: unknown) => void,
  ) {
    this.stepping = false;
  }

  /** Whether a step loop makes the ticks. Without one, each callback that changes the world does (T4). */
  get stepping(): boolean {
    return !this.match.moves.turnBased;
  }

  set stepping(stepping: boolean) {
    this.match.moves.turnBased = !stepping;
  }

  get running(): boolean {
    return this.depth > 0;
  }

  /** A message, a hook or a timer. It is followed to the end of any promise that it returns. */
  run<T>(work: () => T): T {
    const result = this.runUntracked(work);
    if (!isPromise(result) || this.yields || this.match.isOffHead) return result;
    // What it does after its `await` belongs to the head, so a seek waits for it.
    const leave = this.match.visitHead(HANDLER_PATIENCE_MS);
    return this.contain(Promise.resolve(result).finally(leave)) as T;
  }

  /** As `run`, for the handler of a player's message. If it changes the world, that is a move. */
  runMove<T>(work: () => T): T {
    const { match } = this;
    const handled = (): void => onWallClock(() => match.moves.handled());
    const headTick = match.recording?.headTick ?? 0;

    match.moves.begin();
    return this.run(() => {
      try {
        const result = work();
        if (!isPromise(result)) return result;
        const endAwait = match.noteAwait(headTick);
        this.waitingHandlers++;
        return Promise.resolve(result).finally(() => {
          this.waitingHandlers--;
          handled();
          this.finish();
          endAwait();
        }) as T;
      } finally {
        handled();
      }
    });
  }

  /** As `run`, but no seek waits for it. */
  runUntracked<T>(work: () => T): T {
    const result = this.enter(work, false);
    return isPromise(result) ? (this.follow(result, () => this.finish()) as T) : result;
  }

  onCommand(name: CommandName): void {
    if (this.running) this.yields ||= NEED_THE_HEAD.includes(name);
    else if (name === "mark" && this.waitingHandlers > 0) this.letHandlerFinish();
  }

  /** A step, which always makes a tick. */
  step<T>(work: () => T): T {
    const result = this.enter(work, true);
    return isPromise(result) ? (this.follow(result) as T) : result;
  }

  /** Like `run`, against the head even while a position is shown (C5). */
  atHead<T>(work: (leaveEarly: () => void) => T): T {
    const endVisit = this.match.visitHead();
    const leave = (): void => {
      // A join or a leave may change any part of the world.
      this.match.wantRestorePoint();
      endVisit();
    };
    let result: T;
    try {
      result = this.runUntracked(() => work(leave));
    } catch (error) {
      leave();
      throw error;
    }
    if (isPromise(result) && !this.yields)
      return this.contain(Promise.resolve(result).finally(leave)) as T;
    leave();
    return result;
  }

  /** For game code that ran outside any callback, such as the end of an async one. */
  finish(): void {
    if (this.stepping || this.gatherings > 0 || this.depth > 0) return;
    onWallClock(() => this.match.capture("change"));
  }

  /** Holds commands back until the code that is running, after an `await`, has done the rest of its work. */
  private letHandlerFinish(): void {
    const { match } = this;
    match.enqueue(function* () {
      yield Promise.resolve();
      match.moves.handled();
    });
  }

  private follow(result: PromiseLike<unknown>, then?: () => void): Promise<unknown> {
    const failed = (error: unknown): never => {
      this.onThrow(error);
      throw error;
    };
    return this.contain(Promise.resolve(result).catch(failed).finally(then));
  }

  private contain(result: Promise<unknown>): Promise<unknown> {
    if (this.match.mode.containsErrors) result.catch(() => undefined);
    return result;
  }

  private enter<T>(work: () => T, isStep: boolean): T {
    const { match } = this;
    const began = isStep ? performance.now() : 0;
    return match.runAtomically(() => {
      if (this.depth++ === 0) this.yields = false;
      try {
        return this.globals ? inMatch(this.globals, work) : onWallClock(work);
      } catch (error) {
        this.onThrow(error);
        throw error;
      } finally {
        this.depth--;
        if (isStep) {
          match.noteStep(performance.now() - began);
          match.capture("step");
        } else this.finish();
      }
    });
  }
}
