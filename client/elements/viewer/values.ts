import type { Path } from "doover/tape";

export type Entry = [key: string | number, value: unknown];

const LONGEST_TEXT = 160;

export const clip = (text: string, most = LONGEST_TEXT): string =>
  text.length > most ? `${text.slice(0, most)}…` : text;

export const plural = (count: number, noun: string): string =>
  `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** What a search compares, so that case, accents and full-width letters do not matter. */
export const fold = (text: string): string =>
  text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase().trim();

export const idOf = (path: Path): string => JSON.stringify(path.map(String));

export const isBranch = (value: unknown): value is object =>
  typeof value === "object" && value !== null && !(value instanceof Date);

export const isPlottable = (value: unknown): value is number | bigint =>
  typeof value === "number" || typeof value === "bigint";

function listOf(value: object): ArrayLike<unknown> | undefined {
  if (value instanceof ArrayBuffer) return new Uint8Array(value);
  if (value instanceof DataView) return new Uint8Array(value.buffer);
  if (Array.isArray(value) || ArrayBuffer.isView(value)) return value as ArrayLike<unknown>;
  return undefined;
}

export function sizeOf(value: object): number {
  if (value instanceof Map || value instanceof Set) return value.size;
  return (listOf(value) ?? Object.keys(value)).length;
}

/** The children of a value, under the keys that a tape's paths use. */
export function* entriesOf(value: object): Generator<Entry> {
  const list = listOf(value);
  let index = 0;
  if (list) for (; index < list.length; index++) yield [index, list[index]];
  else if (value instanceof Set) for (const item of value) yield [index++, item];
  else if (!(value instanceof Map)) yield* Object.entries(value);
  else {
    for (const [key, item] of value) {
      yield [typeof key === "object" ? `#${index}` : String(key), item];
      index++;
    }
  }
}

export function valueAt(root: unknown, path: Path): unknown {
  return path.reduce<unknown>((value, key) => {
    for (const [other, child] of isBranch(value) ? entriesOf(value) : []) {
      if (String(other) === String(key)) return child;
    }
    return undefined;
  }, root);
}

interface Brevity {
  /** A number keeps all of its digits. */
  exact: boolean;
  /** How many children of each branch are given, and how long the text may get. */
  children: number;
  length: number;
}

function spell(value: unknown, depth: number, brevity: Brevity): string {
  const { exact, children, length } = brevity;
  if (typeof value === "string") return JSON.stringify(clip(value, length));
  if (Object.is(value, -0)) return "-0";
  if (typeof value === "number" && !exact && !Number.isInteger(value)) {
    return String(Number(Math.abs(value) < 1 ? value.toPrecision(3) : value.toFixed(3)));
  }
  if (value instanceof Date) return value.toJSON() ?? "Invalid Date";
  if (!isBranch(value)) return clip(String(value), length);
  const listed = value instanceof Set || listOf(value) !== undefined;
  const parts: string[] = [];
  let left = length;
  for (const [key, child] of depth > 0 ? entriesOf(value) : []) {
    if (parts.length === children || left <= 0) break;
    const name = listed ? "" : `${clip(String(key), Math.max(24, length / 8))}: `;
    parts.push(name + spell(child, depth - 1, { ...brevity, length: left }));
    left -= parts[parts.length - 1].length + 2;
  }
  if (parts.length < sizeOf(value)) parts.push("…");
  return clip(listed ? `[${parts.join(", ")}]` : `{${parts.join(", ")}}`, length);
}

/** One short line for any value. With `exact`, a number keeps all of its digits. */
export const preview = (value: unknown, exact = false, depth = 1): string =>
  spell(value, depth, { exact, children: 6, length: LONGEST_TEXT });

/** Every field of a value, in up to about `length` characters. */
export const inFull = (value: unknown, length = 4000, exact = false): string =>
  spell(value, 32, { exact, children: Infinity, length });

/** Previews of a value before and after a change, with all their digits if they would look alike. */
export function contrasted(from: unknown, to: unknown): [from: string, to: string] {
  const exact = preview(from) === preview(to);
  return [preview(from, exact), preview(to, exact)];
}
