import { DoOverError } from "../../shared/errors.js";
import { TIME_SLACK_MS } from "../../shared/timeline/timeline.js";
import type { MatchPort } from "../control/match-port.js";
import type { MatchTimer } from "../time/timer.js";
import type { MatchPhase } from "./options.js";

export type Standing = "in" | "out" | "spectator";

/** All that a `Match` knows. It is plain data in the recorded world, so it rewinds and is on the tape. */
export interface MatchState {
  phase: MatchPhase | null;
  round: number;
  /** On the match clock. */
  beganMs: number;
  /** The phase that begins at the next chance, whatever time this one has left. */
  upcoming: MatchPhase | null;
  /** How long the last round was played for, which fixes the arena's size after it. */
  playedMs: number;
  players: Map<string, Standing>;
  timer: MatchTimer | null;
}

const newState = (): MatchState => ({
  phase: null,
  round: 0,
  beganMs: 0,
  upcoming: null,
  playedMs: 0,
  players: new Map(),
  timer: null,
});

/** Where a `Match` gets its time, keeps its state and is recorded. */
export interface MatchBackend {
  readonly state: MatchState;
  readonly nowMs: number;
  readonly frozen: boolean;
  /** Asks to be woken after this long, in place of any earlier request. */
  wakeIn(delayMs: number): void;
  advance(deltaMs: number): void;
  /** Runs `work` with no command, and so no tick or marker, in the middle of it. */
  whole(work: () => void): void;
  arm(): void;
  mark(label: string): void;
  /** Sees to it that the recording stops, and says whether it already has. */
  stop(): boolean;
}

/** For a game with no DoOver. */
export class UnrecordedBackend implements MatchBackend {
  readonly state = newState();
  readonly frozen = false;
  nowMs = 0;
  private dueMs = Infinity;

  constructor(private readonly wake: () => void) {}

  wakeIn(delayMs: number): void {
    this.dueMs = this.nowMs + Math.max(1, delayMs);
  }

  advance(deltaMs: number): void {
    this.nowMs += deltaMs;
    if (this.nowMs + TIME_SLACK_MS <= this.dueMs) return;
    this.dueMs = Infinity;
    this.wake();
  }

  whole(work: () => void): void {
    work();
  }

  arm(): void {}

  mark(): void {}

  stop(): boolean {
    return true;
  }
}

/** The timer is set by name, because a closure could not be rebuilt from a tape. */
const TIMER = "doover:match";
const REASON = "Match";

export class RecordedBackend implements MatchBackend {
  constructor(
    private readonly match: MatchPort,
    wake: () => void,
  ) {
    if (match.extras.match || match.state !== "idle") {
      const message = match.extras.match
        ? "This room or Recording already has a Match. Use its `repeat` option, or `next()`, for another game."
        : "A Match begins its own recordings, and one is under way. Make it in `onCreate`, or before `arm`.";
      throw new DoOverError("wrong_state", message);
    }
    match.extras.match = newState();
    match.clock.named.set(TIMER, wake);
    match.reserveArming(
      "Cannot arm by hand: a Match begins the recording here, once its arena is built.",
    );
  }

  get state(): MatchState {
    return this.match.extras.match as MatchState;
  }

  get nowMs(): number {
    return this.match.clock.elapsedMs;
  }

  get frozen(): boolean {
    return this.match.frozen;
  }

  wakeIn(delayMs: number): void {
    const { state } = this;
    state.timer?.clear();
    state.timer =
      delayMs === Infinity ? null : this.match.clock.schedule(TIMER, delayMs, [], false);
  }

  /** DoOver's clock is the match's. */
  advance(): void {}

  whole(work: () => void): void {
    this.match.runAtomically(work);
  }

  arm(): void {
    const { match } = this;
    match.enqueue(function* (run) {
      match.moveOn();
      if (match.state === "idle") yield* run({ name: "arm", args: [] }, REASON);
    });
  }

  mark(label: string): void {
    const { match } = this;
    match.enqueue(function* (run) {
      // A round that began between two steps has to be in the tick that is marked.
      match.capture("change");
      if (match.state === "recording" || match.state === "paused")
        yield* run({ name: "mark", args: [label] }, REASON);
    });
  }

  stop(): boolean {
    const { match } = this;
    // A command that was ahead in the queue may have paused the match, or rewound it.
    const isDue = (): boolean => this.state.upcoming === "teardown" && !match.frozen;
    match.enqueue(function* (run) {
      if (match.recording && isDue()) yield* run({ name: "stop", args: [] }, REASON);
    });
    return !match.recording;
  }
}
