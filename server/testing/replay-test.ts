import type { Room } from "@colyseus/core";
import { DoOverError } from "../../shared/errors.js";
import type { Tape } from "../../shared/playback/tape.js";
import type { TapeSource } from "../../shared/tape/sources.js";
import { test } from "../load-vitest.js";
import { describeDivergence, describeThrow } from "../replay/describe.js";
import type { Replay, ReplayOptions } from "../replay/tape/types.js";
import { replayRoom } from "./replay-room.js";

const TIMEOUT_MS = 120_000;

export interface ReplayTestOptions extends ReplayOptions {
  /** Also fail if any tick differs from the tape. */
  strict?: boolean;
  /** The test's time limit in milliseconds. Default 120,000. */
  timeout?: number;
}

/** The body of the test that `replay` declares. */
export async function runReplayTest<R extends Room>(
  RoomClass: new () => R,
  tape: Tape | TapeSource,
  check: ((replay: Replay<R>) => unknown) | undefined,
  options: ReplayTestOptions,
): Promise<void> {
  const run = await replayRoom(RoomClass, tape, options);
  const judge = (): void => {
    const { threw, divergence, reproduced } = run.result;
    if (threw) {
      const message = `${describeThrow(threw)}${reproduced ? " (as it did on the tape)" : ""}`;
      const cause = Object.assign(new Error(threw.message), threw);
      throw new Error(message, { cause });
    }
    if (options.strict && divergence) throw new Error(describeDivergence(divergence));
  };
  try {
    judge();
    await check?.(run);
    // The check may have played on.
    judge();
  } finally {
    await run.dispose();
  }
}

/** Declares a vitest test that replays a tape, and then runs `check`. It fails if the game throws. */
export function replay<R extends Room>(
  name: string,
  RoomClass: new () => R,
  tape: Tape | TapeSource,
  check?: (replay: Replay<R>) => unknown,
  options: ReplayTestOptions = {},
): void {
  if (!test) {
    const message = "`replay` declares a vitest test. In any other runner, use `replayRoom`.";
    throw new DoOverError("unsupported", message);
  }
  const run = (): Promise<void> => runReplayTest(RoomClass, tape, check, options);
  test(name, run, options.timeout ?? TIMEOUT_MS);
}
