import { DoOverError } from "../../shared/errors.js";
import type { HandOverStage, Marker, State, Status, Warning } from "../../shared/protocol.js";
import { LiveHistory, type LiveHistoryOptions } from "../history/live-history.js";
import { TapeHistory } from "../history/tape-history.js";
import { SerialQueue } from "../scheduling/serial-queue.js";
import { start, type Awaitable, type Task } from "../scheduling/task.js";
import { onWallClock } from "../time/globals.js";
import { Audit } from "./audit.js";
import { Autoplay } from "./autoplay.js";
import {
  Awaits,
  changedSharedObjects,
  rebuildFindings,
  uncoveredHandles,
} from "./commit-warnings.js";
import type { MatchContext } from "./match-context.js";
import { Moves } from "./moves.js";
import type { Events } from "./reporter.js";
import { Scrubber } from "./scrubber.js";
import type { StateData } from "./states.js";
import { historyOf, statusOf } from "./status.js";

const NO_MARKERS: readonly Marker[] = [];

type StatusEvent = {
  [Name in keyof Events]: Status extends Events[Name] ? Name : never;
}[keyof Events];

/** Whoever keeps the clients told. */
export interface Audience {
  /** Sends the status to those who have not had it. It runs none of the game's code. */
  tellStatus(): void;
  /** The patch that has just gone out was not made by play. */
  tellJump(): void;
}

/** Holds the control state, and emits a status when it changes. */
export class ControlState {
  stateData: StateData = { state: "idle" };
  /** Who gave the last command. */
  by: string | null = null;
  /** Set while the match is leaving this room for another, or has just come from one. */
  handOver: HandOverStage | undefined;
  readonly audit: Audit;
  readonly queue = new SerialQueue(onWallClock);
  readonly scrubber: Scrubber;
  readonly autoplay: Autoplay;
  readonly moves: Moves;
  readonly awaits = new Awaits();
  audience: Audience | undefined;
  /** What the world that the match is paused in lacks of its tape. They stand until play goes on. */
  pauseWarnings: Warning[] = [];
  /** The tapes that were recorded here. */
  readonly tapeIds = new Set<string>();
  /** Called after every change of state, before any event. */
  readonly watchers = new Set<() => void>();
  private lastStatus = "";
  private lastFailure: unknown;

  /** `moreStatus` is what the parts above this one add to the status. */
  constructor(
    readonly context: MatchContext,
    private readonly moreStatus: () => Partial<Status>,
  ) {
    this.audit = new Audit(this, context.reporter);
    this.scrubber = new Scrubber(context, {
      onWait: () => this.announce(),
      onWritten: () => this.audience?.tellStatus(),
    });
    this.scrubber.warningSources.push(
      uncoveredHandles(context.slices),
      changedSharedObjects,
      this.awaits.source,
      rebuildFindings,
      () =>
        ({ history, frame }) =>
          context.runtime.warningsAt?.(frame.world, { isTape: history instanceof TapeHistory }) ??
          [],
    );
    this.moves = new Moves(() => context.slices.values.size > 0);
    this.autoplay = new Autoplay(
      this.scrubber,
      () => this.showPending(),
      (error) => {
        if (!(error instanceof DoOverError) || error.code !== "restore_failed")
          context.reporter.fault(error);
        this.announce();
      },
      (message) => context.runtime.deliver?.(message),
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

  /** Those of the status. The list is replaced, never changed, when a marker comes or goes. */
  get markers(): readonly Marker[] {
    return historyOf(this.stateData)?.markers ?? NO_MARKERS;
  }

  status(): Status {
    const status = statusOf(this.stateData, this.scrubber, this.autoplay, this.by);
    const moves = this.state === "reviewing" ? undefined : this.moves.status(status.tick);
    const { pauseWarnings: warnings, handOver } = this;
    return {
      ...(warnings.length > 0 && { warnings }),
      ...status,
      ...(moves && { moves }),
      ...(handOver && { handOver }),
      ...this.moreStatus(),
    };
  }

  enter(stateData: StateData): void {
    if (this.stateData.state === "paused") clearTimeout(this.stateData.countdown?.timer);
    if (stateData.state !== "scrubbing" && stateData.state !== "reviewing") this.autoplay.halt();
    this.stateData = stateData;
    if (!this.frozen) this.pauseWarnings = [];
    this.moves.follow(this.live);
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
      if (this.scrubber.takeJump()) this.audience?.tellJump();
    }
  }

  newHistory(options: Omit<LiveHistoryOptions, "onDurable">): LiveHistory {
    const live = new LiveHistory(this.context, { ...options, onDurable: () => this.announce() });
    if (live.tape) this.tapeIds.add(live.tape.id);
    return live;
  }
}
