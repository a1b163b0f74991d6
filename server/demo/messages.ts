import { CHAT_LENGTH, NAME_LENGTH, type Input } from "../../shared/demo/arena.js";

export interface Profile {
  playerId: string;
  name: string;
}

const fieldsOf = (value: unknown): Record<string, unknown> => Object(value);
const finite = (value: unknown): number | null =>
  typeof value === "number" && Number.isFinite(value) ? value : null;

function readText(value: unknown, most: number): string {
  if (typeof value !== "string") return "";
  const plain = value.replace(/[\s\p{Cc}\u202a-\u202e\u2066-\u2069]+/gu, " ").trim();
  return [...plain].slice(0, most).join("").trim();
}

export const readChat = (message: unknown): string => readText(message, CHAT_LENGTH);

/** The demo takes a player's word for who they are. A real game checks a token here. */
export function readProfile(options: unknown, fallbackId: string): Profile {
  const { playerId, name } = fieldsOf(options);
  const usable =
    typeof playerId === "string" && /^[\w-]{1,64}$/.test(playerId) && playerId !== "server";
  const reserved = usable && playerId in Object.prototype;
  return {
    playerId: usable && !reserved ? playerId : fallbackId,
    name: readText(name, NAME_LENGTH) || "Guest",
  };
}

/** The page makes a player's id of two numbers: its browser's, then its tab's. */
export const browserOf = (playerId: string): string => /^\d+(?=-)/.exec(playerId)?.[0] ?? playerId;

export function readInput(message: unknown): Input {
  const { x, y, aim, fire } = fieldsOf(message);
  const axis = (value: unknown): number => Math.max(-1, Math.min(1, finite(value) ?? 0));
  const angle = finite(aim);
  return {
    x: axis(x),
    y: axis(y),
    aim: angle === null ? null : angle % (Math.PI * 2),
    fire: fire === true,
  };
}

/** How many bots a room's creator asked for. */
export const readBots = (options: unknown): number =>
  Math.max(0, Math.floor(finite(fieldsOf(options).bots) ?? 4));
