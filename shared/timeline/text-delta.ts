import { malformed } from "../bytes.js";

/** A new text: a piece of the old one, then `added`, then another piece. Pieces are in UTF-16 code units. */
export interface TextDelta {
  readonly headFrom: number;
  readonly headLength: number;
  readonly added: string;
  readonly tailFrom: number;
  readonly tailLength: number;
}

/** Keeping less than this is not worth a delta. */
const LEAST_KEPT = 48;

/** The largest count up to `most` that holds. Each try compares only what is not yet known, natively. */
function longest(most: number, isSame: (from: number, to: number) => boolean): number {
  let low = 0;
  for (let high = most, to = most; low < high; to = (low + high + 1) >>> 1) {
    if (isSame(low, to)) low = to;
    else high = to - 1;
  }
  return low;
}

/** Where `text` has the start of `other`, if all that follows there is at the start of `other` too. Or -1. */
function overlapAt(text: string, other: string): number {
  const at = text.indexOf(other.slice(0, LEAST_KEPT), 1);
  return at > 0 && text.slice(at) === other.slice(0, text.length - at) ? at : -1;
}

function byEnds(old: string, text: string): TextDelta {
  const shorter = Math.min(old.length, text.length);
  const headLength = longest(shorter, (from, to) => old.slice(from, to) === text.slice(from, to));
  const tailLength = longest(
    shorter - headLength,
    (from, to) =>
      old.slice(old.length - to, old.length - from) ===
      text.slice(text.length - to, text.length - from),
  );
  const added = text.slice(headLength, text.length - tailLength);
  const tailFrom = tailLength > 0 ? old.length - tailLength : 0;
  return { headFrom: 0, headLength, added, tailFrom, tailLength };
}

/** For a log that is kept to one length: it loses at one end what it gains at the other. */
function byShift(old: string, text: string): TextDelta | undefined {
  const none = { headFrom: 0, headLength: 0, tailFrom: 0, tailLength: 0 };
  const headFrom = overlapAt(old, text);
  if (headFrom > 0) {
    const headLength = old.length - headFrom;
    return { ...none, headFrom, headLength, added: text.slice(headLength) };
  }
  const at = overlapAt(text, old);
  return at > 0 ? { ...none, added: text.slice(0, at), tailLength: text.length - at } : undefined;
}

/** Nothing, unless much of the new text is in the old. */
export function textDelta(old: string, text: string): TextDelta | undefined {
  if (old.length < LEAST_KEPT || text.length < LEAST_KEPT) return undefined;
  const ends = byEnds(old, text);
  const shifted = ends.added.length * 2 > text.length ? byShift(old, text) : undefined;
  const delta = shifted && shifted.added.length < ends.added.length ? shifted : ends;
  const kept = delta.headLength + delta.tailLength;
  return kept >= Math.max(LEAST_KEPT, text.length / 4) ? delta : undefined;
}

export function applyTextDelta(old: unknown, delta: TextDelta): string {
  const { headFrom, headLength, added, tailFrom, tailLength } = delta;
  // No more is kept than there was, so a text cannot grow beyond what the tape spells out.
  const needed = Math.max(headFrom + headLength, tailFrom + tailLength, headLength + tailLength);
  if (typeof old !== "string" || needed > old.length)
    throw malformed("an edit does not fit its text");
  return (
    old.slice(headFrom, headFrom + headLength) + added + old.slice(tailFrom, tailFrom + tailLength)
  );
}
