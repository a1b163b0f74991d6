import { DoOverError } from "../errors.js";
import { parsePath, type Path } from "../world/path.js";

/** Says what the parts of some things are called, where their own names do not. */
export interface Naming {
  /** Of the things, or of the collection that they are in. `*` matches any key. Empty for anywhere. */
  path: string[];
  /** Each name, and the index or field that it is for. */
  names: [name: string, source: string][];
}

const EXAMPLE = 'Write them as "ships: id,x,y" for rows, or as "units: x=q,y=r" for fields.';

/** Reads `ships: id,_,x,y; units: x=q,y=r`. */
export function parseCoordinates(text: string): Naming[] {
  if (typeof text !== "string")
    throw new DoOverError("bad_argument", `Coordinates are text, not ${String(text)}. ${EXAMPLE}`);
  const parts = text
    .normalize("NFKC")
    .split(";")
    .filter((part) => part.trim() !== "");
  return parts.map((part) => {
    const colon = part.lastIndexOf(":");
    const list = part
      .slice(colon + 1)
      .trim()
      .replace(/^\[|\]$/g, "")
      .replace(/\s*=\s*/g, "=");
    const names = list
      .trim()
      .split(/\s*,\s*|\s+/)
      .map((entry, index): [string, string] => {
        const [name, source = String(index)] = entry.split("=");
        return [/^[xyz]$/i.test(name) ? name.toLowerCase() : name, source];
      });
    const has = (wanted: string): boolean => names.some(([name]) => name === wanted);
    if (has("x") && (has("y") || has("z")))
      return { path: parsePath(part.slice(0, Math.max(0, colon))), names };
    const message = `The coordinates ${JSON.stringify(part.trim().slice(0, 120))} need an x, and a y or a z. ${EXAMPLE}`;
    throw new DoOverError("bad_argument", message);
  });
}

/** A thing's fields under their given names, if some naming is for it and finds a number for its x. */
export function applyNamings(
  namings: readonly Naming[],
  value: object,
  path: Path,
): Record<string, unknown> | undefined {
  for (const { path: where, names } of namings) {
    const below = path.length - where.length;
    const isThere = where.every((key, i) => key === "*" || key === String(path[i]));
    if (where.length > 0 && (!isThere || below < 0 || below > 1)) continue;
    const given = names.flatMap(([name, source]) =>
      name !== "" && name !== "_" && Object.hasOwn(value, source)
        ? [[name, Reflect.get(value, source)]]
        : [],
    );
    const fields = Object.fromEntries(given) as Record<string, unknown>;
    const isRow = Array.isArray(value) || ArrayBuffer.isView(value);
    if (Number.isFinite(fields.x)) return isRow ? fields : { ...value, ...fields };
  }
  return undefined;
}
