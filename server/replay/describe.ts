import { inspect } from "node:util";
import type { Divergence, GameError } from "./tape/types.js";

const LONGEST_VALUE = 200;
const MOST_VALUES = 30;

/** A value on one short line. */
export function showValue(value: unknown): string {
  const text = inspect(value, { depth: 2, breakLength: Infinity, maxArrayLength: 10 });
  return text.length > LONGEST_VALUE ? `${text.slice(0, LONGEST_VALUE)}…` : text;
}

/** A small value as it is, and a large one as a short line. A difference may hold a whole map's graph. */
export function abridged(value: unknown): unknown {
  const reached = [value];
  for (const one of reached) {
    if (typeof one === "string" && one.length > LONGEST_VALUE) return showValue(value);
    if (typeof one !== "object" || one === null) continue;
    const size = Object(one).byteLength ?? Object(one).size ?? Object.keys(one).length;
    if (reached.length + size > MOST_VALUES) return showValue(value);
    reached.push(...(one instanceof Map || one instanceof Set ? one : Object.values(one)));
  }
  return value;
}

export function describeDivergence({ tick, path, recorded, replayed }: Divergence): string {
  return `The replay left the tape at tick ${tick}: ${path} was ${showValue(recorded)}, and is now ${showValue(replayed)}.`;
}

export function describeThrow({ tick, name, message }: GameError): string {
  return `The game threw at tick ${tick}: ${name}: ${message}`;
}
