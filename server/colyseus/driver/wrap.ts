export type Method = (...args: never[]) => unknown;

/**
 * Replaces a method on one instance, never on its prototype. The replacement is not enumerable,
 * which also keeps it out of the world.
 */
export function wrap<Original extends Method | undefined>(
  owner: object,
  name: string,
  replace: (original: Original) => Method,
): void {
  const original = (Reflect.get(owner, name) as Method | undefined)?.bind(owner) as Original;
  const flags = { enumerable: false, writable: true, configurable: true };
  Object.defineProperty(owner, name, { ...flags, value: replace(original) });
}

/** Replaces the setter of one of an instance's own accessors. */
export function wrapSetter<Value>(
  owner: object,
  name: string,
  replace: (original: (value: Value) => void) => (value: Value) => void,
): void {
  const descriptor = Object.getOwnPropertyDescriptor(owner, name);
  if (!descriptor?.set) return;
  Object.defineProperty(owner, name, { ...descriptor, set: replace(descriptor.set.bind(owner)) });
}
