import type { Logger } from "pino";
import { z } from "zod";
import { DoOverError } from "../../shared/errors.js";
import type { Command, TapeSummary } from "../../shared/protocol.js";
import { nearest } from "../../shared/suggest.js";
import type { Selector } from "../graph/rules.js";
import type { TapeStore } from "../stores/store.js";

/** Decides whether a client may give a command. Only `true` permits it. */
export type Authorize<Client> = (client: Client, command: Command) => boolean | Promise<boolean>;

/** The options that a `Recording` and the `DoOver` plugin share. */
export interface CommonOptions<Client> {
  /** Who may command. By default no client may. Server code needs no permission. */
  authorize?: Authorize<Client>;
  /** Where tapes go. By default, files in `tapes`. */
  store?: TapeStore;
  /** What happens to the tape after `stop`. A question that nobody answers ends in a saved tape. */
  save?: "ask" | "always" | "never";
  /** What a client may `list` and `load`. By default, the tapes recorded here. */
  canRead?: (client: Client, tape: TapeSummary) => boolean | Promise<boolean>;
  /** Paths that stay off the tape, besides credentials. They still rewind live. */
  redact?: string[];
  /** How far back a live match can go. Default 600. */
  windowSeconds?: number;
  /** The memory that the window may take, removed objects included. Default 64 MiB. */
  windowBytes?: number;
  /** The shared countdown before play goes on. Default 3000. */
  resumeCountdownMs?: number;
  /** Fields, paths or classes to leave alone. */
  exclude?: Selector[];
  /** Fields, paths or classes to enter although they look like I/O. */
  include?: Selector[];
  /** The seed of `random()`. By default, a random one. */
  seed?: number | string;
  /** After a commit, `random()` gives the same numbers again, or goes on from a new seed. */
  random?: "restore" | "reseed";
  /** Classes, and functions kept in fields, that are needed to rebuild a world from a tape. */
  classes?: (Exclude<Selector, string> | ((...args: never[]) => unknown))[];
  /** JSON that is kept in the tape. */
  metadata?: unknown;
  /** A pino logger. */
  logger?: Logger;
}

/** The options that only the plugin has. */
export interface RoomOnlyOptions<Client> {
  /** Message types that still reach the game while it is frozen. */
  allowWhileFrozen?: (string | number)[];
  /** Arm as soon as the room's `onCreate` has finished. Default true. */
  autoArm?: boolean;
  /**
   * In this room's callbacks, `Date`, `performance.now`, `Math.random` and the global timers are the
   * match's. A library called from game code inherits them too, unless the call is wrapped in `outside`.
   */
  captureGlobals?: boolean;
  /** A player's lasting identity. By default, the client's `sessionId`. */
  identify?: (client: Client) => string;
}

const callback = z.custom((value) => typeof value === "function", "expected a function");
const withMethods = (what: string, ...methods: string[]): z.ZodType =>
  z.custom(
    (value) => methods.every((name) => typeof Object(value)[name] === "function"),
    `expected ${what}`,
  );
const selectors = z
  .array(z.union([z.string().min(1), callback], "expected a path or a class"))
  .default([]);

const COMMON = {
  authorize: callback.optional(),
  store: withMethods("a tape store", "create", "open", "list", "remove").optional(),
  save: z.enum(["ask", "always", "never"]).default("ask"),
  canRead: callback.optional(),
  redact: z.array(z.string().min(1)).default([]),
  windowSeconds: z
    .union([z.number().positive(), z.literal(Infinity)], "expected a number above 0")
    .default(600),
  windowBytes: z
    .number()
    .positive()
    .default(64 * 1024 * 1024),
  resumeCountdownMs: z.number().min(0).max(3_600_000).default(3000),
  exclude: selectors,
  include: selectors,
  seed: z.union([z.number(), z.string()], "expected a number or text").optional(),
  random: z.enum(["restore", "reseed"]).default("restore"),
  classes: z.array(callback).default([]),
  metadata: z.unknown().optional(),
  logger: withMethods("a pino logger", "child", "info", "warn", "error").optional(),
};

export const RECORDING_SCHEMA = z.object({
  ...COMMON,
  world: z.custom((value) => typeof value === "object" && value !== null, "expected an object"),
});

export const ROOM_SCHEMA = z.object({
  ...COMMON,
  allowWhileFrozen: z
    .array(z.union([z.string(), z.number()], "expected a message type"))
    .default([]),
  autoArm: z.boolean().default(true),
  captureGlobals: z.boolean().default(false),
  identify: callback.optional(),
});

type Defaulted =
  | "save"
  | "redact"
  | "windowSeconds"
  | "windowBytes"
  | "resumeCountdownMs"
  | "exclude"
  | "include"
  | "random"
  | "classes";

/** Options once they are checked and have their defaults. */
export type Settings<Client = never> = CommonOptions<Client> &
  Required<Pick<CommonOptions<Client>, Defaulted>>;

export type RoomSettings<Client> = Settings<Client> &
  RoomOnlyOptions<Client> &
  Required<Omit<RoomOnlyOptions<Client>, "identify">>;

function show(value: unknown): string {
  const plain = typeof value !== "object" && typeof value !== "function";
  return typeof value === "string"
    ? JSON.stringify(value)
    : plain || value === null
      ? String(value)
      : `this ${Array.isArray(value) ? "list" : typeof value}`;
}

/** Checks options against a schema. `where` says in an error where they came from. */
export function checkOptions<Checked>(schema: z.ZodObject, given: unknown, where: string): Checked {
  const refuse = (problem: string): never => {
    throw new DoOverError("bad_option", `${where}: ${problem}`);
  };
  if (typeof given !== "object" || given === null)
    return refuse(`expected options, not ${show(given)}.`);
  const names = Object.keys(schema.shape);
  for (const key of Object.keys(given).filter((key) => !names.includes(key))) {
    const [near] = nearest(key, names);
    refuse(
      `there is no option "${key}". ${near ? `Did you mean "${near}"?` : `Options: ${names.join(", ")}.`}`,
    );
  }
  const result = schema.safeParse(given);
  if (result.success) return result.data as Checked;
  const { path, message } = result.error.issues[0];
  const value = path.reduce<unknown>((at, key) => Object(at)[key], given);
  return refuse(
    `"${path.join(".")}" cannot be ${show(value)}: ${message.replace(/^[^:]+: /, "")}.`,
  );
}
