/** An `auth` is small. This only bounds the walk where one refers to something of the game's. */
const MOST_OBJECTS = 200;

const secret = new WeakSet<object>();

const isData = (value: unknown): value is object =>
  Array.isArray(value) ||
  (typeof value === "object" &&
    value !== null &&
    [Object.prototype, null].includes(Object.getPrototypeOf(value)));

/** Keeps a client's `auth`, and the plain data under it, off every tape from now on (P5). */
export function keepOffTapes(auth: unknown): void {
  if (typeof auth !== "object" || auth === null) return;
  const found = new Set([auth]);
  for (const object of found) {
    secret.add(object);
    for (const { value } of Object.values(Object.getOwnPropertyDescriptors(object))) {
      if (isData(value) && found.size < MOST_OBJECTS) found.add(value);
    }
  }
}

export const isAuthObject = (object: object): boolean => secret.has(object);
