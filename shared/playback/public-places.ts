import { Ref, type Value } from "../world/node.js";

/** A reference from one shown object to another. */
export interface Link {
  /** A field's name, a map's key, or an index in what is shown of a list. */
  readonly key: Value;
  /** Its index among its holder's links. */
  readonly slot: number;
  /** The recorded id of the object that it leads to. */
  readonly origin: number;
  /** The declared type of that object's items, if it is a collection. */
  readonly itemType: string | undefined;
  /** Where that object is shown. Until the link has been followed, where it could be. */
  place?: Place;
}

/** Where an object is shown in a public copy. Its id tells no more than a client could see. */
export class Place {
  /** The recorded id of the object that is here. */
  origin = -1;
  itemType: string | undefined;
  links: readonly Link[] = [];
  /** Its index among the links of the holder that last led to it. */
  slot = -1;
  /** The last walk that reached it. */
  walk = 0;
  /** It has just been given to another object, whose children then take over its children's places. */
  isTakenOver = false;
  readonly ref: Ref;

  constructor(id: number) {
    this.ref = new Ref(id);
  }
}

/**
 * Offers each of a holder's links the place that it had, and says whether those are its objects' own.
 * Objects keep theirs while they stay under their key, or in a list in their order. Once they have been
 * shuffled, places go by key or index, so that nobody can follow a face-down card.
 */
export function inheritPlaces(
  holder: Place,
  links: readonly Link[],
  isList: boolean,
  placeOf: (origin: number) => Place | undefined,
): boolean {
  const before = holder.links;
  let same = 0;
  // Most items have stayed in order, and their places know their slots.
  for (let last = -1; same < links.length; same++) {
    const link = links[same];
    const slot = before[last + 1]?.origin === link.origin ? last + 1 : placeOf(link.origin)?.slot;
    if (slot === undefined) continue;
    const was = before[slot];
    if (slot <= last || was?.origin !== link.origin || (!isList && was.key !== link.key)) break;
    link.place = was.place;
    last = slot;
  }
  if (same === links.length && !holder.isTakenOver) return true;

  // One object may be in several slots, so each is known by the first that has not been used.
  const slots = new Map<number, number[]>();
  for (let i = before.length - 1; i >= 0; i--) {
    if (!slots.get(before[i].origin)?.push(i)) slots.set(before[i].origin, [i]);
  }
  let isInOrder = !holder.isTakenOver;
  for (let i = 0, last = -1; i < links.length && isInOrder; i++) {
    const slot = slots.get(links[i].origin)?.pop();
    links[i].place = undefined;
    if (slot === undefined) continue;
    isInOrder = isList ? slot > last : before[slot].key === links[i].key;
    links[i].place = before[(last = slot)].place;
  }
  if (isInOrder) return true;
  const byKey = new Map(before.map(({ key, place }) => [key, place]));
  for (const link of links) link.place = byKey.get(link.key);
  return false;
}
