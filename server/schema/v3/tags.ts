/**
 * Tapes hold view tags as masks, as Schema 5 does. Schema 3 and most of 4 compare tags whole, so that
 * tags 1 and 2 give no sight of a field tagged 3. There, each tag that is no single bit gets a spare one.
 */
import { DEFAULT_VIEW_TAG, fieldsOf, metadataOf } from "../fields.js";

const isBit = (tag: number): boolean => tag > 0 && tag < 2 ** 31 && Math.log2(tag) % 1 === 0;

const spareBitsByClass = new WeakMap<object, Map<number, number>>();

function spareBitsOf(schemaClass: object): Map<number, number> {
  let spares = spareBitsByClass.get(schemaClass);
  if (spares) return spares;
  spareBitsByClass.set(schemaClass, (spares = new Map<number, number>()));
  // A release that treats tags as masks lists fields under single bits only.
  const listed = (metadataOf(schemaClass)?.$__fieldIndexesByViewTag ?? {}) as object;
  const tags = new Set(fieldsOf(schemaClass).map(({ tag }) => tag ?? DEFAULT_VIEW_TAG));
  let bit = 2 ** 30;
  for (const tag of tags) {
    if (tag === DEFAULT_VIEW_TAG || isBit(tag) || !(tag in listed)) continue;
    while (tags.has(bit)) bit /= 2;
    spares.set(tag, bit);
    bit /= 2;
  }
  return spares;
}

export const maskOf = (schemaClass: object, tag: number): number =>
  spareBitsOf(schemaClass).get(tag) ?? tag;

/** A tag that is no single bit, and that no field of the class has, shows nothing and is left out. */
export function maskOfTags(schemaClass: object, tags: Set<number>): number {
  let mask = 0;
  for (const tag of tags) mask |= spareBitsOf(schemaClass).get(tag) ?? (isBit(tag) ? tag : 0);
  return mask;
}

export function tagsOfMask(schemaClass: object, mask: number): Set<number> {
  const tags = new Set<number>();
  for (const [tag, bit] of spareBitsOf(schemaClass)) {
    if (mask & bit) tags.add(tag);
    mask &= ~bit;
  }
  for (; mask !== 0; mask &= mask - 1) tags.add(mask & -mask);
  return tags;
}
