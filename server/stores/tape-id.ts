import { randomBytes } from "node:crypto";
import { DoOverError } from "../../shared/errors.js";

export const TAPE_SUFFIX = ".tape";

/** Well within the 255 bytes that file systems allow a name. */
const LONGEST_ID_BYTES = 200;
/** Lower case only, for disks that ignore case, and with no letter that reads as a digit. */
const ALPHABET = "0123456789abcdefghjkmnpqrstvwxyz";

/** An id such as `20260314-150926-535-k3x9q2mt`: the time in UTC, so that ids sort, then 40 random bits. */
export function newTapeId(now: number): string {
  const time = new Date(now)
    .toISOString()
    .replace(/[-+:Z]/g, "")
    .replace(/[T.]/g, "-");
  return `${time}-${Array.from(randomBytes(8), (byte) => ALPHABET[byte % 32]).join("")}`;
}

/** Any plain file name will do, so that a tape which someone renamed still loads. */
export function isTapeId(id: unknown): id is string {
  return (
    typeof id === "string" &&
    id.length <= LONGEST_ID_BYTES &&
    Buffer.byteLength(id) <= LONGEST_ID_BYTES &&
    /^(?!\.)[^/\\:\p{Cc}\p{Cs}]+$/u.test(id)
  );
}

/** Returns an id that cannot name anything outside its store, or throws. */
export function checkTapeId(id: string): string {
  if (isTapeId(id)) return id;
  throw new DoOverError(
    "bad_argument",
    `${JSON.stringify(String(id).slice(0, 60))} is not a tape id. An id has 1 to ${LONGEST_ID_BYTES} bytes, no slash, colon or control character, and no dot at its start.`,
  );
}

/** The id of the tape that a file or an object of this name would hold. */
export function idOfName(name: string): string | undefined {
  const id = name.slice(0, -TAPE_SUFFIX.length);
  return name.endsWith(TAPE_SUFFIX) && isTapeId(id) ? id : undefined;
}

export function noTape(id: string): DoOverError {
  return new DoOverError("no_tape", `There is no tape "${id}". List the tapes to see their ids.`);
}

export function tapeExists(id: string): DoOverError {
  return new DoOverError("tape_exists", `There is already a tape "${id}". Choose another id.`);
}
