import type { Tracker } from "./tracker.js";

/**
 * Which journal has each live object, so that no room rewinds what another is using (W5). A journal
 * releases all of its own when it closes. A `WeakMap` would cost twice as much for objects that come and go.
 */
const owners = new Map<object, object>();
const shared = new WeakSet<object>();

export function claim({ object: held, adapter }: Tracker, owner: object): void {
  if (adapter.type.kind === "opaque") return;
  const object = held as object;
  const other = owners.get(object);
  if (other === undefined) owners.set(object, owner);
  else if (other !== owner) shared.add(object);
}

export function release({ object: held }: Tracker, owner: object): void {
  const object = held as object;
  if (owners.get(object) === owner) owners.delete(object);
}

/** Two live recordings have reached it, or it has passed from `owner` to another. */
export function isShared(object: object, owner: object): boolean {
  return shared.has(object) || (owners.get(object) ?? owner) !== owner;
}
