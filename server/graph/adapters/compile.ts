import type { Shape } from "../tracker-list.js";
import type { Scan, Tracker } from "../tracker.js";
import { CompiledShape, type Reader } from "./compile-rows.js";

const MOST_COMPILED_KEYS = 96;
const MOST_SHAPES = 4096;
/** Compiling pays once a shape has been scanned this often, across all its objects. */
const SCANS_BEFORE_COMPILING = 200;

interface Compiled {
  scan: Scan;
  shape: Shape;
}

interface KeyList {
  keys: readonly unknown[];
  scans: number;
  compiled: Compiled | undefined;
}

const UNCOMPILED: KeyList = { keys: [], scans: -Infinity, compiled: undefined };

/** How an object's fields are found. */
export interface Layout {
  /**
   * Where a synced class keeps its declared fields, which come before the object's own: in a list
   * `under` a symbol, or each in `_name`, behind an accessor that is among the object's own keys.
   */
  synced?: { under: symbol; indexes: readonly number[] } | { accessors: readonly string[] };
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

/** Code that runs `otherwise` unless the keys of `o` are `listed`. */
function keyCheck(listed: readonly unknown[], layout: Layout, otherwise: string): string {
  if (layout.synced && "under" in layout.synced && listed.length === 0)
    return `if (idle ? !hasNoFields(o, storage) : Object.keys(o).length > 0) ${otherwise};`;
  if (layout.inheritsKeys) {
    return `const keys = Object.keys(o);
      if (keys.length !== ${listed.length}) ${otherwise};
      for (let i = 0; i < ${listed.length}; i++) if (keys[i] !== listed[i]) ${otherwise};`;
  }
  return `let i = 0;
    for (const key in o) if (key !== listed[i++]) ${otherwise};
    if (i !== ${listed.length}) ${otherwise};`;
}

/** `differs`, spelled out. A shadow that is no number is compared by address, which reads neither side. */
const cellCheck = (source: string, i: number): string => `{
  const v = ${source}, w = numbers[b + ${i}];
  if (w !== w || typeof v !== "number") { if (!Object.is(v, values[b + ${i}])) s.cell(t, ${i}, v); }
  else if (!Object.is(+v, w)) s.number(t, ${i}, v);
}`;

let compiled = 0;

function readerOf(keys: readonly unknown[], layout: Layout): Reader {
  const { synced = { accessors: [] } } = layout;
  const property = (key: unknown): string => `o[${JSON.stringify(key)}]`;
  const isListed = "accessors" in synced;
  const declared = isListed
    ? synced.accessors.map((name) => property(`_${name}`))
    : synced.indexes.map((index) => `synced[${index}]`);
  const own = keys.slice(declared.length);
  const listed = isListed ? keys : own;
  const storage = isListed ? undefined : synced.under;
  return {
    sources: [...declared, ...own.map(property)],
    prologue: (otherwise) =>
      keyCheck(listed, layout, otherwise) + (isListed ? "" : "const synced = o[storage];"),
    compile(code, more) {
      const scope = { listed, storage, hasNoFields, ...more };
      // The name keeps V8 from sharing inline caches between scans that read alike.
      const body = `const { ${Object.keys(scope)} } = scope; return function scan${compiled++}${code}`;
      return new Function("scope", body)(scope);
    },
  };
}

function compile(sample: Tracker, layout: Layout): Compiled | undefined {
  const reader = readerOf(sample.keys, layout);
  try {
    const scan = reader.compile<Scan>(`(t, s) {
      const o = t.object, { numbers, values } = t.slab, b = t.base, { idle } = s;
      ${reader.prologue("return false")}
      ${reader.sources.map(cellCheck).join("\n")}
      return true;
    }`);
    return { scan, shape: new CompiledShape(reader, sample) };
  } catch {
    return undefined; // The process forbids generated code.
  }
}

/**
 * Scans as `loop` does until a list of keys proves common. Its objects then get a scan compiled for
 * those keys, with inline caches of its own, which is several times faster.
 */
export function compiling(loop: Scan, layout: Layout): Scan {
  const lists = new Map<string, KeyList>();
  // Objects mostly come in runs of one shape.
  let last: KeyList | undefined;
  const listOf = (keys: readonly unknown[]): KeyList => {
    if (keys.length > MOST_COMPILED_KEYS) return UNCOMPILED;
    if (last?.keys.length === keys.length && keys.every((key, i) => key === last?.keys[i]))
      return last;
    const signature = JSON.stringify(keys);
    if (!(last = lists.get(signature))) {
      if (lists.size === MOST_SHAPES) lists.clear();
      lists.set(signature, (last = { keys, scans: 0, compiled: undefined }));
    }
    return last;
  };
  return (tracker, scanner) => {
    const list = (tracker.memo ??= listOf(tracker.keys)) as KeyList;
    if (++list.scans === SCANS_BEFORE_COMPILING) list.compiled = compile(tracker, layout);
    if (!list.compiled) return loop(tracker, scanner);
    tracker.shape = list.compiled.shape;
    tracker.scan = list.compiled.scan;
    return tracker.scan(tracker, scanner);
  };
}
