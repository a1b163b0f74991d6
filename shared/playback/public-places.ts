import { Ref, type Value } from "../world/node.js";

/** A reference from one shown object to another. */
export interface Link {
  /** A field's name, a map's key, or an index in what is shown of a list. */
  readonly key: Value;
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
export function inheritPlaces(holder: Place, links: readonly Link[], isList: boolean): boolean {
  const before = holder.links;
  let same = 0;
  while (same < links.length && links[same].origin === before[same]?.origin) {
    if (!isList && links[same].key !== before[same].key) break;
    links[same].place = before[same++].place;
  }
  if (same === links.length && !holder.isTakenOver) return true;

  // One object may be in several slots, so each is known by the first that has not been used.
  const slots = new Map<number, number[]>();
  for (let i = before.length - 1; i >= same; i--) {
    if (!slots.get(before[i].origin)?.push(i)) slots.set(before[i].origin, [i]);
  }
  let isInOrder = !holder.isTakenOver;
  for (let i = same, last = -1; i < links.length && isInOrder; i++) {
    const slot = slots.get(links[i].origin)?.pop();
    if (slot === undefined) continue;
    isInOrder = isList ? slot > last : before[slot].key === links[i].key;
    links[i].place = before[(last = slot)].place;
  }
  if (isInOrder) return true;
  const byKey = new Map(before.map(({ key, place }) => [key, place]));
  for (const link of links) link.place = byKey.get(link.key);
  return false;
}
