import { z } from "zod";
import type { Recorded } from "../api/recordings.js";
import { callback, checkOptions, tableOf } from "../control/config/options.js";
import type { Match } from "./match.js";

/** In their order. `countdown` and `round` repeat for each round. */
export type MatchPhase = "lobby" | "build" | "countdown" | "round" | "end" | "teardown";

/** An arena that may shrink during each round. */
export interface ArenaOptions {
  size: number;
  /** By default it does not shrink. */
  shrinkTo?: number;
  /** How far into a round it begins to. Default 0. */
  afterSeconds?: number;
  /** How long that takes. By default, the rest of the round. */
  overSeconds?: number;
}

/** Called as each phase begins, and never while frozen. */
type Callbacks = {
  [Phase in MatchPhase as `on${Capitalize<Phase>}`]?: (match: Match) => void;
};

export interface MatchOptions extends Callbacks {
  /** The room's plugin, or a `Recording`. Without one nothing is recorded, and `advance` is the clock. */
  doover?: Recorded;
  /** Default 1. */
  rounds?: number;
  /**
   * How long each phase lasts. `Infinity` waits for `next()`, and is the default for `lobby` and `round`.
   * The others default to 0, but `countdown` to 3 and `end` to 5.
   */
  seconds?: Partial<Record<MatchPhase, number>>;
  /** A round ends early once so few are still in. Default 1. */
  survivors?: number;
  /** Whoever joins during a round plays at once, and does not wait for the next. Default false. */
  lateJoin?: boolean;
  /** After `teardown`, a new match begins in the lobby. Default false. */
  repeat?: boolean;
  arena?: ArenaOptions;
}

export type MatchSettings = MatchOptions &
  Required<Pick<MatchOptions, "rounds" | "survivors" | "lateJoin" | "repeat">> & {
    seconds: Record<MatchPhase, number>;
  };

const lasts = (seconds: number): z.ZodType =>
  z.union([z.number().min(0), z.literal(Infinity)], "expected 0 or more").default(seconds);

const SCHEMA = z.object({
  doover: z
    .custom((value) => "parts" in Object(value), "expected the DoOver plugin or a Recording")
    .optional(),
  rounds: z.int().min(1).default(1),
  seconds: tableOf(
    {
      lobby: lasts(Infinity),
      build: lasts(0),
      countdown: lasts(3),
      round: lasts(Infinity),
      end: lasts(5),
      teardown: lasts(0),
    },
    (value) => value,
  ).prefault({}),
  survivors: z.int().min(0).default(1),
  lateJoin: z.boolean().default(false),
  repeat: z.boolean().default(false),
  arena: tableOf(
    {
      size: z.number().min(0),
      shrinkTo: z.number().min(0).optional(),
      afterSeconds: z.number().min(0).optional(),
      overSeconds: z.number().positive().optional(),
    },
    (value) => value,
  ).optional(),
  onLobby: callback.optional(),
  onBuild: callback.optional(),
  onCountdown: callback.optional(),
  onRound: callback.optional(),
  onEnd: callback.optional(),
  onTeardown: callback.optional(),
});

export const checkMatchOptions = (options: unknown): MatchSettings =>
  checkOptions(SCHEMA, options, "Match");
