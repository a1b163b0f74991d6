import { bytesOf } from "../bytes.js";
import { alignLists } from "./list-alignment.js";
import type { Path } from "./path.js";
import type { Origins } from "./plain.js";

/**
 * One difference between two ticks. Changes can be applied in order: in a list, `remove` closes the gap
 * and `add` makes room, as `splice` does.
 */
export interface Change {
  op: "add" | "remove" | "change";
  path: Path;
  from?: unknown;
  to?: unknown;
}

type Entries = Map<string | number, unknown>;

interface Visit {
  from: unknown;
  to: unknown;
  key?: string | number;
  parent?: Visit;
}

const ABSENT = Symbol("absent");

function entriesOf(value: object): Entries {
  if (value instanceof Map) {
    const keyOf = (key: unknown, index: number): string | number =>
      typeof key === "number" ? key : typeof key === "object" ? `#${index}` : String(key);
    return new Map([...value].map(([key, item], index) => [keyOf(key, index), item]));
  }
  if (value instanceof ArrayBuffer) return entriesOf(new Uint8Array(value));
  if (value instanceof DataView) return entriesOf(bytesOf(value));
  if (Symbol.iterator in value) return new Map([...(value as Iterable<unknown>)].entries());
  return new Map(Object.entries(value));
}

function sameKind(a: unknown, b: unknown): a is object {
  if (typeof a !== "object" || typeof b !== "object" || a === null || b === null) return false;
  return Object.getPrototypeOf(a) === Object.getPrototypeOf(b);
}

function changeAt(visit: Visit): Change {
  const path: Path = [];
  for (let at = visit; at.parent; at = at.parent) path.push(at.key as string | number);
  path.reverse();
  if (visit.from === ABSENT) return { op: "add", path, to: visit.to };
  if (visit.to === ABSENT) return { op: "remove", path, from: visit.from };
  return { op: "change", path, from: visit.from, to: visit.to };
}

const isList = (value: object): value is Iterable<unknown> =>
  Array.isArray(value) || value instanceof Set;

/** Removals come first and from the end, so each has its old index, and all else its new one. */
function itemVisits(parent: Visit, before: unknown[], after: unknown[], origins: Origins): Visit[] {
  const pairs = alignLists(before, after, origins);
  const kept = new Set(pairs.map(([from]) => from));
  const former = new Map(pairs.map(([from, to]) => [to, before[from]]));
  const visits: Visit[] = [];
  for (let key = before.length - 1; key >= 0; key--) {
    if (!kept.has(key)) visits.push({ from: before[key], to: ABSENT, key, parent });
  }
  after.forEach((to, key) => {
    const from = former.has(key) ? former.get(key) : ABSENT;
    if (!Object.is(from, to)) visits.push({ from, to, key, parent });
  });
  return visits;
}

function entryVisits(parent: Visit, before: Entries, after: Entries): Visit[] {
  const visits: Visit[] = [];
  for (const key of new Set([...before.keys(), ...after.keys()])) {
    const from = before.has(key) ? before.get(key) : ABSENT;
    const to = after.has(key) ? after.get(key) : ABSENT;
    if (!Object.is(from, to)) visits.push({ from, to, key, parent });
  }
  return visits;
}

/**
 * Compares two plain values, depth first. An object that several paths share is reported once. With
 * `origins`, the items of a list are followed by identity, and otherwise compared by index.
 */
export function diffValues(from: unknown, to: unknown, origins?: Origins): Change[] {
  const changes: Change[] = [];
  const compared = new Map<unknown, Set<unknown>>();
  const stack: Visit[] = [{ from, to }];
  for (let visit = stack.pop(); visit; visit = stack.pop()) {
    if (visit.from instanceof Date && visit.to instanceof Date) {
      if (!Object.is(visit.from.getTime(), visit.to.getTime())) changes.push(changeAt(visit));
    } else if (!sameKind(visit.from, visit.to)) {
      if (!Object.is(visit.from, visit.to)) changes.push(changeAt(visit));
    } else if (!compared.get(visit.from)?.has(visit.to)) {
      compared.set(visit.from, (compared.get(visit.from) ?? new Set()).add(visit.to));
      const [before, after] = [visit.from, visit.to as object];
      const inside =
        origins && isList(before) && isList(after)
          ? itemVisits(visit, [...before], [...after], origins)
          : entryVisits(visit, entriesOf(before), entriesOf(after));
      for (const next of inside.reverse()) stack.push(next);
    }
  }
  return changes;
}
