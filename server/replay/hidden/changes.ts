import type { Cell, Contents, Reading } from "./cells.js";
import { Bytes } from "./contents.js";

/** Something outside the world that is not the same in two readings. */
export interface Change {
  /** The cells that hold it most directly, or else the one whose own value differs. */
  cells: Cell[];
  /** Set if it is an object's contents that differ. */
  object?: object;
  /** The key under which it lies in what the cells hold. */
  member?: unknown;
}

const MOST_OWNERS = 16;
const DEEPEST_COPY = 200;

const textOf = (value: unknown): string => Function.prototype.toString.call(value);

/** Compares two readings. A slice may put back a copy, so a new object with the same contents is no change. */
class Comparison {
  private readonly pairs = new Map<unknown, unknown>();

  constructor(
    private readonly before: Reading,
    private readonly after: Reading,
    private readonly weakWriter: unknown,
  ) {}

  sameValue(a: unknown, b: unknown, depth = 0): boolean {
    if (Object.is(a, b)) return true;
    if (a instanceof Bytes) return b instanceof Bytes && a.buffer.equals(b.buffer);
    if (typeof a === "function") return typeof b === "function" && textOf(a) === textOf(b);
    const [old, now] = [this.before.objects.get(a), this.after.objects.get(b)];
    // Where both objects are there at both times, it matters which of them is meant.
    if (!old || !now || (this.after.objects.has(a) && this.before.objects.has(b))) return false;
    if (this.pairs.get(a) === b) return true;
    this.pairs.set(a, b);
    const isSame = depth < DEEPEST_COPY && this.sameContents(old, now, depth + 1);
    if (!isSame) this.pairs.delete(a);
    return isSame;
  }

  sameContents(old: Contents, now: Contents, depth = 0): boolean {
    if (old.writer === this.weakWriter) return this.sameWeakEntries(old, now);
    const sameList = (a: unknown[], b: unknown[]): boolean =>
      a.length === b.length && a.every((value, i) => this.sameValue(value, b[i], depth));
    return sameList(old.keys, now.keys) && sameList(old.values, now.values);
  }

  /** An entry for an object that has come or gone is out of anyone's reach at the other time. */
  private sameWeakEntries(old: Contents, now: Contents): boolean {
    const [a, b] = [old, now].map(
      ({ keys, values }) => new Map(keys.map((k, i) => [k, values[i]])),
    );
    const isInBoth = (key: unknown): boolean =>
      (a.has(key) && b.has(key)) || (this.before.objects.has(key) && this.after.objects.has(key));
    return [...a.keys(), ...b.keys()].every(
      (key) => !isInBoth(key) || this.sameValue(a.get(key), b.get(key)),
    );
  }
}

/** For each object outside the world, the cells from which the way to it is shortest. */
function ownersIn({ cells, objects }: Reading): Map<unknown, Change> {
  const owners = new Map<unknown, Change>();
  const isHidden = (value: unknown): boolean => objects.get(value)?.inWorld === false;
  for (const [cell, value] of cells) {
    const others = owners.get(value)?.cells.slice(0, MOST_OWNERS) ?? [];
    if (isHidden(value)) owners.set(value, { cells: [...others, cell] });
  }
  for (const [object, owner] of owners) {
    const { keys, values } = objects.get(object) as Contents;
    for (const list of [keys, values]) {
      list.forEach((value, i) => {
        if (isHidden(value) && !owners.has(value)) owners.set(value, { member: keys[i], ...owner });
      });
    }
  }
  return owners;
}

/** What differs outside the world. `weakWriter` tells which contents are those of weak collections. */
export function changesBetween(before: Reading, after: Reading, weakWriter: unknown): Change[] {
  const comparison = new Comparison(before, after, weakWriter);
  const changes: Change[] = [];
  for (const [cell, value] of before.cells) {
    if (after.cells.has(cell) && !comparison.sameValue(value, after.cells.get(cell)))
      changes.push({ cells: [cell] });
  }
  let owners: Map<unknown, Change> | undefined;
  for (const [object, old] of before.objects) {
    const now = old.inWorld ? undefined : after.objects.get(object);
    if (!now || now.inWorld || comparison.sameContents(old, now)) continue;
    const owner = (owners ??= ownersIn(before)).get(object);
    const member = now.keys.find((_, i) => !Object.is(old.values[i], now.values[i]));
    if (owner) changes.push({ member, ...owner, object: object as object });
  }
  return changes;
}
