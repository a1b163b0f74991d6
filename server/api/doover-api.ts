import "../platform.js";
import { checkCommand, parseCommand } from "../../shared/commands.js";
import { DoOverError } from "../../shared/errors.js";
import type { Command, CommandName, Status, TapeSummary } from "../../shared/protocol.js";
import type { Settings } from "../control/config/options.js";
import type { Events } from "../control/reporter.js";
import { costliestPaths } from "../graph/diagnostics.js";
import { keepOutOfWorlds } from "../graph/opaque.js";
import type { Slice } from "../graph/slices.js";
import type { Stats } from "../history/capture-meter.js";
import { onWallClock } from "../time/globals.js";
import type { MatchTimer } from "../time/timer.js";
import { assemble, type MatchParts } from "./assemble.js";

/** What a `Recording` and the `DoOver` plugin can both do. Commands reject with a `DoOverError`. */
export class DoOverApi {
  /** @internal */
  readonly parts: MatchParts;

  /** @internal */
  constructor(settings: Settings) {
    this.parts = assemble(settings as Settings<unknown>);
    keepOutOfWorlds(this);
  }

  /** True while paused, scrubbing or reviewing: no step or match timer runs. */
  get frozen(): boolean {
    return this.parts.control.frozen;
  }

  /** True in hooks that are run again after a commit, and in a replay. Guard side effects with it. */
  get replaying(): boolean {
    const { mode, runtime } = this.parts.context;
    return mode.replaying ?? runtime?.replaying ?? false;
  }

  /** Begins a recording. Tick 0 is the world as it stands now. */
  arm(): Promise<Status> {
    return this.command("arm");
  }

  /** Ends the recording, cancelling any scrub, and unfreezes the match. */
  stop(): Promise<Status> {
    return this.command("stop");
  }

  /** Freezes the match. It also halts a countdown or a playback. */
  pause(): Promise<Status> {
    return this.command("pause");
  }

  /** Starts the countdown after which play goes on. */
  resume(): Promise<Status> {
    return this.command("resume");
  }

  /** Shows the position this many seconds before the shown one. */
  back(seconds: number): Promise<Status> {
    return this.command("back", seconds);
  }

  /** Moves the shown position by ticks: negative is back. */
  step(ticks: number): Promise<Status> {
    return this.command("step", ticks);
  }

  /** Shows the latest marker with this label, a match time in seconds, `"start"` or `"end"`. */
  to(markerOrSeconds: string | number): Promise<Status> {
    return this.command("to", markerOrSeconds);
  }

  /** Shows an exact tick. */
  seek(tick: number): Promise<Status> {
    return this.command("seek", tick);
  }

  /** Shows the position just before the latest players' moves. `commit` keeps it. */
  undo(count?: number): Promise<Status> {
    return this.command("undo", count);
  }

  /** Takes the last commit back, until play goes on. The match is then paused at its old head. */
  redo(): Promise<Status> {
    return this.command("redo");
  }

  /** Keeps the shown position and drops what came after. The match stays paused. */
  commit(): Promise<Status> {
    return this.command("commit");
  }

  /** Returns to the head, or from a review to the room's own world. */
  cancel(): Promise<Status> {
    return this.command("cancel");
  }

  /** Labels the shown position. Called in a step or a handler, it labels the world as that leaves it. */
  mark(label: string): Promise<Status> {
    return this.command("mark", label);
  }

  status(): Status {
    return this.parts.control.status();
  }

  /** Resolves once the tape is safe in the store. After `stop`, it also closes the tape. */
  save(name?: string): Promise<Status> {
    return name === undefined ? this.command("save") : this.command("save", name);
  }

  /** Deletes the tape of a recording that has ended. */
  discard(): Promise<Status> {
    return this.command("discard");
  }

  /** The tapes in the store, newest first. */
  list(): Promise<TapeSummary[]> {
    return this.command("list");
  }

  /** Reviews a saved tape here, or a discarded take of it. `commit` then starts a match from the shown tick. */
  load(id: string, options?: { take?: number }): Promise<Status> {
    return this.command("load", id, options);
  }

  /** Moves the shown position by itself, in a scrub or a review. */
  play(): Promise<Status> {
    return this.command("play");
  }

  /** Sets how fast `play` goes, from 0.25 to 4. */
  speed(times: number): Promise<Status> {
    return this.command("speed", times);
  }

  /** Runs a command as a host types it, with or without a leading `/rewind`. */
  run(text: "list"): Promise<TapeSummary[]>;
  run(text: string): Promise<Status>;
  run(text: string): Promise<Status | TapeSummary[]> {
    return this.submit(() => this.parts.runner.execute(parseCommand(text)));
  }

