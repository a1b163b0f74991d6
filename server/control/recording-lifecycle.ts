import { DoOverError, asDoOverError } from "../../shared/errors.js";
import type { Status } from "../../shared/protocol.js";
import type { LiveHistory } from "../history/live-history.js";
import type { TapeOutput } from "../history/tape-output.js";
import { LostTapeError } from "../stores/tape-id.js";
import type { ControlState } from "./control-state.js";
import type { CaptureKind } from "./run-mode.js";
import { nameSavedTape } from "./tape-naming.js";

/** How long the save-or-discard question stays open before the tape is saved. */
const ANSWER_MS = 5 * 60_000;

/** Beginning and ending recordings, and what becomes of their tapes. */
export class RecordingLifecycle {
  /** Set when the room is going, so that `dispose` decides about the tape. */
  disposing = false;
  /** Set when something else, such as a `Match`, begins the recordings: what to tell whoever tries to. */
  armRefusal: string | undefined;
  private question: NodeJS.Timeout | undefined;
  /** Saves that nobody is waiting for. Disposal does. */
  private readonly background = new Set<Promise<unknown>>();

  /** For each tape that is no longer open here: the work on it that is still under way. */
  private readonly settling = new Map<string, Promise<unknown>>();
  /** A tape whose question was cut short by the next match, and until when it may still be answered. */
  private unnamed: { id: string; until: number } | undefined;

  constructor(private readonly control: ControlState) {}

  get unnamedTapeId(): string | undefined {
    const { unnamed } = this;
    return unnamed && performance.now() < unnamed.until ? unnamed.id : undefined;
  }

  arm(): void {
    const { control } = this;
    let live: LiveHistory;
    try {
      live = control.newHistory({ taped: control.context.settings.save !== "never" });
    } catch (error) {
      throw asDoOverError(error, "capture_failed", "The world could not be read");
    }
    control.enter({ state: "recording", live });
    control.emit("recordingStarted");
  }

  /** Records a tick. A failure ends the recording, keeps the tape so far and lets the match go on (C9). */
  capture(kind: CaptureKind): void {
    const { live, scrubber, context } = this.control;
    if (context.mode.onCaptureWanted) return context.mode.onCaptureWanted(kind);
    if (!live || scrubber.isOffHead) return;
    const fromTick = live.headTick;
    try {
      live.capture(kind === "step", kind === "thorough");
    } catch (error) {
      return this.fail(live, error);
    }
    const { moves } = this.control;
    // The bar is not told of each move, only that there is now one to undo.
    if (moves.captured(fromTick) && moves.turnBased) this.control.audience?.tellStatus();
  }

  fail(live: LiveHistory, error: unknown): void {
    const { control } = this;
    control.scrubber.endInPlace();
    live.wanted = true;
    this.end(live);
    control.context.reporter.fault(error);
    control.announce();
  }

  /** The world is at its head, and its last changes have been captured. */
  end(live: LiveHistory): void {
    const { control } = this;
    const wasFrozen = control.frozen;
    this.unnamed = undefined;
    control.audit.flush(live);
    live.finish();
    control.enter({ state: "ended", live });
    control.emit("recordingStopped");
    if (wasFrozen) control.emit("resumed");
    const saveUnasked = (): void => void this.inBackground(this.save(live));
    if (!live.tape) control.enter({ state: "idle" });
    // Even when it is not asked, whoever stopped the match gets a moment to name the tape.
    else if (control.context.settings.save === "always" && !this.disposing)
      this.question = setTimeout(saveUnasked, 0);
    else this.question = setTimeout(saveUnasked, ANSWER_MS).unref();
  }

  /** Resolves once everything recorded so far is safe. After `stop`, it also closes the tape. */
  async save(live: LiveHistory, name?: string): Promise<Status> {
    const { control } = this;
    const { stateData } = control;
    const tape = tapeOf(live);
    live.wanted = true;
    if (stateData.state === "ended" && stateData.closing && name === undefined)
      await stateData.closing;
    else if (stateData.state === "ended") await this.close(stateData, () => this.keep(live, name));
    else {
      live.rename(name);
      control.audit.flush(live);
      live.segmenter.flush();
      await tape.flushed();
      if (tape.loss) throw tape.loss;
      live.wasSaved = true;
      this.saved(live);
    }
    return { ...control.status(), tapeId: tape.id };
  }

