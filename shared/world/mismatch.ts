import { Ref, isKeyed, type Value, type World, type WorldNode } from "./node.js";
import { formatPath, stepFor } from "./path.js";
import { toPlain } from "./plain.js";

/** A world that can at least be read by id. */
export type Nodes = Pick<World, "get">;

/** One place at which two worlds differ. A value is `undefined` on the side that lacks it. */
export interface Mismatch {
  path: string;
  expected: unknown;
  actual: unknown;
}

/** Where to start comparing: a value of each world, and what to call it. */
export interface Start {
  path: unknown[];
  expected: Value;
  actual: Value;
}

interface Pair {
  expected: Ref;
  actual: Ref;
  key: unknown;
  parent: Pair | Start;
}

function pathOf(world: Nodes, parent: Pair | Start, ...last: unknown[]): string {
  const keys = last;
  let at = parent;
  for (; "parent" in at; at = at.parent) keys.push(at.key);
  return formatPath(
    [...at.path, ...keys.reverse().filter((key) => key !== START)].map((key) =>
      stepFor(world, key),
    ),
  );
}

const START = Symbol("start");

/** The key of a value that may differ between equal worlds, such as bytes that hold a hash table. */
export const NOT_COMPARED = "(not compared)";

function sameKeys({ keys: a }: WorldNode, { keys: b }: WorldNode): boolean {
  if (a.length !== b.length) return false;
  for (let i = 0; i < a.length; i++) {
    if (a[i] instanceof Ref ? !(b[i] instanceof Ref) : !Object.is(a[i], b[i])) return false;
  }
  return true;
}

/** Compares two worlds by structure, whatever their ids, nearest the start first. */
class Comparison {
  readonly found: Mismatch[] = [];
  private queue: Pair[] = [];
  private readonly partners = new Map<number, number>();
  /** Pairs whose expected node had another partner first. */
  private readonly others = new Set<string>();

  constructor(
    private readonly expected: Nodes,
    private readonly actual: Nodes,
    private readonly most: number,
  ) {}

  run(start: Start): void {
    this.queue = [];
    this.values(start, START, start.expected, start.actual);
    for (let i = 0; i < this.queue.length && this.found.length < this.most; i++) {
      this.nodes(this.queue[i]);
    }
  }

  private report(parent: Pair | Start, key: unknown, expected: Value, actual: Value): void {
    if (this.found.length === this.most) return;
    this.found.push({
      path: pathOf(this.expected, parent, key),
      expected: toPlain(this.expected as World, expected),
      actual: toPlain(this.actual as World, actual),
    });
  }

  private values(parent: Pair | Start, key: unknown, expected: Value, actual: Value): void {
    if (key === NOT_COMPARED) return;
    if (!(expected instanceof Ref)) {
      if (!Object.is(expected, actual)) this.report(parent, key, expected, actual);
    } else if (!(actual instanceof Ref)) {
      // A reference to nothing was redacted, and any value may stand for it.
      if (this.expected.get(expected.id)) this.report(parent, key, expected, actual);
    } else if (this.isNew(expected.id, actual.id)) {
      this.queue.push({ expected, actual, key, parent });
    }
  }

  private isNew(expected: number, actual: number): boolean {
    const partner = this.partners.get(expected);
    if (partner === undefined) this.partners.set(expected, actual);
    if (partner === undefined || partner === actual) return partner === undefined;
    return this.others.size < this.others.add(`${expected}/${actual}`).size;
  }

  private nodes(pair: Pair): void {
    const a = this.expected.get(pair.expected.id);
    const b = this.actual.get(pair.actual.id);
    if (!a) return;
    const { kind, props } = a.type;
    if (
      b?.type.kind !== kind ||
      (kind === "date" && !Object.is(a.values.at(-1), b.values.at(-1)))
    ) {
      return this.report(pair.parent, pair.key, pair.expected, pair.actual);
    }
    if (isKeyed(kind) && !sameKeys(a, b)) return this.byKey(pair, a, b);
    const shared = Math.min(a.values.length, b.values.length);
    const first = props ? 1 : 0;
    for (let i = 0; i < shared; i++) {
      const x: Value = a.values[i];
      const y: Value = b.values[i];
      const key = i < a.keys.length ? a.keys[i] : i - first;
      if (key instanceof Ref) this.values(pair, i - first, key, b.keys[i]);
      if (typeof x === "object" || !Object.is(x, y)) this.values(pair, key, x, y);
    }
    if (a.values.length !== b.values.length) {
      this.report(pair, "length", a.values.length - first, b.values.length - first);
    }
  }

  private byKey(pair: Pair, a: WorldNode, b: WorldNode): void {
    const symbols = new Map<string, symbol>();
    const entries = (world: Nodes, { keys, values }: WorldNode): Map<unknown, Value> => {
      const counts = new Map<string, number>();
      // Objects as keys are paired by their order, and so are symbols of one name.
      const name = (key: Value): unknown => {
        if (!(key instanceof Ref)) return key;
        const step = stepFor(world, key);
        const kind = typeof step === "symbol" ? String(step) : "key";
        const nth = counts.get(kind) ?? 0;
        const text = `(${kind} ${nth})`;
        counts.set(kind, nth + 1);
        if (typeof step === "symbol" && !symbols.has(text)) symbols.set(text, step);
        return symbols.get(text) ?? text;
      };
      return new Map(keys.map((key, i) => [name(key), values[i]]));
    };
    const [expected, actual] = [entries(this.expected, a), entries(this.actual, b)];
    const keys = new Set([...expected.keys(), ...actual.keys()]);
    for (const key of keys) {
      if (expected.has(key) && actual.has(key))
        this.values(pair, key, expected.get(key), actual.get(key));
      else this.report(pair, key, expected.get(key), actual.get(key));
    }
    const isReordered = keys.size === expected.size && keys.size === actual.size;
    // The order of a map is what a game iterates in. That of a class's fields is only how it is written.
    if (isReordered && /map/i.test(a.type.kind) && this.found.length < this.most) {
      const path = `${pathOf(this.expected, pair)} (order of keys)`;
      this.found.push({ path, expected: [...expected.keys()], actual: [...actual.keys()] });
    }
  }
}

/** The first few places at which two worlds differ, below each start in turn. */
export function findMismatches(
  expected: Nodes,
  actual: Nodes,
  starts: readonly Start[],
  most = 1,
): Mismatch[] {
  const comparison = new Comparison(expected, actual, most);
  for (const start of starts) if (comparison.found.length < most) comparison.run(start);
  return comparison.found;
}
