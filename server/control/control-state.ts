import { DoOverError } from "../../shared/errors.js";
import type { State, Status } from "../../shared/protocol.js";
import { LiveHistory, type LiveHistoryOptions } from "../history/live-history.js";
import { SerialQueue } from "../scheduling/serial-queue.js";
import { start, type Awaitable, type Task } from "../scheduling/task.js";
import { onWallClock } from "../time/globals.js";
import { Audit } from "./audit.js";
import { Autoplay } from "./autoplay.js";
import type { MatchContext } from "./match-context.js";
import type { Events } from "./reporter.js";
import { Scrubber } from "./scrubber.js";
import type { StateData } from "./states.js";
import { statusOf } from "./status.js";

type StatusEvent = {
  [Name in keyof Events]: Status extends Events[Name] ? Name : never;
}[keyof Events];

/** Holds the control state, and emits a status when it changes. */
export class ControlState {
  stateData: StateData = { state: "idle" };
  /** Who gave the last command. */
  by: string | null = null;
  readonly audit: Audit;
  readonly queue = new SerialQueue(onWallClock);
  readonly scrubber: Scrubber;
  readonly autoplay: Autoplay;
  /** The tapes that were recorded here. */
  readonly tapeIds = new Set<string>();
  /** Called after every change of state, before any event. */
  readonly watchers = new Set<() => void>();
  private lastStatus = "";
  private lastFailure: unknown;

  /** `policyStatus` is what the policies add to the status. */
  constructor(
    readonly context: MatchContext,
    private readonly policyStatus: () => Partial<Status>,
  ) {
    this.audit = new Audit(this, context.reporter);
    this.scrubber = new Scrubber(context, () => this.announce());
    this.autoplay = new Autoplay(
      this.scrubber,
      () => this.showPending(),
      (error) => {
        if (!(error instanceof DoOverError) || error.code !== "restore_failed")
          context.reporter.fault(error);
        this.announce();
      },
    );
  }

  get state(): State {
    return this.stateData.state;
  }

  get frozen(): boolean {
    return "pausedBy" in this.stateData;
  }

  /** The history that is taking ticks, or would be but for a pause. */
  get live(): LiveHistory | undefined {
    const { stateData } = this;
    return stateData.state === "idle" || stateData.state === "ended" ? undefined : stateData.live;
  }

  status(): Status {
    return {
      ...statusOf(this.stateData, this.scrubber, this.autoplay, this.by),
      ...this.policyStatus(),
    };
  }

  enter(stateData: StateData): void {
    if (this.stateData.state === "paused") clearTimeout(this.stateData.countdown?.timer);
    if (stateData.state !== "scrubbing" && stateData.state !== "reviewing") this.autoplay.halt();
    this.stateData = stateData;
    for (const watcher of this.watchers) watcher();
  }

  emit(name: StatusEvent): void {
    const status = this.status();
    const { state, tick, take, by, tapeId } = status;
    this.context.reporter.log("info", { event: name, state, tick, take, by, tapeId }, name);
    this.context.reporter.emit(name, status);
  }

  /** Emits `status` if it is not what was last emitted. */
  announce(): void {
    const status = this.status();
    const text = JSON.stringify(status);
    if (text === this.lastStatus) return;
    this.lastStatus = text;
    this.context.reporter.emit("status", status);
  }

  /** Has the scrubber show what was asked for, and tells everyone how that went. */
  showPending(): Awaitable<void> {
    return start(this.reporting(this.scrubber.settled()));
  }

  /** Runs a restore. One that fails is reported once, however many commands were waiting for it. */
  *reporting(task: Task<void>): Task<void> {
    try {
      yield* task;
    } catch (error) {
      if (error !== this.lastFailure) this.context.reporter.fault(error);
      this.lastFailure = error;
      throw error;
    } finally {
      this.announce();
    }
  }

  newHistory(options: Omit<LiveHistoryOptions, "onDurable">): LiveHistory {
    const live = new LiveHistory(this.context, { ...options, onDurable: () => this.announce() });
    if (live.tape) this.tapeIds.add(live.tape.id);
    return live;
  }
}
