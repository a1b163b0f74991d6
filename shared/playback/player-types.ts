import type { DoOverError } from "../errors.js";
import type { TapeMessage } from "./messages.js";
import type { TapeEvent } from "./notes.js";

export type PlayerStatus = "empty" | "stopped" | "playing" | "paused" | "ended";

export interface PlayerOptions {
  /** From 0.25 to 4. */
  speed?: number;
  /** Start again at the end. */
  loop?: boolean;
  /** Compare the world with the tape's checksums, and emit `desync` where they differ. */
  validate?: boolean;
}

export interface Place {
  tick: number;
  timeMs: number;
}

/** What each listener of a `TapePlayer` is given. */
export interface PlayerEvents {
  started: Place;
  paused: Place;
  stopped: Place;
  ended: Place;
  looped: Place;
  /** Another tick is shown: each one that play passes, and where a load, seek or step lands. */
  tick: Place;
  /** Play, or one step forward, passed a recorded event. A seek passes none. */
  event: TapeEvent;
  input: TapeEvent;
  /** Play, or one step forward, passed something that the room sent. A seek passes none. */
  message: TapeMessage;
  desync: { tick: number; expected: number; actual: number };
  /** Play could not read on, or a listener threw. */
  error: DoOverError;
}
