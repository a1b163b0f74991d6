import { z } from "zod";
import { DoOverError } from "../../../shared/errors.js";
import type { Command, TapeSummary } from "../../../shared/protocol.js";
import { nearest } from "../../../shared/suggest.js";
import type { Selector } from "../../graph/path-rules.js";
import type { TapeStore } from "../../stores/store.js";
import type { PolicyOptions, PolicySettings } from "./policy-options.js";

// A game's compiler reads this file's declarations, and TypeScript 4 cannot parse pino's or zod's.
// So the logger is described here, and whatever names zod is left out of them.

/** The part of a pino logger that is used. */
export interface Logger extends Record<
  "debug" | "info" | "warn" | "error",
  (details: object, message?: string) => void
> {
  child(bindings: object): Logger;
}

/** Decides whether a client may give a command. Only `true` permits it. */
export type Authorize<Client> = (client: Client, command: Command) => boolean | Promise<boolean>;

/** The options that a `Recording` and the `DoOver` plugin share. */
export interface CommonOptions<Client> extends PolicyOptions<Client> {
  /** Who may command. By default no client may. Server code needs no permission. */
  authorize?: Authorize<Client>;
  /** Where tapes go. By default, files in `tapes`. */
  store?: TapeStore;
  /** What happens to the tape after `stop`. Under "ask" it is saved if nobody chooses save or discard. */
  save?: "ask" | "always" | "never";
  /** What a client may `list` and `load`. By default, the tapes recorded here. */
  canRead?: (client: Client, tape: TapeSummary) => boolean | Promise<boolean>;
  /** Paths that stay off the tape, besides credentials. They still rewind live. */
  redact?: string[];
  /** How far back a live match can go. Default 600. */
  windowSeconds?: number;
  /** The memory that the window may take, removed objects included. Default 64 MiB. */
  windowBytes?: number;
  /**
   * The whole world is compared this often, and only those ticks can be committed. Between them, only
   * what is synced or has lately changed is. Default 0: every tick.
   */
  restorePointMs?: number;
  /** Paths, as for `exclude`, of what `still(object)` would be called on. */
  still?: string[];
  /** The shared countdown before play goes on. Default 3000. */
  resumeCountdownMs?: number;
  /** Fields, paths or classes that are not rewound. */
  exclude?: Selector[];
  /** Fields, paths or classes to record and rewind although they look like I/O. */
  include?: Selector[];
  /** The seed of `random()`. By default, a random one. */
  seed?: number | string;
  /** After a commit, `random()` gives the same numbers again, or goes on from a new seed. */
  random?: "restore" | "reseed";
  /** Classes, and functions kept in fields, that are needed to rebuild a world from a tape. */
  classes?: (Exclude<Selector, string> | ((...args: never[]) => unknown))[];
  /** Objects by name. They and all under them are never written, and are the same objects in a match that goes on from a tape. */
  constants?: Record<string, object | symbol>;
  /** JSON that is kept in the tape. */
  metadata?: unknown;
  /** A pino logger. */
  logger?: Logger;
}

/** The times that a hand-over may take. */
export interface HandOverSettings {
  /** The longest that a room holds up its process's exit. Default 8. */
  exitSeconds: number;
  /** How long clients wait for a server to come back, when there is no other. Default 300. */
  restartSeconds: number;
  /** How long the new room waits for its players before play goes on without them. Default 15. */
  joinSeconds: number;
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
  /** Keep messages, joins and other inputs on the tape, so that it can be replayed. Default true. */
  recordInputs?: boolean;
  /** A player's lasting identity. By default, the client's `sessionId`. */
  identify?: (client: Client) => string;
  /** Message types that stand for a held control. Each client's latest of each is delivered again when play goes on. */
  heldInputs?: (string | number)[];
  /** A commit also puts back the room's lock, privacy and matchmaking metadata. Default false. */
  rewindListing?: boolean;
  /** Keep what the room broadcasts and sends on the tape: `true` for all, or a list of types. Default false. */
  recordMessages?: boolean | (string | number)[];
  /**
   * Where a world cannot be rebuilt, `resumeMatch` runs the tape's inputs through the game again. The game's side
   * effects then run again too, unless `replaying` guards them. Default false.
   */
  rerun?: boolean;
  /** On shutdown the match moves to another process, and does not end. Default false. */
  handOver?: boolean | Partial<HandOverSettings>;
}

