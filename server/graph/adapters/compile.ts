import type { Scan } from "../tracker.js";

const MOST_COMPILED_KEYS = 96;
const MOST_SHAPES = 4096;
/** Compiling pays once a shape has been scanned this often, across all its objects. */
const SCANS_BEFORE_COMPILING = 200;

interface Shape {
  keys: readonly unknown[];
  scans: number;
  scan: Scan | undefined;
}

const UNCOMPILED: Shape = { keys: [], scans: -Infinity, scan: undefined };

/** How an object's fields are found. */
export interface Layout {
  /** Where a synced class keeps its declared fields, which come before the object's own. */
  synced?: { under: symbol; indexes: readonly number[] };
  /** It inherits enumerable keys, so `for…in`, which makes no garbage, cannot list its own. */
  inheritsKeys: boolean;
}

let sink: Record<PropertyKey, unknown> = {};

/** Whether a synced object has no field of its own. Slower than `Object.keys`, but it makes no garbage. */
function hasNoFields(object: object, storage: symbol): boolean {
  Object.assign(sink, object);
  sink[storage] = undefined;
  // eslint-disable-next-line @typescript-eslint/no-unused-vars
  for (const _key in sink) {
    sink = {};
    return false;
  }
  return true;
}

function keyCheck(own: readonly unknown[], { synced, inheritsKeys }: Layout): string {
  if (synced && own.length === 0)
    return "if (s.idle ? !hasNoFields(o, storage) : Object.keys(o).length > 0) return false;";
  return `let i = 0;
    for (const key ${inheritsKeys ? "of Object.keys(o)" : "in o"}) if (key !== own[i++]) return false;
    if (i !== ${own.length}) return false;`;
}

/** `differs`, spelled out. A shadow that is no number is compared by address, which reads neither side. */
const cellCheck = (source: string, i: number): string => `{
  const v = ${source}, w = numbers[b + ${i}];
  if (w !== w || typeof v !== "number") { if (!Object.is(v, values[b + ${i}])) s.cell(t, ${i}, v); }
  else if (v !== w || (w === 0 && 1 / v !== 1 / w)) s.number(t, ${i}, v, w);
}`;

let compiled = 0;

function compile(keys: readonly unknown[], layout: Layout): Scan | undefined {
  const { under, indexes: synced = [] } = layout.synced ?? {};
  const own = keys.slice(synced.length);
  const sources = [
    ...synced.map((index) => `synced[${index}]`),
    ...own.map((key) => `o[${JSON.stringify(key)}]`),
  ];
  // The name keeps V8 from sharing inline caches between scans that read alike.
  const body = `return function scan${compiled++}(t, s) {
    const o = t.object;
    ${keyCheck(own, layout)}
    ${layout.synced ? "const synced = o[storage];" : ""}
    const { numbers, values } = t.slab, b = t.base;
    ${sources.map(cellCheck).join("\n")}
    return true;
  }`;
  try {
    return new Function("own", "storage", "hasNoFields", body)(own, under, hasNoFields) as Scan;
  } catch {
    return undefined; // The process forbids generated code.
  }
}

/**
 * Scans as `loop` does until a list of keys proves common. Its objects then get a scan compiled for
 * those keys, with inline caches of its own, which is several times faster.
 */
export function compiling(loop: Scan, layout: Layout): Scan {
  const shapes = new Map<string, Shape>();
  // Objects mostly come in runs of one shape.
  let last: Shape | undefined;
  const shapeOf = (keys: readonly unknown[]): Shape => {
    if (keys.length > MOST_COMPILED_KEYS) return UNCOMPILED;
    if (last?.keys.length === keys.length && keys.every((key, i) => key === last?.keys[i]))
      return last;
    const signature = JSON.stringify(keys);
    if (!(last = shapes.get(signature))) {
      if (shapes.size === MOST_SHAPES) shapes.clear();
      shapes.set(signature, (last = { keys, scans: 0, scan: undefined }));
    }
    return last;
  };
  return (tracker, scanner) => {
    const shape = (tracker.memo ??= shapeOf(tracker.keys)) as Shape;
    if (++shape.scans === SCANS_BEFORE_COMPILING) shape.scan = compile(shape.keys, layout);
    if (!shape.scan) return loop(tracker, scanner);
    tracker.scan = shape.scan;
    return shape.scan(tracker, scanner);
  };
}
