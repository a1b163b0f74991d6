import type { Command } from "../../shared/protocol.js";
import type { Note } from "../../shared/tape/notes.js";
import type { MatchClock } from "../time/clock.js";
import type { Settings } from "./config/options.js";

/** What `external` does: asks the outside world or, in a replay, the tape. */
export type Ask = (name: string, work: () => unknown) => unknown;

/** How a match is run. A live match leaves everything unset. A replay or a check takes some of it over. */
export interface RunMode {
  /** Settings that replace the game's own. */
  readonly settings?: Partial<Settings>;
  /** The whole match is being run again, so `replaying` is true throughout. */
  readonly replaying?: boolean;
  /** What the game throws or rejects with is a result, and must not end the process. */
  readonly containsErrors?: boolean;
  /** What `Date`, `Math.random` and the global timers answer to in a room without `captureGlobals`. */
  readonly globals?: MatchClock;
  /** Replaces the wall clock: how much time has passed, or nothing to leave the clock alone. */
  timeSource?(): number | undefined;
  /** Is handed the call that sets a room's step loop, so that it can keep the loop from running by itself. */
  setLoop?(set: () => void): void;
  /** Every client stands in for a player of a tape. This says for whom, in place of `identify`. */
  identityOf?(sessionId: string): string;
  /** Answers `external`. `live` is what a live match would do. */
  ask?(name: string, work: () => unknown, live: Ask): unknown;
  /** Hears what the game throws, in place of the tape. */
  onCrash?(error: unknown): void;
  /** A command that is not obeyed succeeds and does nothing. */
  obeys?(command: Command): boolean;
  /** Decides when ticks are made: it is called in place of each capture. */
  onCaptureWanted?(kind: CaptureKind): void;
  /** Hears each event and span. */
  onNote?(kind: Note["kind"], name: string, data: unknown): void;
  /** What a player's drop hook was waiting for, if it was first called in a discarded take. */
  comebackOf?(sessionId: string): Promise<unknown> | undefined;
}

/** A `step` always makes a tick. A `change` does if the world changed, and `thorough` also compares what is still. */
export type CaptureKind = "step" | "change" | "thorough";
