import type { Room } from "@colyseus/core";
import { DoOverError } from "../../shared/errors.js";
import { Tape, openTape } from "../../shared/playback/tape.js";
import type { TapeSource } from "../../shared/tape/sources.js";
import { loadColyseusOf } from "../load-colyseus.js";
import type { Replayer } from "../replay/tape/replayer.js";
import type { Replay, ReplayOptions } from "../replay/tape/types.js";

export const toTape = async (tape: Tape | TapeSource): Promise<Tape> =>
  tape instanceof Tape ? tape : openTape(tape);

/** Runs a tape's inputs through today's code, with no sockets and as fast as it will go. */
export async function replayRoom<R extends Room>(
  RoomClass: new () => R,
  tape: Tape | TapeSource,
  { until, auth, options }: ReplayOptions = {},
): Promise<Replay<R>> {
  await loadColyseusOf(RoomClass);
  const { openReplayer, checkTarget } = await import("../replay/tape/replayer.js");
  const replayer = await openReplayer(RoomClass, await toTape(tape), { auth, options });
  const { headless, result } = replayer;
  let turn: Promise<unknown> = Promise.resolve();
  const play: Replay["play"] = (toTick) => {
    const played = turn.then(() => (checkTarget(replayer, toTick), replayer.play(toTick)));
    turn = played.catch(() => undefined);
    return played;
  };
  const dispose = (): Promise<void> => turn.then(() => replayer.dispose());
  try {
    await play(until);
  } catch (error) {
    await dispose();
    throw error;
  }
  return { room: headless.room, result, play, dispose };
}

export interface DeterminismOptions extends ReplayOptions {
  /** Default 3. */
  runs?: number;
}

export interface DeterminismReport {
  ok: boolean;
  runs: number;
  /** How many ticks were compared. */
  frames: number;
  /** The first place at which a later run (counted from 1) is not as the first is. */
  difference: { run: number; tick: number; path: string; first: unknown; other: unknown } | null;
}

/** Replays a tape several times, and compares the runs with each other, tick by tick. */
export async function checkDeterminism<R extends Room>(
  RoomClass: new () => R,
  source: Tape | TapeSource,
  { runs = 3, until, auth, options }: DeterminismOptions = {},
): Promise<DeterminismReport> {
  if (!Number.isInteger(runs) || runs < 2) {
    throw new DoOverError("bad_argument", `Comparing takes 2 runs or more, not ${String(runs)}.`);
  }
  await loadColyseusOf(RoomClass);
  const { openReplayer, checkTarget } = await import("../replay/tape/replayer.js");
  const { compareRooms } = await import("../replay/tape/compare.js");
  const tape = await toTape(source);
  const all: Replayer[] = [];
  try {
    while (all.length < runs) all.push(await openReplayer(RoomClass, tape, { auth, options }));
    const [first] = all;
    checkTarget(first, until);
    for (let { tick } = first; ; tick++) {
      const { frames } = first.result;
      for (const [i, other] of all.entries()) {
        const [found] = i === 0 ? [] : compareRooms(first.world, other.world);
        if (!found) continue;
        const { path, expected, actual } = found;
        const difference = { run: i + 1, tick, path, first: expected, other: actual };
        return { ok: false, runs, frames, difference };
      }
      if (tick >= Math.min(until ?? Infinity, first.lastTick))
        return { ok: true, runs, frames, difference: null };
      for (const replayer of all) await replayer.play(tick + 1);
    }
  } finally {
    for (const replayer of all) await replayer.dispose();
  }
}
