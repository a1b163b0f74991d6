import { DoOverError } from "../../shared/errors.js";
import { limits } from "../../shared/limits.js";
import { Ref, type Value, type World, type WorldNode } from "../../shared/world/node.js";
import { formatPath } from "../../shared/world/path.js";
import { showValue } from "../replay/describe.js";

const DEEPEST = 500;

/** JSON text that parses back to just this value, negative zero included. It refuses all else. */
export function jsonText(value: unknown, what: string): string {
  const path: (string | number)[] = [];
  const refuse = (problem: string): never => {
    const where = path.length > 0 ? ` at ${formatPath(path)}` : "";
    throw new DoOverError("bad_argument", `${what} is not JSON: it has ${problem}${where}.`);
  };
  const inside = (key: string | number, item: unknown): string => {
    if (path.push(key) > DEEPEST) refuse(`a cycle, or more than ${DEEPEST} levels,`);
    const text = write(item);
    path.pop();
    return text;
  };
  const write = (item: unknown): string => {
    if (Object.is(item, -0)) return "-0";
    if (
      item === null ||
      typeof item === "string" ||
      typeof item === "boolean" ||
      Number.isFinite(item)
    )
      return JSON.stringify(item);
    if (Array.isArray(item)) return `[${Array.from(item, (child, i) => inside(i, child)).join()}]`;
    const prototype: unknown = typeof item === "object" && Object.getPrototypeOf(item);
    if (prototype !== Object.prototype && prototype !== null) refuse(showValue(item));
    const fields = Object.entries(item as object).filter(([, child]) => child !== undefined);
    return `{${fields.map(([key, child]) => `${JSON.stringify(key)}:${inside(key, child)}`).join()}}`;
  };
  return write(value);
}

export function deepFreeze<T>(value: T): T {
  if (typeof value !== "object" || value === null || Object.isFrozen(value)) return value;
  for (const child of Object.values(value)) deepFreeze(child);
  return Object.freeze(value);
}

/** A frozen copy. One that must fit in a single note of a tape is `bounded`. */
export function copyJson<T>(value: T, what: string, bounded = true): T {
  const text = jsonText(value, what);
  const most = limits.payloadBytes / 8;
  if (!bounded || Buffer.byteLength(text) <= most) return deepFreeze(JSON.parse(text) as T);
  throw new DoOverError("limit", `${what} takes more than ${most} bytes as JSON.`);
}

const OBJECT = { kind: "object", name: "Object" } as const;
const ARRAY = { kind: "array", name: "Array" } as const;

/** A snapshot as the recorded world of a tape. */
export function worldOf(snapshot: unknown): World {
  const objects: object[] = [{ world: snapshot }];
  const nodes = new Map<number, WorldNode>();
  const valueOf = (item: unknown): Value =>
    typeof item === "object" && item ? new Ref(objects.push(item) - 1) : (item as Value);
  for (const [id, object] of objects.entries()) {
    const isList = Array.isArray(object);
    const keys = isList ? [] : Object.keys(object);
    nodes.set(id, {
      type: isList ? ARRAY : OBJECT,
      keys,
      values: Object.values(object).map(valueOf),
    });
  }
  return nodes;
}
