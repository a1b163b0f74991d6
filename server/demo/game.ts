import type { Match } from "doover";
import type { Input, Point } from "../../shared/demo/arena.js";
import type { ArenaState, Fighter } from "./schema.js";

/** The part of a fighter that no client is sent. It rewinds all the same. */
export interface Pilot {
  bot: boolean;
  input: Input;
  vx: number;
  vy: number;
  reloadedAt: number;
  respawnAt: number;
  powerUntil: number;
  /** When a bot next changes its mind. */
  thinkAt: number;
}

/** What the rules need of the room. Chance and time come only from here, so a match replays. */
export interface Game {
  state: ArenaState;
  pilots: Map<string, Pilot>;
  nextId: number;
  match: Match;
  now(): number;
  random(): number;
  mark(label: string): void;
  event(name: string, data: object): void;
}

export const distance = (a: Point, b: Point): number => Math.hypot(a.x - b.x, a.y - b.y);
export const bearing = (from: Point, to: Point): number => Math.atan2(to.y - from.y, to.x - from.x);

export function closest<Thing extends Point>(to: Point, things: Thing[]): Thing | undefined {
  return things.reduce<Thing | undefined>(
    (best, thing) => (best && distance(to, best) <= distance(to, thing) ? best : thing),
    undefined,
  );
}

export function foesOf(game: Game, fighter: Fighter): Fighter[] {
  return [...game.state.fighters.values()].filter((other) => other !== fighter && other.health > 0);
}