/** @internal */
export const callback = z.custom((value) => typeof value === "function", "expected a function");
const withMethods = (what: string, ...methods: string[]): z.ZodType =>
  z.custom(
    (value) => methods.every((name) => typeof Object(value)[name] === "function"),
    `expected ${what}`,
  );
const selectors = z
  .array(z.union([z.string().min(1), callback], "expected a path or a class"))
  .default([]);

const messageTypes = z
  .array(z.union([z.string(), z.number()], "expected a message type"))
  .default([]);

const shapes = new WeakMap<object, z.ZodRawShape>();

/** Options within an option. `read` turns a short form, such as `true`, into the table. @internal */
export function tableOf(
  shape: z.ZodRawShape,
  read: (value: unknown) => unknown,
  expected = `expected a table of ${Object.keys(shape).join(", ")}`,
): z.ZodType<Record<string, unknown>> {
  const table = z.strictObject(shape, expected);
  shapes.set(table, shape);
  return z.preprocess(read, table);
}

/** The options within an option, if it is such a table. @internal */
export function shapeOf(schema: unknown): z.ZodRawShape | undefined {
  const { innerType, out } = (schema as z.ZodType).def as { innerType?: object; out?: object };
  const inner = innerType ?? out;
  return shapes.get(schema as object) ?? (inner && shapeOf(inner));
}

/** A policy is turned off by `false`, so that one room can opt out of a file's default. */
const policy = (schema: z.ZodType): z.ZodType =>
  z
    .preprocess(
      (value) => (value === false || value === Infinity ? undefined : value),
      schema.optional(),
    )
    .optional();
const policyTable = (shape: z.ZodRawShape): z.ZodType =>
  policy(tableOf(shape, (value) => (value === true ? {} : value)));
/** A week, well within what a timer can wait. */
const seconds = z.number().positive().max(604_800);

const COMMON = {
  role: callback.optional(),
  team: callback.optional(),
  pauseQuota: policyTable({ count: z.int().min(0).default(2), seconds: seconds.default(60) }),
  vote: policyTable({
    majority: z.number().min(0.5).max(1).default(0.5),
    seconds: seconds.default(20),
    restricted: z.boolean().default(false),
  }),
  resumeWhenReady: z.boolean().default(false),
  pauseOnDropSeconds: policy(seconds),
  maxPauseSeconds: policy(seconds),
  maxRewindSeconds: policy(seconds),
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
  restorePointMs: z.number().min(0).max(60_000).default(0),
  still: z.array(z.string().min(1)).default([]),
  resumeCountdownMs: z.number().min(0).max(3_600_000).default(3000),
  exclude: selectors,
  include: selectors,
  seed: z.union([z.number(), z.string()], "expected a number or text").optional(),
  random: z.enum(["restore", "reseed"]).default("restore"),
  classes: z.array(callback).default([]),
  constants: z
    .record(
      z.string(),
      z.custom(
        (value) => Object(value) === value || typeof value === "symbol",
        "expected an object, a function or a symbol",
      ),
      "expected objects by name, such as { weapons: WEAPONS }",
    )
    .optional(),
  metadata: z.unknown().optional(),
  logger: withMethods("a pino logger", "child", "info", "warn", "error").optional(),
};

/** @internal */
export const RECORDING_SCHEMA = z.object({
  ...COMMON,
  world: z.custom((value) => typeof value === "object" && value !== null, "expected an object"),
});

