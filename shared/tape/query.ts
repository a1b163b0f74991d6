import { DoOverError } from "../errors.js";
import type { TapeSummary } from "../protocol.js";
import { foldLabel, nearest } from "../suggest.js";

/** Which tapes to list. A tape must meet every condition that is given. */
export interface TapeQuery {
  /** The identity of someone who played. */
  player?: string;
  roomName?: string;
  roomId?: string;
  /** The whole of the name given to `save`, in any case. */
  name?: string;
  /** Any part of the id, the name, the room's name or id, or a player's identity, in any case. */
  search?: string;
  kept?: boolean;
  ids?: readonly string[];
  /** Begun at this time or later: milliseconds since 1970, a `Date`, or an ISO 8601 date. */
  after?: number | Date | string;
  /** Begun before this time. Or a tape's id, for the page that follows that tape. */
  before?: number | Date | string;
  limit?: number;
}

const LONGEST_TEXT = 1024;
const DATE = /^(\d{4})(?:-(\d\d?)(?:-(\d\d?)(?:[T ]([\d:.]+)(Z|[+-]\d\d:\d\d)?)?)?)?$/;

/** Milliseconds since 1970, or NaN for what is no time. A date with no zone is in UTC. */
export function timeFrom(value: unknown): number {
  if (typeof value === "number" || value instanceof Date) return Number(value);
  if (typeof value !== "string") return NaN;
  // "2026", and "20260314" as an id begins, are not meant as moments of the first day of 1970.
  const text = value.trim().replace(/^(20\d\d)(\d\d)(\d\d)$/, "$1-$2-$3");
  if (/^(?!20\d\d$)\d+$/.test(text)) return Number(text);
  const [, year, month = "1", day = "1", time = "00:00", zone = "Z"] = DATE.exec(text) ?? [];
  const date = `${year}-${month.padStart(2, "0")}-${day.padStart(2, "0")}`;
  // `Date` would take 31 February for a day in March.
  const exists = year && new Date(date).getUTCDate() === Number(day);
  return exists ? Date.parse(`${date}T${time}${zone}`) : NaN;
}

type Rule = [accepts: (value: unknown) => boolean, wanted: string];

const isText = (value: unknown): boolean =>
  typeof value === "string" && value.length <= LONGEST_TEXT;
const isTime = (value: unknown): boolean => !Number.isNaN(timeFrom(value));
const TEXT: Rule = [isText, `text of up to ${LONGEST_TEXT} characters`];
const RULES: Record<keyof TapeQuery, Rule> = {
  player: TEXT,
  roomName: TEXT,
  roomId: TEXT,
  name: TEXT,
  search: TEXT,
  kept: [(value) => typeof value === "boolean", "true or false"],
  ids: [(value) => Array.isArray(value) && value.every(isText), "a list of ids"],
  after: [isTime, "a time, such as 2026-03-14"],
  before: [(value) => isText(value) || isTime(value), "a tape's id, or a time such as 2026-03-14"],
  limit: [(value) => Number.isInteger(value) && Number(value) > 0, "a whole number above 0"],
};
const KEYS = Object.keys(RULES) as (keyof TapeQuery)[];

export function checkQuery(query: TapeQuery = {}): TapeQuery {
  const refuse = (message: string): never => {
    throw new DoOverError("bad_argument", message);
  };
  const shown = (value: unknown): string =>
    typeof value === "string" ? JSON.stringify(value.slice(0, 60)) : String(value).slice(0, 60);
  if (typeof query !== "object" || query === null || Array.isArray(query)) {
    refuse(`The query is ${shown(query)}. Give an object, such as { player: "ann", limit: 20 }.`);
  }
  for (const [key, value] of Object.entries(query)) {
    if (!Object.hasOwn(RULES, key)) {
      const [near] = nearest(key, KEYS);
      const advice = near ? `Did you mean "${near}"?` : `It takes ${KEYS.join(", ")}.`;
      refuse(`A query has no ${shown(key)}. ${advice}`);
    }
    const [accepts, wanted] = RULES[key as keyof TapeQuery];
    if (value !== undefined && !accepts(value))
      refuse(`${key} is ${shown(value)}. Give ${wanted}.`);
  }
  return query;
}

/** Tests what a query asks of a summary's contents: all but `ids`, the times and the limit. */
export function matcherOf(query: TapeQuery): (tape: TapeSummary) => boolean {
  const { player, roomName, roomId, kept } = query;
  const name = query.name === undefined ? undefined : foldLabel(query.name);
  const search = foldLabel(query.search ?? "");
  const textOf = (tape: TapeSummary): string =>
    foldLabel([tape.id, tape.name, tape.roomName, tape.roomId, ...tape.players].join("\0"));
  return (tape) =>
    (player === undefined || tape.players.includes(player)) &&
    (roomName === undefined || tape.roomName === roomName) &&
    (roomId === undefined || tape.roomId === roomId) &&
    (kept === undefined || (tape.kept ?? false) === kept) &&
    (name === undefined || (tape.name !== null && foldLabel(tape.name) === name)) &&
    (search === "" || textOf(tape).includes(search));
}

export function queryToParams(query: TapeQuery): URLSearchParams {
  const params = new URLSearchParams();
  for (const key of KEYS) {
    for (const value of [query[key] ?? []].flat()) {
      params.append(key, String(value instanceof Date ? value.getTime() : value));
    }
  }
  return params;
}

/** Passes over empty fields, as a form sends them, and over other parameters, such as a token. */
export function queryFromParams(params: URLSearchParams): TapeQuery {
  const query: Record<string, unknown> = {};
  for (const key of KEYS) {
    const text = params.get(key);
    if (!text) continue;
    if (key === "ids") query.ids = params.getAll(key);
    else if (key === "limit" && /^\d+$/.test(text)) query.limit = Number(text);
    else if (key === "kept" && /^(true|false)$/.test(text)) query.kept = text === "true";
    else query[key] = text;
  }
  return checkQuery(query);
}
