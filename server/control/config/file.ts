import { readFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { TomlError, parse } from "smol-toml";
import { z } from "zod";
import { DoOverError, messageOf } from "../../../shared/errors.js";
import { limits } from "../../../shared/limits.js";
import {
  ROOM_SCHEMA,
  checkOptions,
  noSuchOption,
  shapeOf,
  type CommonOptions,
  type RoomOnlyOptions,
} from "./options.js";
import { STORE_SCHEMA, storeFrom, type StoreConfig } from "./store.js";

const CODE_ONLY = [
  "authorize",
  "canRead",
  "identify",
  "role",
  "team",
  "classes",
  "constants",
  "logger",
] as const;

/** The options that a file can hold. Only those that it does hold are set. */
export type Config = Omit<
  CommonOptions<never> & RoomOnlyOptions<never>,
  (typeof CODE_ONLY)[number]
>;

type Table = Record<string, unknown>;

const FILE_SCHEMA = ROOM_SCHEMA.extend({ store: STORE_SCHEMA.optional() });

const QUOTED_OR_SPACE =
  /"""[^]*?(?:"""|$)|'''[^]*?(?:'''|$)|"(?:\\.|[^"\\\n])*"?|'[^'\n]*'?|#.*|(?! )\p{Zs}/gu;

const isTable = (value: unknown): value is Table =>
  typeof value === "object" && value !== null && !Array.isArray(value) && !(value instanceof Date);

const fold = (key: string): string => key.replace(/[_\-\s]/g, "").toLowerCase();
const snake = (key: string): string => key.replace(/[A-Z]/g, (big) => `_${big.toLowerCase()}`);

function refuse(where: string, problem: string, cause?: unknown): never {
  throw new DoOverError("bad_option", `${where}: ${problem}`, cause ? { cause } : {});
}

/** UTF-8, or the UTF-16 that some Windows tools write. */
function decode(bytes: Buffer): string {
  const [first, second] = bytes;
  const isBig = (first === 0xfe && second === 0xff) || (first === 0 && second > 0);
  const isLittle = (first === 0xff && second === 0xfe) || (first > 0 && second === 0);
  const encoding = isBig ? "utf-16be" : isLittle ? "utf-16le" : "utf-8";
  const text = new TextDecoder(encoding).decode(bytes).replace(/\r\n?/g, "\n");
  // Text that is pasted from a page brings other spaces. Those in quotes are meant.
  return text.replace(QUOTED_OR_SPACE, (found) => (/^["'#]/.test(found) ? found : " "));
}

function readToml(path: string): Table {
  let bytes: Buffer;
  try {
    bytes = readFileSync(path);
  } catch (error) {
    const missing = (error as NodeJS.ErrnoException).code === "ENOENT";
    refuse(path, missing ? "there is no such file." : `cannot be read: ${messageOf(error)}`, error);
  }
  if (bytes.length > limits.payloadBytes)
    refuse(path, `it has ${bytes.length} bytes. Use at most ${limits.payloadBytes}.`);
  try {
    const table = parse(decode(bytes));
    // In a comment, a byte of some other encoding does no harm.
    if (!JSON.stringify(table).includes("\ufffd")) return table;
    return refuse(path, "it has text that is not UTF-8. Save the file as UTF-8.");
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    const problem = error.message.split("\n")[0].replace(/^[^:]+: /, "");
    refuse(path, `line ${error.line}, column ${error.column}, is not TOML: ${problem}.`, error);
  }
}

/** A number or a switch in quotes, or a keyword in capitals, where text as it stands will not do. */
function asMeant(value: unknown, schema: z.core.$ZodType): unknown {
  if (typeof value !== "string") return value;
  const word = value.normalize("NFKC").trim().toLowerCase();
  const number = /^[+-]?\d+(\.\d+)?$/.test(word) ? Number(word) : word;
  const meant = word === "true" || word === "false" ? word === "true" : number;
  return !z.safeParse(schema, value).success && z.safeParse(schema, meant).success ? meant : value;
}

/** Gives keys the names that they have in code. `written` learns how the file spelled each path. */
function rename(
  table: Table,
  shape: z.ZodRawShape,
  where: string,
  written: Map<string, string>,
  parent = "",
): Table {
  const names = Object.keys(shape);
  const prefix = parent && `${written.get(parent)}.`;
  const renamed: Table = {};
  for (const [key, value] of Object.entries(table)) {
    const name = names.find((known) => fold(known) === fold(key));
    if (name === undefined) {
      const settable = [...names, ...(parent || where.includes("[") ? [] : ["rooms"])].filter(
        (known) => !CODE_ONLY.includes(known as never),
      );
      refuse(where, noSuchOption(key, key.includes("_") ? settable.map(snake) : settable, prefix));
    }
    if (!parent && CODE_ONLY.includes(name as never))
      refuse(where, `"${key}" can only be given in code.`);
    const path = parent ? `${parent}.${name}` : name;
    if (name in renamed)
      refuse(where, `"${written.get(path)}" and "${prefix}${key}" are one option. Keep one.`);
    written.set(path, prefix + key);
    const inner = shapeOf(shape[name]);
    renamed[name] =
      inner && isTable(value)
        ? rename(value, inner, where, written, path)
        : asMeant(value, shape[name]);
  }
  return renamed;
}

/** A table is overridden key by key. A store is replaced whole, as two kinds cannot be mixed. */
function merge(defaults: Table, own: Table): Table {
  const merged = { ...defaults, ...own };
  for (const [name, value] of Object.entries(own)) {
    const base = defaults[name];
    if (name !== "store" && isTable(base) && isTable(value)) merged[name] = { ...base, ...value };
  }
  return merged;
}

function readSection(table: Table, where: string): Table {
  const written = new Map<string, string>();
  const options = rename(table, FILE_SCHEMA.shape, where, written);
  const { store } = checkOptions<{ store?: StoreConfig }>(FILE_SCHEMA, options, where, written);
  return store ? { ...options, store } : options;
}

/**
 * Reads options from a TOML file: its top-level keys, then `[rooms.NAME]` over them. The whole file is
 * checked, whichever room is asked for. `new DoOver({ ...loadConfig("doover.toml", "arena"), authorize })`.
 */
export function loadConfig(path: string | URL, roomName?: string): Config {
  if (typeof path !== "string" && !(path instanceof URL))
    refuse("loadConfig", `give the path of a file, such as "doover.toml", not ${String(path)}.`);
  const file = path instanceof URL ? fileURLToPath(path) : path;
  const entries = Object.entries(readToml(file));
  const isRooms = ([key]: [string, unknown]): boolean => fold(key) === "rooms";
  let options = readSection(Object.fromEntries(entries.filter((one) => !isRooms(one))), file);
  for (const [, rooms] of entries.filter(isRooms)) {
    if (!isTable(rooms))
      refuse(file, '"rooms" holds a table for each game, such as [rooms.arena].');
    for (const [name, table] of Object.entries(rooms)) {
      if (!isTable(table))
        refuse(file, `"rooms.${name}" is not a table. Put a game's options under [rooms.NAME].`);
      const own = readSection(table, `${file} [rooms.${name}]`);
      if (name === roomName) options = merge(options, own);
    }
  }
  if (!options.store) return options;
  try {
    return { ...options, store: storeFrom(options.store as StoreConfig, dirname(resolve(file))) };
  } catch (error) {
    return refuse(file, `"store" will not do. ${messageOf(error)}`, error);
  }
}
