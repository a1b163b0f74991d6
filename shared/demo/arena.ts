/** What the demo's server and page agree on. Lengths are in the arena's own units. */
export const CELL = 40;
export const COLUMNS = 24;
export const ROWS = 14;
export const WIDTH = COLUMNS * CELL;
export const HEIGHT = ROWS * CELL;
export const FIGHTER_RADIUS = 15;
export const FULL_HEALTH = 4;
export const LIVES = 3;
export const ROUNDS = 3;
export const PICKUP_MS = 9000;
export const BURST_MS = 700;
export const NAME_LENGTH = 16;
export const CHAT_LENGTH = 200;

export type Phase = "countdown" | "playing" | "over";
export type PickupKind = "heal" | "spread" | "rapid";

/** What a player is holding. With no `aim`, shots go at the nearest foe. */
export interface Input {
  x: number;
  y: number;
  aim: number | null;
  fire: boolean;
}

export interface ChatLine {
  name: string;
  text: string;
}

export interface Point {
  x: number;
  y: number;
}

export interface FighterData extends Point {
  name: string;
  hue: number;
  aim: number;
  /** 0 while waiting to respawn, and when out of lives. */
  health: number;
  lives: number;
  score: number;
  power: PickupKind | "";
  hitAt: number;
  safeUntil: number;
}

export interface ShotData extends Point {
  angle: number;
  hue: number;
}

export interface BlockData extends Point {
  health: number;
  steel: boolean;
}

export interface PickupData extends Point {
  kind: PickupKind;
  readyAt: number;
}

export interface BurstData extends Point {
  hue: number;
  size: number;
  at: number;
}

/** What `state.toJSON()` gives. Every `…At` and `…Until` is on the clock of `now`. */
export interface ArenaData {
  now: number;
  phase: Phase;
  phaseEndsAt: number;
  round: number;
  news: string;
  newsAt: number;
  fighters: Record<string, FighterData>;
  shots: Record<string, ShotData>;
  blocks: Record<string, BlockData>;
  pickups: PickupData[];
  bursts: Record<string, BurstData>;
}
