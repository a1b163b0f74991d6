import { Packr, Unpackr } from "msgpackr";
import { malformed } from "../bytes.js";
import { DoOverError, messageOf } from "../errors.js";
import { limits } from "../limits.js";
import { setOwn } from "../world/plain.js";
import { checkPacked } from "./pack-check.js";

const packr = new Packr({ useRecords: false, variableMapSize: true, useBigIntExtension: true });
// Read as maps, because msgpackr would rename a key called `__proto__`.
const unpackr = new Unpackr({ useRecords: false, mapsAsObjects: false, structuredClone: false });

/** Encodes a value as MessagePack, in bytes of its own. `what` names it in an error. */
export const pack = (value: unknown, what: string, most?: number): Uint8Array =>
  packMade(() => value, what, most);

/** As `pack`, for a value that may itself be too deep to make. */
export function packMade(
  make: () => unknown,
  what: string,
  most: number = limits.payloadBytes,
): Uint8Array {
  let bytes: Uint8Array;
  try {
    bytes = packr.pack(make());
    // A game may have given msgpackr extensions of its own, which no reader would have.
    if (bytes.length <= Math.min(most, limits.payloadBytes)) checkPacked(bytes);
  } catch (cause) {
    const reason = cause instanceof RangeError ? "it is too deep or has a cycle" : messageOf(cause);
    throw new DoOverError("bad_argument", `${what} cannot be saved: ${reason}.`, { cause });
  }
  if (bytes.length <= most) return new Uint8Array(bytes);
  throw new DoOverError("limit", `${what} takes ${bytes.length} bytes, and the limit is ${most}.`);
}

function withObjects(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withObjects);
  if (!(value instanceof Map)) return value;
  const object = {};
  for (const [key, item] of value) setOwn(object, String(key), withObjects(item));
  return object;
}

/** `spend` is told about how much memory the value will take, before it is made, and may throw. */
export function unpack(bytes: Uint8Array, spend?: (memoryBytes: number) => void): unknown {
  try {
    const memoryBytes = checkPacked(bytes);
    spend?.(memoryBytes);
    return withObjects(unpackr.unpack(bytes));
  } catch (error) {
    if (error instanceof DoOverError) throw error;
    throw malformed(`it is not MessagePack (${messageOf(error).slice(0, 80)})`);
  }
}
