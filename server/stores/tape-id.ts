import { randomBytes } from "node:crypto";
import { DoOverError } from "../../shared/errors.js";

export const TAPE_SUFFIX = ".tape";
/** Of the empty file or object, beside a tape, that says it is kept. */
export const KEEP_SUFFIX = ".tape.keep";

/** Well within the 255 bytes that file systems allow a name. */
const LONGEST_ID_BYTES = 200;
const ID_RULE = `An id has 1 to ${LONGEST_ID_BYTES} bytes, no slash, colon or control character, and no dot at its start.`;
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

const DATED_ID = /^(\d{4})(\d\d)(\d\d)-(\d\d)(\d\d)(\d\d)-(\d{3})-[0-9a-z]{8}$/;

/** The time that `newTapeId` put in an id, if it made it. */
export function timeOfId(id: string): number | undefined {
  const [, year, month, day, hour, minute, second, ms] = DATED_ID.exec(id) ?? [];
  const time = year && Date.UTC(+year, +month - 1, +day, +hour, +minute, +second, +ms);
  return typeof time === "number" && time >= 0 ? time : undefined;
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
    `${JSON.stringify(String(id).slice(0, 60))} is not a tape id. ${ID_RULE}`,
  );
}

/** A hand-over leaves small notes in the store, under such ids. They are not tapes. */
export const isNoteId = (id: string): boolean => /\.(hand-over|claim)$/.test(id);

/** The id of the tape that a file or an object of this name would hold. */
export function idOfName(name: string): string | undefined {
  const id = name.slice(0, -TAPE_SUFFIX.length);
  return name.endsWith(TAPE_SUFFIX) && isTapeId(id) ? id : undefined;
}

/** For a name that has no id: why, if it looks like a tape's. */
export function faultOfName(name: string): string | undefined {
  // macOS leaves a "._" file beside each one that it copies to another kind of disk.
  if (!name.toLowerCase().endsWith(TAPE_SUFFIX) || name.startsWith("._")) return undefined;
  if (!name.endsWith(TAPE_SUFFIX)) return `Rename it to end in "${TAPE_SUFFIX}", in lower case.`;
  return `Rename it: what comes before "${TAPE_SUFFIX}" is its id. ${ID_RULE}`;
}

/** Bytes that were safe have gone from the store, so no retry can finish the tape. */
export class LostTapeError extends DoOverError {
  constructor(message: string) {
    super("store_failed", message);
  }
}

export function noTape(id: string): DoOverError {
  return new DoOverError("no_tape", `There is no tape "${id}". List the tapes to see their ids.`);
}

export function tapeExists(id: string): DoOverError {
  return new DoOverError("tape_exists", `There is already a tape "${id}". Choose another id.`);
}