/** @internal */
export const ROOM_SCHEMA = z.object({
  ...COMMON,
  allowWhileFrozen: messageTypes,
  heldInputs: messageTypes,
  rewindListing: z.boolean().default(false),
  rerun: z.boolean().default(false),
  handOver: policyTable({
    exitSeconds: seconds.default(8),
    restartSeconds: seconds.default(300),
    joinSeconds: seconds.default(15),
  }),
  autoArm: z.boolean().default(true),
  captureGlobals: z.boolean().default(false),
  recordInputs: z.boolean().default(true),
  recordMessages: z
    .union([z.boolean(), messageTypes.unwrap()], "expected true, false or a list of message types")
    .default(false),
  identify: callback.optional(),
});

type Defaulted =
  | "save"
  | "redact"
  | "windowSeconds"
  | "windowBytes"
  | "restorePointMs"
  | "still"
  | "resumeCountdownMs"
  | "exclude"
  | "include"
  | "random"
  | "classes";

/** Options once they are checked and have their defaults. */
export type Settings<Client = never> = Omit<CommonOptions<Client>, keyof PolicySettings> &
  PolicySettings &
  Required<Pick<CommonOptions<Client>, Defaulted>>;

export type RoomSettings<Client> = Settings<Client> &
  Pick<RoomOnlyOptions<Client>, "identify"> &
  Required<Omit<RoomOnlyOptions<Client>, "identify" | "handOver">> & {
    handOver?: HandOverSettings;
  };

function show(value: unknown): string {
  const plain = typeof value !== "object" && typeof value !== "function";
  return typeof value === "string"
    ? JSON.stringify(value)
    : plain || value === null
      ? String(value)
      : `this ${Array.isArray(value) ? "list" : typeof value}`;
}

/** `prefix` is the path of the table that `names` belong to. */
export function noSuchOption(key: string, names: string[], prefix = ""): string {
  // A unit left off or changed, as in `maxPause` or `windowMs`, is further away than any slip.
  const stem = key.replace(/_?(ms|millis|milliseconds|s|secs?|seconds|minutes|mb|bytes)$/i, "");
  const [near] = [...nearest(key, names), ...nearest(stem, names)];
  const advice = near ? `Did you mean "${prefix}${near}"?` : `Options: ${names.join(", ")}.`;
  return `there is no option "${prefix}${key}". ${advice}`;
}

/**
 * Checks options against a schema. For an error, `where` says where they came from, and `written` how
 * their paths were spelled there.
 * @internal
 */
export function checkOptions<Checked>(
  schema: z.ZodObject,
  given: unknown,
  where: string,
  written?: Map<string, string>,
): Checked {
  const refuse = (problem: string): never => {
    throw new DoOverError("bad_option", `${where}: ${problem}`);
  };
  if (typeof given !== "object" || given === null)
    return refuse(`expected options, not ${show(given)}.`);
  const checkNames = (table: object, shape: z.ZodRawShape, prefix: string): void => {
    for (const [key, value] of Object.entries(table)) {
      if (!Object.hasOwn(shape, key)) refuse(noSuchOption(key, Object.keys(shape), prefix));
      const inner = value?.constructor === Object && shapeOf(shape[key]);
      if (inner) checkNames(value as object, inner, `${prefix}${key}.`);
    }
  };
  checkNames(given, schema.shape, "");
  const result = schema.safeParse(given);
  if (result.success) return result.data as Checked;
  const { path, message } = result.error.issues[0];
  // A short form, such as a folder for a store, has no keys of its own to name.
  let value: unknown = given;
  const reached: PropertyKey[] = [];
  while (reached.length < path.length && typeof value === "object" && value !== null) {
    value = Reflect.get(value, path[reached.length]);
    reached.push(path[reached.length]);
  }
  const spelled = (keys: PropertyKey[]): string =>
    written?.get(keys.join(".")) ??
    (keys.length > 1 ? `${spelled(keys.slice(0, -1))}.` : "") + String(keys.at(-1));
  return refuse(
    `"${spelled(reached)}" cannot be ${show(value)}: ${message.replace(/^[^:]+: /, "")}.`,
  );
}
