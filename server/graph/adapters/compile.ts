import type { Scanner, Tracker } from "../tracker.js";

/** Compares what `source` holds with a tracker's shadow. False, with nothing reported, if its keys changed. */
export type CompiledScan = (source: object, tracker: Tracker, scanner: Scanner) => boolean;

/**
 * A scan of these properties, with inline caches of its own: several times faster than a shared loop.
 * With `checkKeys`, they must also be all that the source has.
 */
export function compileScan(
  keys: readonly (string | number)[],
  checkKeys: boolean,
): CompiledScan | undefined {
  const cells = keys.map(
    (key, i) => `v = o[${JSON.stringify(key)}];
      if (typeof v !== "number") { if (v !== values[${i}]) s.cell(t, ${i}, v); }
      else if (v !== n[${i}] || (v === 0 && 1 / v !== 1 / n[${i}])) s.number(t, ${i}, v);`,
  );
  const check = `let i = 0;
    for (const key in o) if (key !== keys[i++]) return false;
    if (i !== ${keys.length}) return false;`;
  const body = `return function (o, t, s) {
    ${checkKeys ? check : ""}
    const n = t.numbers, values = t.values;
    let v;
    ${cells.join("\n")}
    return true;
  }`;
  try {
    return new Function("keys", body)(keys) as CompiledScan;
  } catch {
    return undefined; // The process forbids generated code.
  }
}
