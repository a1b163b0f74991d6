import { EventEmitter } from "node:events";
import type { Random } from "./random.js";

export class Thing {
  hp = 10;
  get doubled() {
    throw new Error("A getter was called.");
  }
}
class Bag extends Map {
  capacity = 4;
}
class Signal extends EventEmitter {
  level = 0;
}

const ODD = [NaN, -0, 0, Infinity, -Infinity, 5e-324, 2 ** 53, -(2 ** 31), 0.1, 1e21, 2 ** 47];
const OTHER = [
  undefined,
  null,
  true,
  false,
  "",
  "a",
  "日本語",
  "\ud83d",
  "\ufeffx",
  7n,
  -(2n ** 70n),
];
const KEYS = ["a", "b", "c", "x", "0", "7", "__proto__", "constructor", 'q"\n'];

function primitive(random: Random): unknown {
  const kind = random.below(6);
  if (kind === 0) return random.pick(ODD);
  if (kind === 1) return random.pick(OTHER);
  return [random.below(9), random.below(99_999) / 100, random.next(), Math.fround(random.next())][
    kind - 2
  ];
}

function container(random: Random): object {
  return random.pick([
    () => ({}),
    () => ({ x: 1, y: 2 }),
    () => Object.create(null),
    () => [],
    () => [1, 2, 3],
    () => new Map(),
    () => new Set(),
    () => new Date(1e12),
    () => new Float64Array(5),
    () => new Uint8Array(300),
    () => new BigInt64Array(2),
    () => new Thing(),
    () => new Bag(),
    () => new Signal(),
    () => Object.freeze({ fixed: Object.freeze([1, 2]) }),
  ])();
}

const ownKeys = (object: object) =>
  Object.keys(object).filter(
    (key) => !(object instanceof EventEmitter && key.startsWith("_") && key !== "__proto__"),
  );

/** What an object holds, in order. */
function contentsOf(object: any): unknown[] {
  if (ArrayBuffer.isView(object)) return [...(object as Uint8Array)];
  if (object instanceof Date) return [object.getTime()];
  const fields = ownKeys(object).flatMap((key) => [key, object[key]]);
  if (object instanceof Map) return [...[...object].flat(), ...fields];
  if (object instanceof Set) return [...object];
  return Array.isArray(object) ? [object.length, ...fields] : fields;
}

/** Every object under `root`, with what it holds. It shares nothing with the journal's own reading. */
export function picture(root: object) {
  const seen = new Map<object, unknown[]>([[root, []]]);
  for (const object of seen.keys()) {
    seen.set(object, contentsOf(object));
    for (const value of seen.get(object)!) {
      if (typeof value === "object" && value !== null && !seen.has(value)) seen.set(value, []);
    }
  }
  return seen;
}

/** Throws unless the very same objects hold the very same things. */
export function assertPicture(root: object, expected: ReturnType<typeof picture>) {
  const actual = picture(root);
  if (actual.size !== expected.size)
    throw new Error(`${actual.size} objects, not ${expected.size}`);
  for (const [object, contents] of actual) {
    const wanted = expected.get(object);
    if (
      wanted?.length !== contents.length ||
      !contents.every((value, i) => Object.is(value, wanted[i]))
    ) {
      throw Object.assign(new Error("An object differs."), { actual: contents, expected: wanted });
    }
  }
}

/** The graph as text, with objects numbered in the order that they are met: equal for a faithful copy. */
export function outline(root: object) {
  const numbers = new Map<unknown, number>([[root, 0]]);
  const lines: string[] = [];
  for (const object of numbers.keys()) {
    const contents = object instanceof Map ? [...object].flat() : contentsOf(object);
    const shown = contents.map((value) => {
      if (typeof value !== "object" || value === null)
        return `${typeof value} ${Object.is(value, -0) ? "-0" : value}`;
      if (!numbers.has(value)) numbers.set(value, numbers.size);
      return `#${numbers.get(value)}`;
    });
    lines.push(JSON.stringify(shown));
  }
  return lines.join("\n");
}

/** One random change. `spare` keeps objects that may have left the world, so that some come back. */
export function mutate(root: object, random: Random, spare: object[]) {
  const objects = [...picture(root).keys()];
  const target: any = random.pick(objects);
  const value = () => {
    if (random.chance(objects.length > 40 ? 0.9 : 0.5)) return primitive(random);
    if (random.chance(0.3))
      return random.pick(random.chance(0.5) || spare.length === 0 ? objects : spare);
    spare.push(container(random));
    return spare.at(-1);
  };
  if (Object.isFrozen(target)) return;
  if (target instanceof BigInt64Array) target[random.below(2)] = BigInt(random.below(99) - 50);
  else if (ArrayBuffer.isView(target))
    (target as any)[random.below((target as any).length)] = random.chance(0.2)
      ? random.pick(ODD)
      : random.next() * 200;
  else if (target instanceof Date) target.setTime(random.chance(0.1) ? NaN : random.below(2e12));
  else if (target instanceof Bag && random.chance(0.3)) target.capacity++;
  else if (target instanceof Map) {
    const key = random.chance(0.7) ? random.pick(KEYS) : value();
    if (random.chance(0.4)) target.delete(random.pick([...target.keys()]));
    if (random.chance(0.8)) target.set(key, value());
  } else if (target instanceof Set) {
    if (random.chance(0.4)) target.delete(random.pick([...target]));
    if (random.chance(0.8)) target.add(value());
  } else if (Array.isArray(target)) {
    const at = random.below(target.length + 1);
    random.pick([
      () => target.push(value(), value()),
      () => target.splice(at, random.below(3)),
      () => target.splice(at, 1, value()),
      () => target.unshift(value()),
      () => (target.push(value()), target.shift()),
      () => target.reverse(),
      () => (target[at + 1] = value()),
      () => delete target[at],
    ])();
  } else {
    const key = random.pick(KEYS);
    if (random.chance(0.2)) delete target[key];
    else if (typeof target[key] === "number" && random.chance(0.7))
      target[key] += random.pick([1, 0.25, Math.PI]);
    else
      Object.defineProperty(target, key, {
        value: value(),
        enumerable: true,
        writable: true,
        configurable: true,
      });
  }
}
