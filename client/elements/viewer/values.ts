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

/** One short line for any value. With `exact`, a number keeps all of its digits. */
export function preview(value: unknown, exact = false, depth = 1): string {
  if (typeof value === "string") return JSON.stringify(clip(value));
  if (typeof value === "number" && !exact && !Number.isInteger(value)) {
    return String(Number(Math.abs(value) < 1 ? value.toPrecision(3) : value.toFixed(3)));
  }
  if (value instanceof Date) return value.toJSON() ?? "Invalid Date";
  if (!isBranch(value)) return clip(String(value));
  const listed = value instanceof Set || listOf(value) !== undefined;
  const parts: string[] = [];
  for (const [key, child] of depth > 0 ? entriesOf(value) : []) {
    if (parts.length === 6) break;
    parts.push((listed ? "" : `${clip(String(key), 24)}: `) + preview(child, exact, depth - 1));
  }
  if (parts.length < sizeOf(value)) parts.push("…");
  return clip(listed ? `[${parts.join(", ")}]` : `{${parts.join(", ")}}`);
}
