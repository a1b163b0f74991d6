import { DoOverError } from "../../shared/errors.js";
import { TIME_SLACK_MS } from "../../shared/timeline/timeline.js";
import type { Controller } from "../control/command-runner.js";
import type { MatchPhase } from "./options.js";
import type { MatchTimer } from "../time/timer.js";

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
export interface MatchHost {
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
export class UnrecordedHost implements MatchHost {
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

export class RecordedHost implements MatchHost {
  constructor(
    private readonly controller: Controller,
    wake: () => void,
  ) {
    const { core, machine, policies } = controller;
    if (core.extras.match || machine.phase.state !== "idle") {
      const message = core.extras.match
        ? "This room or Recording already has a Match. Use its `repeat` option, or `next()`, for another game."
        : "A Match begins its own recordings, and one is under way. Make it in `onCreate`, or before `arm`.";
      throw new DoOverError("wrong_state", message);
    }
    core.extras.match = newState();
    core.clock.named.set(TIMER, wake);
    policies.armRefusal =
      "Cannot arm by hand: a Match begins the recording here, once its arena is built.";
  }

  get state(): MatchState {
    return this.controller.core.extras.match as MatchState;
  }

  get nowMs(): number {
    return this.controller.core.clock.elapsedMs;
  }

  get frozen(): boolean {
    return this.controller.machine.frozen;
  }

  wakeIn(delayMs: number): void {
    const { state } = this;
    state.timer?.clear();
    state.timer =
      delayMs === Infinity ? null : this.controller.core.clock.schedule(TIMER, delayMs, [], false);
  }

  /** DoOver's clock is the match's. */
  advance(): void {}

  whole(work: () => void): void {
    const { queue } = this.controller.machine;
    queue.block();
    try {
      work();
    } finally {
      queue.unblock();
    }
  }

  arm(): void {
    const { machine, lifecycle } = this.controller;
    this.controller.inTurn(function* (run) {
      lifecycle.moveOn();
      if (machine.phase.state === "idle") yield* run({ name: "arm", args: [] }, REASON);
    });
  }

  mark(label: string): void {
    const { machine, lifecycle } = this.controller;
    this.controller.inTurn(function* (run) {
      // A round that began between two steps has to be in the tick that is marked.
      lifecycle.capture(false);
      if (machine.session && !machine.stage.reel)
        yield* run({ name: "mark", args: [label] }, REASON);
    });
  }

  stop(): boolean {
    const { machine } = this.controller;
    // A command that was ahead in the queue may have paused the match, or rewound it.
    const isDue = (): boolean => this.state.upcoming === "teardown" && !machine.frozen;
    this.controller.inTurn(function* (run) {
      if (machine.session && isDue()) yield* run({ name: "stop", args: [] }, REASON);
    });
    return !machine.session;
  }
}
