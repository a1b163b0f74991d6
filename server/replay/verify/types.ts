import type { Room } from "@colyseus/core";
import type { Tape } from "../../../shared/playback/tape.js";
import type { TapeSource } from "../../../shared/tape/sources.js";
import type { DoOverOptions } from "../../colyseus/plugin.js";
import type { KnownLibrary } from "../../engines/recognize.js";
import type { PathCost } from "../../graph/diagnostics.js";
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
  /** Default 600, or the whole tape. */
  ticks?: number;
  drive?: Drive<R>;
  /** Seeds the match, the driver and the choice of rewinds. Default 1. */
  seed?: number | string;
  /** Default 20, or one for each 60 ticks of a longer tape. */
  rewinds?: number;
  /** What `onCreate` is given. */
  options?: unknown;
  /** How long a tick is on average, in a room with no fixed step. By default its interval, or else 50. */
  tickMs?: number;
  /** A match whose players and inputs take the place of `clients` and `drive`. */
  tape?: Tape | TapeSource;
}

/** @internal */
export interface VerifySettings<R extends Room> extends VerifyOptions<R> {
  clients: unknown[];
  ticks: number;
  seed: number;
  rewinds: number;
  tape: Tape | undefined;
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
  /** `randomUUID` is a copy of it that was taken too early to be captured. `crypto` is any other random bytes. `timers/promises` is never captured. */
  call:
    | "Date"
    | "performance.now"
    | "Math.random"
    | "setTimeout"
    | "setInterval"
    | "timers/promises"
    | "crypto.randomUUID"
    | "randomUUID"
    | "crypto";
  file: string;
  line: number;
  count: number;
  /** It ran in a field initializer or the constructor, which `captureGlobals` does not reach. */
  inConstructor?: boolean;
}

/** A variable outside the world that changes during play, and that a rewind leaves as it is. */
export interface Variable {
  name: string;
  /** `excluded` is a field of the room that `exclude` names. */
  kind: "closure" | "module" | "static" | "private" | "excluded";
  /** Where it is declared. */
  file: string;
  line: number;
  /** The package that it belongs to, if it is not the game's own. */
  library?: string;
  /** With it alone left as a rewind leaves it, the same inputs gave another match. */
  madeDifference: boolean;
}

/** Medians for one tick, as measured in this run. */
export interface Cost {
  gameMs: number;
  captureMs: number;
  /** The time between steps, or null in a room with no loop. */
  tickMs: number | null;
  objects: number;
  costliestPaths: PathCost[];
}

/** An option of DoOver's that the game would do well to set. */
export interface Recommended {
  option: string;
  value: boolean | number;
  reason: string;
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
  variables: Variable[];
  cost: Cost;
}

/** @internal All that a check has found, before it is put into words. */
export interface Evidence {
  findings: Findings;
  /** Why the recording or a restore failed. */
  failure: string | undefined;
  causes: Map<Variable | Escape["call"], Difference>;
  unexplained: { difference: Difference; calls: Escape[] } | undefined;
  /** The game's own options for DoOver. */
  options: DoOverOptions;
  /** Those that lack their line from `doover/engines`. */
  libraries: KnownLibrary[];
  changesListing: boolean;
  /** The paths that get another value each time that the room is constructed. */
  varyingFields: string[];
}

export interface VerifyReport extends Findings {
  ok: boolean;
  /** A sentence for each reason that it is not ok. */
  problems: string[];
  recommended: Recommended[];
}
