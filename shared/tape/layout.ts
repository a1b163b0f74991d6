import { valueAt, type World } from "../world/node.js";
import { toPlain } from "../world/plain.js";
import type { TapeHeader } from "./facts.js";

/**
 * The recorded root is an object with these keys:
 * - `world`: the game's world. For a room, an object with `state` and the game's own fields.
 * - `slices`: each slice's value, by name.
 * - `match`: the match's random generator and timers.
 * - `room`, for a room only: its clock's timers, its `seats` and its views' `grants`.
 * - `restorePoint`, with `restorePointMs` only: the last tick at which all of this was compared.
 */
export const WORLD_PATH = ["world"];

export const RESTORE_POINT = "restorePoint";

/** The last tick at which the world that is recorded for `tick` was true throughout. */
export function restorePointOf(world: World, tick: number): number {
  const recorded = valueAt(world, [RESTORE_POINT]);
  return typeof recorded === "number" && recorded < tick ? recorded : tick;
}

/** At any other tick, only the synced state can be relied on. */
export const isWhole = (world: World, tick: number): boolean =>
  restorePointOf(world, tick) === tick;

export function statePath(kind: TapeHeader["kind"]): string[] {
  return kind === "room" ? [...WORLD_PATH, "state"] : WORLD_PATH;
}

/** For a room, what `state.toJSON()` gave. Otherwise the whole world. */
export function plainState(world: World, kind: TapeHeader["kind"]): unknown {
  return toPlain(world, valueAt(world, statePath(kind)), kind === "room");
}

export function plainWorld(world: World): unknown {
  return toPlain(world, valueAt(world, WORLD_PATH));
}
