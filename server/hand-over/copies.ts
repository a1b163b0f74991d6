import { isDeepStrictEqual } from "node:util";

/** A copy, if one would be just the same. */
export function plainCopy(value: unknown): unknown {
  try {
    const copy = structuredClone(value);
    return isDeepStrictEqual(copy, value) ? copy : undefined;
  } catch {
    return undefined;
  }
}

/** What the matchmaker would pass from one process to another, if it could. */
export function jsonCopy(value: unknown): unknown {
  try {
    return JSON.parse(JSON.stringify(value));
  } catch {
    return undefined;
  }
}
