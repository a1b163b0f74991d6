import { DoOverError } from "../../shared/errors.js";
import { MissingPath } from "../../shared/playback/missing-path.js";
import { formatPath, parsePath } from "../../shared/world/path.js";
import type { Frame } from "../tape.js";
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
): Generator<[key: string, value: unknown]> {
  if (depth === field.path.length) return yield [keys.join("."), value];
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
  const names = fields.map((field) => formatPath(field.path));
  yield row(["tick", "timeMs", ...(keyed ? ["key"] : []), ...names]);
  for await (const { tick, timeMs, state } of frames()) {
    const columns = fields.map((field) => new Map(matches(state, field)));
    const keys = keyed ? columns.flatMap((column, i) => (wild[i] ? [...column.keys()] : [])) : [""];
    for (const key of new Set(keys)) {
      const values = columns.map((column, i) => column.get(wild[i] ? key : ""));
      yield row([tick, timeMs, ...(keyed ? [key] : []), ...values]);
    }
  }
}
