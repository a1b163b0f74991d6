import type { Room } from "@colyseus/core";

/** A place at which a replay is not as the tape is. A value is `undefined` on the side that lacks it. */
export interface Divergence {
  tick: number;
  /** Such as `state.players.ann.x`, or `deck[3]` for a field of the room. */
  path: string;
  recorded: unknown;
  replayed: unknown;
}

/** An exception in the game's code, on the way to `tick`. */
export interface GameError {
  tick: number;
  name: string;
  message: string;
  stack?: string;
}

export interface ReplayResult {
  /** How many ticks have been run, of how many, and how many of them were compared with the tape. */
  frames: number;
  of: number;
  checked: number;
  /** The first tick that differs from the tape. Later ones are run, but not compared. */
  divergedAt: number | null;
  divergence: Divergence | null;
  /** Whether the last tick is as it was recorded. Null until the replay has got there. */
  endMatches: boolean | null;
  /** Up to 50 differences at the last tick. */
  endDiff: Divergence[];
  /** The first exception on the tape, and the first in this replay. */
  recordedError: GameError | null;
  threw: GameError | null;
  /** Both are there, with the same tick and message. */
  reproduced: boolean;
  /** What the tape left out, and whatever else the replay had to make up for. */
  notes: string[];
}

export interface ReplayOptions {
  /** The tick to stop at. By default, the last. */
  until?: number;
  /** Gives each player their `client.auth`, which no tape holds. By default `onAuth` is run again. */
  auth?: (options: unknown, sessionId: string) => unknown;
  /** Put over the recorded options of `onCreate`: what was redacted, or a stand-in for a service. */
  options?: object;
}

export interface Replay<R extends Room = Room> {
  /** The live room, as of the last tick that was run. */
  room: R;
  /** It is kept up to date by `play`. */
  result: ReplayResult;
  /** Goes on to a tick, or to the end. It stops early, after a tick in which the game threw. */
  play(toTick?: number): Promise<ReplayResult>;
  /** Runs the room's `onLeave` and `onDispose` hooks, and lets go of it. */
  dispose(): Promise<void>;
}
