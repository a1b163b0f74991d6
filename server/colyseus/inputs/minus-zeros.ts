// msgpackr writes −0 as 0. A stick at rest is often −0, and a replay must get the same, so a note says where.

export type KeyPath = string[];

/** Where plain data holds −0. */
export function minusZerosIn(value: unknown, path: KeyPath = [], found: KeyPath[] = []): KeyPath[] {
  if (Object.is(value, -0)) found.push([...path]);
  if (typeof value !== "object" || value === null) return found;
  if (!Array.isArray(value) && Object.getPrototypeOf(value) !== Object.prototype) return found;
  for (const key of Object.keys(value)) {
    path.push(key);
    minusZerosIn(Reflect.get(value, key), path, found);
    path.pop();
  }
  return found;
}

const ownAt = (owner: unknown, key: unknown): unknown =>
  Object.getOwnPropertyDescriptor(Object(owner), String(key))?.value;

/** Turns the zeros at those paths back. `paths` comes from a tape, and so may be anything. */
export function restoreMinusZeros(data: object, paths: unknown): void {
  for (const path of Array.isArray(paths) ? paths : []) {
    if (!Array.isArray(path)) continue;
    const [owner, key] = [path.slice(0, -1).reduce(ownAt, data), String(path.at(-1))];
    if (ownAt(owner, key) === 0) Reflect.set(Object(owner), key, -0);
  }
}