  /** Names a tape that was recorded here, whether it is still open or has been saved. */
  async name(id: string, name: string): Promise<Status> {
    const { control } = this;
    const { stateData, context } = control;
    if (stateData.state !== "idle" && stateData.live.tapeId === id) {
      const closing = stateData.state === "ended" ? stateData.closing : undefined;
      if (!closing) return this.save(stateData.live, name);
      await closing;
    }
    if (!control.tapeIds.has(id))
      throw new DoOverError(
        "no_tape",
        `No tape "${id}" was recorded here, so it cannot be named here.`,
      );
    const rewrite = (): Promise<void> => nameSavedTape(context.store, id, name);
    const naming = (this.settling.get(id) ?? Promise.resolve()).then(rewrite);
    this.settle(
      id,
      naming.catch(() => undefined),
    );
    await naming;
    if (this.unnamed?.id === id) this.unnamed = undefined;
    this.saved({ tapeId: id, name });
    control.announce();
    return { ...control.status(), tapeId: id };
  }

  async discard(): Promise<Status> {
    const { control } = this;
    const { stateData } = control;
    if (stateData.state === "ended")
      await this.close(stateData, () => tapeOf(stateData.live).discard());
    return control.status();
  }

  /** Ends the recording that is replaced when a match goes on from a tape. */
  retire(live: LiveHistory): void {
    this.control.audit.flush(live);
    live.finish();
    if (live.tape)
      this.settle(
        live.tape.id,
        this.keep(live).finally(() => live.tape?.abandon()),
      );
  }

  /** Lets the next recording begin at once. If nobody has chosen save or discard, the tape is saved. */
  moveOn(): void {
    const { control } = this;
    const { stateData } = control;
    if (stateData.state !== "ended") return;
    const { live } = stateData;
    clearTimeout(this.question);
    const id = live.tapeId as string;
    const isAsking = control.context.settings.save === "ask" && !stateData.closing;
    if (isAsking && live.name === null && !this.isUnseen(live))
      this.unnamed = { id, until: performance.now() + ANSWER_MS };
    const closed = stateData.closing?.catch(() => undefined) ?? this.closeUnasked(live);
    this.settle(
      id,
      closed.finally(() => live.tape?.abandon()),
    );
    control.enter({ state: "idle" });
  }

  /** Leaves nothing behind: the tape is saved or, if nobody ever joined, removed. */
  async dispose(): Promise<void> {
    const { control } = this;
    const { stateData } = control;
    clearTimeout(this.question);
    if (stateData.state === "ended") {
      const { live } = stateData;
      await this.closeUnasked(live).catch((error: unknown) =>
        control.context.reporter.fault(error),
      );
      live.tape?.abandon();
    }
    await Promise.all(this.background);
    control.enter({ state: "idle" });
  }

  private isUnseen(live: LiveHistory): boolean {
    return this.control.context.runtime.players !== undefined && !live.hadPlayers && !live.wanted;
  }

  private closeUnasked(live: LiveHistory): Promise<Status> {
    return this.isUnseen(live) ? this.discard() : this.save(live);
  }

  private async keep(live: LiveHistory, name?: string): Promise<void> {
    live.rename(name);
    this.control.audit.flush(live);
    live.segmenter.flush();
    await tapeOf(live).close();
    if (!live.tape?.loss) this.saved(live);
  }

  private async close(
    stateData: { live: LiveHistory; closing?: Promise<void> },
    work: () => Promise<void>,
  ): Promise<void> {
    const { control } = this;
    if (stateData.closing)
      throw new DoOverError(
        "wrong_state",
        "The tape is already being saved or discarded. Wait for that.",
      );
    let lost: LostTapeError | undefined;
    try {
      await (stateData.closing = work());
    } catch (error) {
      if (!(error instanceof LostTapeError)) throw error;
      // Saving again cannot help, so the next match need not wait for that.
      stateData.live.tape?.abandon();
      lost = error;
    } finally {
      stateData.closing = undefined;
    }
    if (control.stateData === stateData) {
      clearTimeout(this.question);
      control.enter({ state: "idle" });
    }
    control.announce();
    if (lost) throw lost;
    if (stateData.live.wanted && stateData.live.tape?.loss) throw stateData.live.tape.loss;
  }

  private saved({ tapeId, name }: Pick<LiveHistory, "tapeId" | "name">): void {
    const { reporter } = this.control.context;
    reporter.log("info", { event: "tapeSaved", tapeId, tapeName: name }, "tapeSaved");
    reporter.emit("tapeSaved", { ...this.control.status(), tapeId, id: tapeId as string, name });
  }

  private settle(id: string, work: Promise<unknown>): void {
    const done = this.inBackground(work);
    this.settling.set(id, done);
    void done.then(() => this.settling.get(id) === done && this.settling.delete(id));
  }

  private inBackground(work: Promise<unknown>): Promise<unknown> {
    const done = work.catch((error: unknown) => this.control.context.reporter.fault(error));
    this.background.add(done);
    void done.then(() => this.background.delete(done));
    return done;
  }
}

function tapeOf({ tape }: LiveHistory): TapeOutput {
  if (tape) return tape;
  throw new DoOverError("wrong_state", 'There is no tape to save: the `save` option is "never".');
}
