import { bytesOf } from "../bytes.js";
import type { Path } from "./path.js";

/** One difference between two ticks. */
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

/** Compares two plain values, depth first. An object that several paths share is reported once. */
export function diffValues(from: unknown, to: unknown): Change[] {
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
      const before = entriesOf(visit.from);
      const after = entriesOf(visit.to as object);
      for (const key of [...new Set([...before.keys(), ...after.keys()])].reverse()) {
        const from = before.has(key) ? before.get(key) : ABSENT;
        const to = after.has(key) ? after.get(key) : ABSENT;
        if (!Object.is(from, to)) stack.push({ from, to, key, parent: visit });
      }
    }
  }
  return changes;
}