  /** Marks the head as a position that no commit may go back past: after a payout, say. */
  barrier(label: string): Promise<Status> {
    return this.submit(() => {
      if (typeof label !== "string" || label.trim() === "")
        throw new DoOverError("bad_argument", 'A barrier needs a label: `barrier("payout")`.');
      return this.parts.runner.barrier(checkCommand("mark", [label]).args[0] as string);
    });
  }

  /** The match's `Date.now()`. It stands still in a pause, and goes back with a rewind. */
  now(): number {
    return this.parts.context.clock.now();
  }

  /** The match's `Math.random()`, from its seed. */
  random(): number {
    return this.parts.context.clock.random();
  }

  /** Runs `work` on the real clock, timers and random numbers, in spite of `captureGlobals`. */
  outside<T>(work: () => T): T {
    return onWallClock(work);
  }

  /** Calls a method of the room, or of the world, after some match time. Unlike a closure, it survives on a tape. */
  after(delayMs: number, method: string, ...args: unknown[]): MatchTimer {
    return this.parts.context.clock.schedule(method, delayMs, args, false);
  }

  /** Like `after`, but repeats at each interval. */
  every(intervalMs: number, method: string, ...args: unknown[]): MatchTimer {
    return this.parts.context.clock.schedule(method, intervalMs, args, true);
  }

  /** Puts an event on the tape, at the tick that is being made. `data` is copied. */
  event(name: string, data?: unknown): void {
    if (typeof name !== "string" || name === "")
      throw new DoOverError("bad_argument", "An event needs a name.");
    const { live } = this.parts.control;
    if (live && this.parts.context.runtime.isTakenBack) return;
    onWallClock(() => live?.note("event", name, data));
  }

  /** Merges keys into the tape's metadata, such as the result. `data` is copied, and no rewind undoes this. */
  annotate(data: Record<string, unknown>): void {
    onWallClock(() => this.parts.annotations.add(data));
  }

  /** Runs `work`, and puts how long it took on the tape. */
  span<T>(name: string, work: () => T): T {
    const began = onWallClock(() => performance.now());
    try {
      return work();
    } finally {
      onWallClock(() => this.parts.control.live?.addSpan(String(name), performance.now() - began));
    }
  }

  /** Adds state that DoOver cannot reach to the world. */
  slice<Value>(name: string, slice: Slice<Value>): void {
    this.parts.context.slices.add(name, slice as Slice);
  }

  /** Says that an object, and all under it, does not change unless `changed` is called. It is then not compared. */
  still<T extends object>(object: T): T {
    const { context, control } = this.parts;
    context.stills.add(checkObject(object, "still"));
    control.live?.journal.still(object);
    return object;
  }

  /** Says that a still object, or one under it, changed in this tick. */
  changed(object: object): void {
    checkObject(object, "changed");
    this.parts.control.live?.journal.changed(object);
  }

  /** What the recording costs. All zero when there is none. */
  stats(): Stats {
    const { live } = this.parts.control;
    return {
      captureMs: live?.meter.meanMs ?? 0,
      objects: live?.journal.trackers.live.size ?? 0,
      windowBytes: live?.segmenter.windowBytes ?? 0,
      tapeBytes: live?.tape?.byteLength ?? 0,
      costliestPaths: live ? costliestPaths(live.journal) : [],
    };
  }

  /** Adds a listener, and returns what removes it. A listener that throws is reported as an `error`. */
  on<Name extends keyof Events>(
    name: Name,
    listener: (payload: Events[Name]) => unknown,
  ): () => void {
    return this.parts.context.reporter.on(name, listener);
  }

  private command<Result>(name: CommandName, ...args: unknown[]): Promise<Result> {
    return this.submit(() =>
      this.parts.runner.execute(checkCommand(name, args) as Command),
    ) as Promise<Result>;
  }

  /** A refusal that nobody awaits, such as `mark` after the match, is logged and must not end the process. */
  private submit<Result>(work: () => Promise<Result>): Promise<Result> {
    const { context } = this.parts;
    const result = new Promise<Result>((resolve) => {
      if (context.runtime) return resolve(work());
      throw new DoOverError(
        "wrong_state",
        "The plugin has no room yet. Give commands from `onCreate` on.",
      );
    });
    result.catch((error: DoOverError) =>
      context.reporter.log("debug", { code: error.code }, error.message),
    );
    return result;
  }
}

function checkObject(value: object, method: string): object {
  if (typeof value === "object" && value !== null) return value;
  throw new DoOverError("bad_argument", `\`${method}\` takes an object, not ${String(value)}.`);
}
