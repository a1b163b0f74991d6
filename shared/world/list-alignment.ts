import { idFrom, isPlainData } from "./identity.js";
import type { Origins } from "./plain.js";

/** An item's index before, and its index after. */
export type Pair = [from: number, to: number];

/** Two lists that take more edits than this to align are compared by index. */
const MOST_EDITS = 1000;

const isObject = (value: unknown): value is object => typeof value === "object" && value !== null;

const idOf = (item: object): string | undefined => idFrom((field) => Reflect.get(item, field));

/** The longest run of keys that both lists have in the same order (Myers, 1986). */
function commonRun(a: unknown[], b: unknown[]): Pair[] | undefined {
  /** For each number of edits: how far along `a` each diagonal has come. */
  const fronts: Int32Array[] = [];
  const cameDown = (edits: number, slot: number): boolean =>
    slot === 0 || (slot < edits && fronts[edits - 1][slot - 1] < fronts[edits - 1][slot]);
  const startOf = (edits: number, slot: number): number =>
    edits === 0
      ? 0
      : cameDown(edits, slot)
        ? fronts[edits - 1][slot]
        : fronts[edits - 1][slot - 1] + 1;
  for (let edits = 0; edits <= MOST_EDITS; edits++) {
    const front = (fronts[edits] = new Int32Array(edits + 1));
    for (let slot = 0; slot <= edits; slot++) {
      const diagonal = slot * 2 - edits;
      let i = startOf(edits, slot);
      while (i < a.length && i - diagonal < b.length && Object.is(a[i], b[i - diagonal])) i++;
      front[slot] = i;
      if (i < a.length || i - diagonal < b.length) continue;
      const pairs: Pair[] = [];
      for (; edits >= 0; edits--) {
        const start = startOf(edits, slot);
        for (let at = fronts[edits][slot] - 1; at >= start; at--)
          pairs.push([at, at - slot * 2 + edits]);
        if (edits > 0 && !cameDown(edits, slot)) slot--;
      }
      return pairs.reverse();
    }
  }
  return undefined;
}

/** As `commonRun`. What only one list has is set aside first, so that it does not count as edits. */
function anchorsOf(a: unknown[], b: unknown[]): Pair[] | undefined {
  const indexesIn = (keys: unknown[], others: Set<unknown>): number[] =>
    [...keys.keys()].filter((i) => others.has(keys[i]));
  const [inA, inB] = [indexesIn(a, new Set(b)), indexesIn(b, new Set(a))];
  const run = commonRun(
    inA.map((i) => a[i]),
    inB.map((i) => b[i]),
  );
  return run?.map(([i, j]) => [inA[i], inB[j]]);
}

/** What each item of `after` is: the item of `before` that it was, or else itself. */
function formerSelves(before: unknown[], after: unknown[], origins: Origins): unknown[] {
  const byNode = new Map(before.filter(isObject).map((item) => [origins.get(item)?.id, item]));
  const selves = after.map((item) => {
    const origin = isObject(item) && origins.get(item);
    const was = origin && byNode.get(origin.id);
    // Short-lived plain data hands its node on to whatever takes its place.
    return was && (!isPlainData(origin.type) || idOf(was) === idOf(item)) ? was : item;
  });
  const taken = new Set(selves);
  const isRebuilt = !before.some((item) => isObject(item) && taken.has(item));
  const nameOf = (item: object): string | undefined => {
    const id = idOf(item);
    if (id !== undefined) return `#${id}`;
    if (!isRebuilt || ArrayBuffer.isView(item)) return undefined;
    // Copies with no id, as of the cards in a cloned deck, are known by their own fields.
    return Object.entries(item)
      .map(([key, value]) => `${key}:${isObject(value) || String(value)}`)
      .join();
  };
  const byName = new Map<string | undefined, object[]>();
  for (const item of before.filter(isObject).reverse()) {
    const name = taken.has(item) ? undefined : nameOf(item);
    if (name !== undefined && !byName.get(name)?.push(item)) byName.set(name, [item]);
  }
  return selves.map((self, i) =>
    isObject(self) && self === after[i] ? (byName.get(nameOf(self))?.pop() ?? self) : self,
  );
}

/** Which items of a list stayed in it, in order. Any other was removed or added, or moved. */
export function alignLists(before: unknown[], after: unknown[], origins: Origins): Pair[] {
  const selves = formerSelves(before, after, origins);
  const byIndex = (): Pair[] => before.slice(0, after.length).map((_, i) => [i, i]);
  const unlike = selves.filter((self, i) => !Object.is(self, before[i])).length;
  const anchors = unlike === 0 ? undefined : anchorsOf(before, selves);
  if (!anchors) return byIndex();
  // Cells of a board are known by where they are, though a few of them may happen to line up.
  const isBoard = before.length === after.length && !before.some(isObject) && !after.some(isObject);
  if (isBoard && (before.length - anchors.length) * 4 > unlike) return byIndex();

  const [kept, former] = [new Set(selves), new Set(before)];
  const isValue = (item: unknown, others: Set<unknown>): boolean => {
    if (!isObject(item)) return true;
    const type = origins.get(item)?.type;
    return !others.has(item) && idOf(item) === undefined && (!type || isPlainData(type));
  };
  const pairs: Pair[] = [];
  let [i, j] = [0, 0];
  for (const anchor of [...anchors, [before.length, after.length] as Pair]) {
    // A value that has taken another's place is a change to it.
    for (; i < anchor[0] && j < anchor[1]; i++, j++) {
      if (isValue(before[i], kept) && isValue(selves[j], former)) pairs.push([i, j]);
    }
    pairs.push(anchor);
    [i, j] = [anchor[0] + 1, anchor[1] + 1];
  }
  return pairs.slice(0, -1);
}
