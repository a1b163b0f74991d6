import { DoOverError, asDoOverError } from "../../shared/errors.js";
import type { Status } from "../../shared/protocol.js";
import type { Machine } from "./control-state.js";
import type { Session } from "../history/live-history.js";
import type { TapeOutput } from "../history/tape-output.js";

/** How long the save-or-discard question stays open before the tape is saved. */
const ANSWER_MS = 5 * 60_000;

/** Beginning and ending recordings, and what becomes of their tapes. */
export class Lifecycle {
  /** Set when the room is going, so that `dispose` decides about the tape. */
  disposing = false;
  private question: NodeJS.Timeout | undefined;
  /** Saves that nobody is waiting for. Disposal does. */
  private readonly background = new Set<Promise<unknown>>();

  constructor(private readonly machine: Machine) {}

  arm(): void {
    const { machine } = this;
    let session: Session;
    try {
      session = machine.newSession({ taped: machine.core.settings.save !== "never" });
    } catch (error) {
      throw asDoOverError(error, "capture_failed", "The world could not be read");
    }
    machine.enter({ state: "recording", session });
    machine.emit("recordingStarted");
  }

  /**
   * Records a tick, `always` or only if the world changed. A failure ends the recording, keeps the
   * tape so far and lets the match go on (C9).
   */
  capture(always: boolean, thorough = false): void {
    const { session, stage } = this.machine;
    if (!session || stage.away) return;
    try {
      session.capture(always, thorough);
    } catch (error) {
      this.fail(session, error);
    }
  }

  fail(session: Session, error: unknown): void {
    const { machine } = this;
    machine.stage.keep();
    session.wanted = true;
    this.end(session);
    machine.core.reporter.fault(error);
    machine.announce();
  }

  /** The world is at its head, and its last changes have been captured. */
  end(session: Session): void {
    const { machine } = this;
    const wasFrozen = machine.frozen;
    machine.audit.flush(session);
    session.finish();
    machine.enter({ state: "ended", session });
    machine.emit("recordingStopped");
    if (wasFrozen) machine.emit("resumed");
    const saveUnasked = (): void => this.inBackground(this.save(session));
    if (!session.tape) machine.enter({ state: "idle" });
    // Even when it is not asked, whoever stopped the match gets a moment to name the tape.
    else if (machine.core.settings.save === "always" && !this.disposing)
      this.question = setTimeout(saveUnasked, 0);
    else this.question = setTimeout(saveUnasked, ANSWER_MS).unref();
  }

  /** Resolves once everything recorded so far is safe. After `stop`, it also closes the tape. */
  async save(session: Session, name?: string): Promise<Status> {
    const { machine } = this;
    const { phase } = machine;
    const tape = tapeOf(session);
    session.wanted = true;
    if (phase.state === "ended" && phase.closing && name === undefined) await phase.closing;
    else if (phase.state === "ended") await this.close(phase, () => this.keep(session, name));
    else {
      session.rename(name);
      machine.audit.flush(session);
      session.recorder.flush();
      await tape.flushed();
      if (tape.loss) throw tape.loss;
      session.wasSaved = true;
      this.saved(session);
    }
    return { ...machine.status(), tapeId: tape.id };
  }

  async discard(): Promise<Status> {
    const { machine } = this;
    const { phase } = machine;
    if (phase.state === "ended") await this.close(phase, () => tapeOf(phase.session).discard());
    return machine.status();
  }

  /** Ends a recording that a match taken up from a tape replaces. */
  retire(session: Session): void {
    this.machine.audit.flush(session);
    session.finish();
    if (session.tape) this.inBackground(this.keep(session).finally(() => session.tape?.abandon()));
  }

  /** Makes way for the next recording at once. A question that is still open ends in a saved tape. */
  moveOn(): void {
    const { machine } = this;
    const { phase } = machine;
    if (phase.state !== "ended") return;
    const { session } = phase;
    clearTimeout(this.question);
    const closed = phase.closing?.catch(() => undefined) ?? this.closeUnasked(session);
    this.inBackground(closed.finally(() => session.tape?.abandon()));
    machine.enter({ state: "idle" });
  }

  /** Leaves nothing behind: the tape is saved or, if nobody ever joined, removed. */
  async dispose(): Promise<void> {
    const { machine } = this;
    const { phase } = machine;
    clearTimeout(this.question);
    if (phase.state === "ended") {
      const { session } = phase;
      await this.closeUnasked(session).catch((error: unknown) =>
        machine.core.reporter.fault(error),
      );
      session.tape?.abandon();
    }
    await Promise.all(this.background);
    machine.enter({ state: "idle" });
  }

  private closeUnasked(session: Session): Promise<Status> {
    const unseen = this.machine.core.host.players && !session.hadPlayers && !session.wanted;
    return unseen ? this.discard() : this.save(session);
  }

  private async keep(session: Session, name?: string): Promise<void> {
    session.rename(name);
    this.machine.audit.flush(session);
    session.recorder.flush();
    await tapeOf(session).close();
    if (!session.tape?.loss) this.saved(session);
  }

  private async close(
    phase: { session: Session; closing?: Promise<void> },
    work: () => Promise<void>,
  ): Promise<void> {
    const { machine } = this;
    if (phase.closing)
      throw new DoOverError(
        "wrong_state",
        "The tape is already being saved or discarded. Wait for that.",
      );
    try {
      await (phase.closing = work());
    } finally {
      phase.closing = undefined;
    }
    if (machine.phase === phase) {
      clearTimeout(this.question);
      machine.enter({ state: "idle" });
    }
    machine.announce();
    if (phase.session.wanted && phase.session.tape?.loss) throw phase.session.tape.loss;
  }

  private saved({ tapeId, name }: Session): void {
    const { reporter } = this.machine.core;
    reporter.log("info", { event: "tapeSaved", tapeId, tapeName: name }, "tapeSaved");
    reporter.emit("tapeSaved", { ...this.machine.status(), tapeId, id: tapeId as string, name });
  }

  private inBackground(work: Promise<unknown>): void {
    const done = work.catch((error: unknown) => this.machine.core.reporter.fault(error));
    this.background.add(done);
    void done.then(() => this.background.delete(done));
  }
}

function tapeOf({ tape }: Session): TapeOutput {
  if (tape) return tape;
  throw new DoOverError("wrong_state", 'There is no tape to save: the `save` option is "never".');
}
