import type { Room } from "@colyseus/core";
import type { GameError } from "../tape/types.js";

/** A simulated player. */
export interface DrivenClient {
  readonly sessionId: string;
  readonly connected: boolean;
  send(type: string | number, payload?: unknown): void;
  sendBytes(type: string | number, bytes: Uint8Array): void;
  /** Sends a request. The answer is not kept. */
  request(type: string | number, payload?: unknown): void;
  /** Sends one `defineInput` input. Fields that are left out keep their last value. */
  input(values: object): void;
  drop(): Promise<void>;
  reconnect(): Promise<void>;
  leave(): Promise<void>;
}

export interface DriveContext<R extends Room = Room> {
  room: R;
  clients: DrivenClient[];
  /** The tick that is about to run, from 1. */
  tick: number;
  /** Seeded, and the same each time that this tick is run. */
  random(): number;
  /** Adds a client, with these join options. */
  join(options?: unknown): Promise<DrivenClient>;
}

/** Plays the clients. It is called before each tick, and again whenever that tick is run again. */
export type Drive<R extends Room = Room> = (context: DriveContext<R>) => unknown;

export interface VerifyOptions<R extends Room = Room> {
  /** How many clients join at the start, or each one's join options. Default 2. */
  clients?: number | unknown[];
  /** Default 600. */
  ticks?: number;
  drive?: Drive<R>;
  /** Seeds the match, the driver and the choice of rewinds. Default 1. */
  seed?: number | string;
  /** Default 20. */
  rewinds?: number;
  /** What `onCreate` is given. */
  options?: unknown;
  /** How long a tick is in a room with no fixed step. By default its interval, or else 50. */
  tickMs?: number;
}

/** @internal */
export interface VerifySettings<R extends Room> extends VerifyOptions<R> {
  clients: unknown[];
  ticks: number;
  seed: number;
  rewinds: number;
}

/** The first place at which the room was not as it had been. */
export interface Difference {
  /**
   * - `restore`: right after the rewind;
   * - `rerun`: when the tick was run again;
   * - `still`: something that was declared still changed, and `changed` was not called.
   */
  kind: "restore" | "rerun" | "still";
  tick: number;
  rewoundTo: number | null;
  path: string;
  expected: unknown;
  actual: unknown;
}

/** A line of the game that uses the real clock, real timers or unseeded chance. */
export interface Escape {
  call: "Date" | "performance.now" | "Math.random" | "setTimeout" | "setInterval";
  file: string;
  line: number;
  count: number;
}

/** A field of the room, or a slice, that is rewound. */
export interface Journaled {
  path: string;
  type: string;
  /** The most objects that were seen under it. */
  objects: number;
}

/** Something that is kept by reference, and not rewound. */
export interface Skipped {
  path: string;
  type: string;
  reason: string;
}

export interface Findings {
  /** How many were run. */
  ticks: number;
  rewinds: number;
  difference: Difference | null;
  threw: GameError | null;
  escapes: Escape[];
  /** Objects that another room also has, and that changed. */
  shared: string[];
  warnings: string[];
  journaled: Journaled[];
  skipped: Skipped[];
}

export interface VerifyReport extends Findings {
  ok: boolean;
  /** A sentence for each reason that it is not ok. */
  problems: string[];
}
