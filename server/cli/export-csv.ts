import { DoOverError } from "../../shared/errors.js";
import { MissingPath } from "../../shared/playback/missing-path.js";
import { formatPath, parsePath } from "../../shared/world/path.js";
import type { Frame, TapeMessage } from "../tape.js";
import { toJson } from "./json.js";
import { cleanLines } from "./text.js";

const ANY = "*";
/** Where a spreadsheet would begin a formula. Some split cells at semicolons, whatever the quotes. */
const FORMULA = /(^|;)(?=[\s"\p{Cf}]*[=+\-@＝＋－＠])/gu;

function cell(value: unknown): string {
  if (value === undefined || value === null) return "";
  if (Number.isFinite(value) || typeof value === "bigint") return String(value);
  const plain = value instanceof Date ? value.toJSON() : value;
  const text = cleanLines(typeof plain === "object" ? toJson(plain) : String(plain));
  const safe = text.replace(FORMULA, "$1'");
  return /[",;\n]/.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
}

const row = (values: unknown[]): string => `${values.map(cell).join(",")}\n`;

function entriesOf(value: unknown): [string, unknown][] {
  if (typeof value !== "object" || value === null) return [];
  if (value instanceof Set) return Object.entries([...value]);
  if (!(value instanceof Map)) return Object.entries(value);
  return [...value].map(([key, item], i) => [
    typeof key === "object" ? `#${i}` : String(key),
    item,
  ]);
}

function* matches(
  value: unknown,
  field: Field,
  depth = 0,
  keys: string[] = [],
): Generator<[keys: string[], value: unknown]> {
  if (depth === field.path.length) return yield [keys, value];
  const step = field.path[depth];
  let found: [string, unknown][];
  if (step === ANY) found = entriesOf(value);
  else if (value instanceof Map || value instanceof Set) {
    found = entriesOf(value).filter(([key]) => key === step);
  } else if (typeof value === "object" && value !== null && Object.hasOwn(value, step)) {
    found = [[step, (value as Record<string, unknown>)[step]]];
  } else found = [];
  if (found.length === 0) field.missing?.missed(depth, () => entriesOf(value).map(([key]) => key));
  for (const [key, item] of found) {
    yield* matches(item, field, depth + 1, step === ANY ? [...keys, key] : keys);
  }
}

interface Field {
  path: string[];
  /** Set until the field has been seen. */
  missing: MissingPath | undefined;
}

/** A field's path up to its last `*`, with these keys in place of the stars. */
function holderOf({ path }: Field, keys: string[] = []): string {
  const left = [...keys];
  const steps = path.slice(0, path.lastIndexOf(ANY) + 1);
  const named = steps.map((step) => (step === ANY ? (left.shift() ?? ANY) : step));
  return formatPath(named.map((step) => (isIndex(step) ? Number(step) : step)));
}

const isIndex = (key: string): boolean => /^(0|[1-9]\d{0,14})$/.test(key);

/** Splits `a.x,b["c,d"]` at the commas between paths. */
function fieldsOf(lists: string[]): Field[] {
  const paths = lists
    .flatMap((list) => list.match(/(?:\[\s*(["']).*?\1\s*\]|[^,])+/g) ?? [])
    .map(parsePath)
    .filter((path) => path.length > 0);
  if (paths.length > 0) return paths.map((path) => ({ path, missing: new MissingPath(path) }));
  throw new DoOverError("bad_argument", "CSV needs fields. Try --fields score,ships.*.x");
}

/**
 * The lines of a table with a row for each tick or, when a field has a `*`, for each thing that it
 * matches at each tick. `frames` is read twice: first until every field has been seen.
 */
export async function* csvLines(
  frames: () => AsyncIterable<Frame>,
  lists: string[],
): AsyncGenerator<string> {
  const fields = fieldsOf(lists);
  for await (const { state } of frames()) {
    for (const field of fields) {
      if (field.missing && !matches(state, field).next().done) field.missing = undefined;
    }
    if (fields.every((field) => !field.missing)) break;
  }
  for (const { missing } of fields) if (missing) throw missing.error();

  const wild = fields.map((field) => field.path.includes(ANY));
  const keyed = wild.includes(true);
  const holders = new Set(fields.filter((_, i) => wild[i]).map((field) => holderOf(field)));
  // A name such as a session id means the same in every collection. A number does not.
  const keyOf = (field: Field, keys: string[]): string =>
    holders.size > 1 && keys.some(isIndex) ? holderOf(field, keys) : keys.join(".");
  const names = fields.map((field) => formatPath(field.path));
  yield row(["tick", "timeMs", ...(keyed ? ["key"] : []), ...names]);
  for await (const { tick, timeMs, state } of frames()) {
    const columns = fields.map(
      (field) =>
        new Map([...matches(state, field)].map(([keys, value]) => [keyOf(field, keys), value])),
    );
    const keys = keyed ? columns.flatMap((column, i) => (wild[i] ? [...column.keys()] : [])) : [""];
    for (const key of new Set(keys)) {
      const values = columns.map((column, i) => column.get(wild[i] ? key : ""));
      yield row([tick, timeMs, ...(keyed ? [key] : []), ...values]);
    }
  }
}

/** The lines of a table with a row for each message. */
export async function* messageLines(
  messages: AsyncIterable<TapeMessage & { timeMs: number }>,
): AsyncGenerator<string> {
  yield row(["tick", "timeMs", "type", "to", "data"]);
  for await (const { tick, timeMs, type, to, data } of messages)
    yield row([tick, timeMs, type, to, data]);
}
