import { DoOverError } from "../../shared/errors.js";
import type { Command, State, Status } from "../../shared/protocol.js";
import { planWrites, type Substitute } from "../graph/restore.js";
import { clipOf } from "../history/clip.js";
import type { Viewer } from "../history/killcam-queue.js";
import type { LiveHistory } from "../history/live-history.js";
import { wait, type Awaitable } from "../scheduling/task.js";
import type { MatchClock } from "../time/clock.js";
import type { Caller, Enqueue } from "./caller.js";
import type { CommandRunner, Result } from "./command-runner.js";
import type { ControlState } from "./control-state.js";
import { recordCrashes } from "./crash-log.js";
import { visitHead } from "./head-visit.js";
import type { Moves } from "./moves.js";
import type { RecordingLifecycle } from "./recording-lifecycle.js";
import type { Reporter } from "./reporter.js";
import { restoreFrame } from "./restore-frame.js";
import type { CaptureKind, RunMode } from "./run-mode.js";

/** All that a runtime, such as the Colyseus plugin, may ask of its match. */
export class MatchPort {
  readonly clock: MatchClock;
  readonly reporter: Reporter;
  readonly moves: Moves;
  /** Queues work that looks at the state and gives commands, with no other command in between. */
  readonly enqueue: Enqueue;
  /** The last thing that the game's code threw. */
  lastCrash: unknown;
  private readonly crashLog: (error: unknown) => void;

  constructor(
    private readonly control: ControlState,
    private readonly lifecycle: RecordingLifecycle,
    private readonly runner: CommandRunner,
  ) {
    this.clock = control.context.clock;
    this.reporter = control.context.reporter;
    this.moves = control.moves;
    this.enqueue = runner.enqueue;
    this.crashLog = recordCrashes(control, lifecycle);
  }

  get mode(): RunMode {
    return this.control.context.mode;
  }

  get state(): State {
    return this.control.state;
  }

  /** A match that is leaving for another room stays frozen here after its recording has ended. */
  get frozen(): boolean {
    const { frozen, handOver } = this.control;
    return frozen || handOver === "moving" || handOver === "failed";
  }

  /** The match is ending for good, as when its room is disposed. */
  get closing(): boolean {
    return this.lifecycle.disposing;
  }

  /** The live objects hold some other tick than the head. */
  get isOffHead(): boolean {
    return this.control.scrubber.isOffHead;
  }

  /** The recording that is under way, paused or not. */
  get recording():
    Pick<LiveHistory, "take" | "headTick" | "headMs" | "tapeId" | "noteMessage"> | undefined {
    return this.control.live;
  }

  /** A tape has been made here before. */
  get hasRecorded(): boolean {
    return this.control.tapeIds.size > 0;
  }

  /** Parts of the world that belong to helpers such as `Match`, by name. */
  get extras(): Record<string, unknown> {
    return this.control.context.extras;
  }

  status(): Status {
    return this.control.status();
  }

  execute(command: Command, caller?: Caller): Promise<Result> {
    return this.runner.execute(command, caller);
  }

  /** Runs game code with no command in the middle of it. */
  runAtomically<T>(work: () => T): T {
    return this.control.queue.runAtomically(work);
  }

  capture(kind: CaptureKind): void {
    this.lifecycle.capture(kind);
  }

  /** Sends what has been recorded on its way to the store. */
  flushTape(): void {
    this.control.live?.segmenter.flushSoon();
  }

  /** Has the next tick compared whole, and spared from thinning. */
  wantRestorePoint(): void {
    this.control.live?.segmenter.wantRestorePoint();
  }

  /** Keeps the head in the live world until the result is called. A seek waits up to `patienceMs` for that. */
  visitHead(patienceMs?: number): () => void {
    return visitHead(this.control, this.lifecycle, patienceMs);
  }

  /** Writes a recent tick over the head, through `substitute`. Time stays, and the next tick records the change. */
  rewriteHead(ticksBack: number, substitute: Substitute): void {
    const { live, scrubber, context } = this.control;
    if (!live) return;
    const { world } = live.frameAt(live.headTick - ticksBack);
    restoreFrame(context, planWrites(world, "all", live.journal, substitute), context.clock);
    if (!scrubber.history) live.closeFrames();
  }

  /** A handler has begun to wait, in the tick after `headTick`. Call the result once it has finished. */
  noteAwait(headTick: number): () => void {
    const { live, awaits } = this.control;
    const end = live && awaits.begin(live, headTick + 1);
    // With a step loop, what the handler has just done is in the tick that is still to come.
    return () => live && end?.(live.headTick + (this.moves.turnBased ? 0 : 1));
  }

  /** Puts an input on the tape. It throws for data that no tape can hold. */
  noteInput(name: string, data: unknown): void {
    this.control.live?.segmenter.note("input", name, data);
  }

  noteStep(tookMs: number): void {
    this.control.live?.noteStep(tookMs);
  }

  addPlayer(identity: string): void {
    this.control.live?.addPlayer(identity);
  }

  /** The game's code has thrown. */
  recordCrash(error: unknown): void {
    this.lastCrash = error;
    (this.mode.onCrash ?? this.crashLog)(error);
  }

  /** The last seconds as one player saw them. It is queued, so a call during a step includes that step. */
  clip(seconds: number, viewer: Viewer): Promise<Uint8Array | undefined> {
    const { control } = this;
    return control.queue.add(function* () {
      const live = yield* wait(control.live);
      if (live) return clipOf(live, seconds, viewer);
      throw new DoOverError("wrong_state", "There is no killcam while nothing is being recorded.");
    });
  }

  /** The game has set its world up. Arms if asked to, unless something else will. */
  created(autoArm: boolean): Promise<void> | undefined {
    if (autoArm && !this.lifecycle.armRefusal && this.state === "idle") {
      const failed = (error: unknown): void => this.reporter.fault(error);
      return this.execute({ name: "arm", args: [] }).then(() => undefined, failed);
    }
    this.control.context.origins.created();
    return undefined;
  }

  /** Runs a player's `onJoin`, so that a match that goes on from a tape can find what it made. */
  join(sessionId: string, hook: () => unknown): unknown {
    return this.control.context.origins.join(sessionId, hook);
  }

  /** From now on only a policy may arm. Anyone else is told `refusal`. */
  reserveArming(refusal: string): void {
    this.lifecycle.armRefusal = refusal;
  }

  /** Saves the tape of a recording that has ended, in the background, so that the next can begin. */
  moveOn(): void {
    this.lifecycle.moveOn();
  }

  /** Cancels any scrub and stops, for good. */
  shutDown(): Awaitable<void> {
    return this.runner.shutDown();
  }

  /** After `shutDown`: resolves once the tape is saved or removed. */
  dispose(): Promise<void> {
    return this.lifecycle.dispose();
  }
}
