import { formatPath } from "../../shared/world/path.js";
import { UNPRINTABLE } from "./text.js";

const PIECE_LENGTH = 64 * 1024;
/** Shared objects are spelled out again only so far, since sharing can double the output at each level. */
const REPEATED_VALUES = 1_000_000;
const DEEPEST_INDENT = 40;
const LONGEST_PATH = 16;

/** An object or a list that is being, or has been, written. */
interface Visit {
  readonly parent: Visit | undefined;
  readonly key: string | number;
  readonly keys: string[] | undefined;
  readonly values: ArrayLike<unknown>;
  /** What goes before each of its values. */
  readonly gap: string;
  readonly repeated: boolean;
  next: number;
  /** It is still open, or holds a reference, and so is never spelled out twice. */
  tangled: boolean;
  holdsReference: boolean;
}

function quote(text: string): string {
  const escape = (found: string): string =>
    `\\u${found.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return JSON.stringify(text).replace(UNPRINTABLE, escape);
}

const isContainer = (value: unknown): value is object =>
  typeof value === "object" && value !== null && !(value instanceof Date);

function scalar(value: unknown): string {
  if (value === undefined || value === null) return "null";
  if (typeof value === "boolean" || Number.isFinite(value)) {
    return Object.is(value, -0) ? "-0" : String(value);
  }
  return quote(value instanceof Date ? (value.toJSON() ?? "Invalid Date") : String(value));
}

function membersOf(value: object): [keys: string[] | undefined, values: ArrayLike<unknown>] {
  if (value instanceof ArrayBuffer) return [undefined, new Uint8Array(value)];
  if (value instanceof DataView) {
    return [undefined, new Uint8Array(value.buffer, value.byteOffset, value.byteLength)];
  }
  if (Array.isArray(value) || ArrayBuffer.isView(value)) return [undefined, value as unknown[]];
  if (value instanceof Set) return [undefined, [...value]];
  const entries: [unknown, unknown][] = value instanceof Map ? [...value] : Object.entries(value);
  if (entries.some(([key]) => typeof key !== "string")) return [undefined, entries];
  const kept = value instanceof Map ? entries : entries.filter(([, item]) => item !== undefined);
  return [kept.map(([key]) => key as string), kept.map(([, item]) => item)];
}

function referenceTo(visit: Visit): string {
  const path: (string | number)[] = [];
  let at = visit;
  for (; at.parent && path.length < LONGEST_PATH; at = at.parent) path.unshift(at.key);
  return quote(`[same as ${at.parent ? "… " : ""}${path.length ? formatPath(path) : "the root"}]`);
}

/**
 * Any value as JSON, in pieces, and without recursion. A bigint, `NaN` and the infinities become
 * strings. A Map becomes an object, or a list of pairs if a key is not a string. A Set or a typed
 * array becomes a list. A cycle becomes `"[same as ships.s7]"`.
 */
export function* jsonPieces(root: unknown, indented = false): Generator<string> {
  const seen = new Map<object, Visit>();
  const open: Visit[] = [];
  const lineAt = (depth: number): string => `\n${"  ".repeat(Math.min(depth, DEEPEST_INDENT))}`;
  let repeatedValues = 0;
  const begin = (value: unknown, parent: Visit | undefined, key: string | number): string => {
    if (!isContainer(value)) return scalar(value);
    const first = seen.get(value);
    if (parent && first && (first.tangled || repeatedValues > REPEATED_VALUES)) {
      parent.holdsReference = true;
      return referenceTo(first);
    }
    const [keys, values] = membersOf(value);
    const tall =
      indented && (keys ? keys.length > 0 : Array.prototype.some.call(values, isContainer));
    const gap = tall ? lineAt(open.length + 1) : "";
    const repeated = first !== undefined;
    const visit = {
      parent,
      key,
      keys,
      values,
      gap,
      repeated,
      next: 0,
      tangled: true,
      holdsReference: false,
    };
    if (!repeated) seen.set(value, visit);
    open.push(visit);
    return keys ? "{" : "[";
  };

  let out = begin(root, undefined, "");
  for (let visit = open.at(-1); visit; visit = open.at(-1)) {
    const { parent, keys, values, gap } = visit;
    const i = visit.next++;
    if (i < values.length) {
      if (visit.repeated) repeatedValues++;
      out += i === 0 ? gap : `,${gap || (indented ? " " : "")}`;
      if (keys) out += quote(keys[i]) + (indented ? ": " : ":");
      out += begin(values[i], visit, keys ? keys[i] : i);
    } else {
      open.pop();
      visit.tangled = visit.holdsReference;
      if (parent) parent.holdsReference ||= visit.holdsReference;
      out += (gap && lineAt(open.length)) + (keys ? "}" : "]");
    }
    if (out.length >= PIECE_LENGTH) {
      yield out;
      out = "";
    }
  }
  yield out;
}

/** As `jsonPieces`, joined. */
export function toJson(value: unknown, indented = false): string {
  return [...jsonPieces(value, indented)].join("");
}
