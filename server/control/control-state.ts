import { DoOverError } from "../../shared/errors.js";
import type { Status } from "../../shared/protocol.js";
import { Audit } from "./audit.js";
import type { Core } from "./match-context.js";
import type { Events } from "./reporter.js";
import type { Phase } from "./states.js";
import { Playback } from "./autoplay.js";
import { Queue } from "../scheduling/serial-queue.js";
import { Session, type SessionOptions } from "../history/live-history.js";
import { Stage } from "./scrubber.js";
import { statusOf } from "./status.js";
import { start, type Maybe, type Task } from "../scheduling/task.js";

type StatusEvent = {
  [Name in keyof Events]: Status extends Events[Name] ? Name : never;
}[keyof Events];

/** The state that every command works on, and the telling of its changes. */
export class Machine {
  phase: Phase = { state: "idle" };
  /** Who gave the last command. */
  by: string | null = null;
  /** Hooks are being run again, or a whole match is. */
  replaying: () => boolean = () => false;
  /** What the policies add to the status. */
  policyStatus: () => Partial<Status> = () => ({});
  /** Called just before play, or a countdown to it, is stopped. It throws to prevent that. */
  beforePause: () => void = () => undefined;
  readonly audit: Audit = new Audit(this);
  readonly queue = new Queue();
  readonly stage: Stage;
  readonly playback: Playback;
  /** The tapes that were recorded here. */
  readonly tapeIds = new Set<string>();
  /** Called after every change of state, before any event. */
  readonly watchers = new Set<() => void>();
  private lastStatus = "";
  private lastFailure: unknown;

  constructor(readonly core: Core) {
    this.stage = new Stage(core, () => this.announce());
    this.playback = new Playback(
      this.stage,
      () => this.settle(),
      (error) => {
        if (!(error instanceof DoOverError) || error.code !== "restore_failed")
          core.reporter.fault(error);
        this.announce();
      },
    );
  }

  get frozen(): boolean {
    return "pausedBy" in this.phase;
  }

  /** The session that is taking ticks, or would be but for a pause. */
  get session(): Session | undefined {
    const { phase } = this;
    return phase.state === "idle" || phase.state === "ended" ? undefined : phase.session;
  }

  status(): Status {
    return { ...statusOf(this.phase, this.stage, this.playback, this.by), ...this.policyStatus() };
  }

  enter(phase: Phase): void {
    if (this.phase.state === "paused") clearTimeout(this.phase.countdown?.timer);
    if (phase.state !== "scrubbing" && phase.state !== "reviewing") this.playback.halt();
    this.phase = phase;
    for (const watcher of this.watchers) watcher();
  }

  emit(name: StatusEvent): void {
    const status = this.status();
    const { state, tick, take, by, tapeId } = status;
    this.core.reporter.log("info", { event: name, state, tick, take, by, tapeId }, name);
    this.core.reporter.emit(name, status);
  }

  /** Emits `status` if it is not what was last emitted. */
  announce(): void {
    const status = this.status();
    const text = JSON.stringify(status);
    if (text === this.lastStatus) return;
    this.lastStatus = text;
    this.core.reporter.emit("status", status);
  }

  /** Has the stage show what was asked for, and tells everyone how that went. */
  settle(): Maybe<void> {
    return start(this.reporting(this.stage.settled()));
  }

  /** Runs a restore. One that fails is reported once, however many commands were waiting for it. */
  *reporting(task: Task<void>): Task<void> {
    try {
      yield* task;
    } catch (error) {
      if (error !== this.lastFailure) this.core.reporter.fault(error);
      this.lastFailure = error;
      throw error;
    } finally {
      this.announce();
    }
  }

  newSession(options: Omit<SessionOptions, "onDurable">): Session {
    const session = new Session(this.core, { ...options, onDurable: () => this.announce() });
    if (session.tape) this.tapeIds.add(session.tape.id);
    return session;
  }
}
