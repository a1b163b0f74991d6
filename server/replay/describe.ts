import { inspect } from "node:util";
import type { Divergence, GameError } from "./tape/types.js";

const LONGEST_VALUE = 200;

/** A value on one short line. */
export function showValue(value: unknown): string {
  const text = inspect(value, { depth: 2, breakLength: Infinity, maxArrayLength: 10 });
  return text.length > LONGEST_VALUE ? `${text.slice(0, LONGEST_VALUE)}…` : text;
}

export function describeDivergence({ tick, path, recorded, replayed }: Divergence): string {
  return `The replay left the tape at tick ${tick}: ${path} was ${showValue(recorded)}, and is now ${showValue(replayed)}.`;
}

export function describeThrow({ tick, name, message }: GameError): string {
  return `The game threw at tick ${tick}: ${name}: ${message}`;
}
