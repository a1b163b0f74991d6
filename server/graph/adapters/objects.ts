import type { NodeType } from "../../../shared/world/node.js";
import { setOwn } from "../../../shared/world/plain.js";
import { differs, type Adapter, type Scanner, type Tracker } from "../tracker.js";
import { compiling } from "./compile.js";

export type Fields = Record<PropertyKey, unknown>;

/** Compares an object's own keys, which are the tracker's from `start` on. */
export function scanFields(tracker: Tracker, scanner: Scanner, start: number): boolean {
  const object = tracker.object as Fields;
  const keys = Object.keys(object);
  if (keys.length !== tracker.keys.length - start) return false;
  for (let i = 0; i < keys.length; i++) if (keys[i] !== tracker.keys[start + i]) return false;
  for (let i = 0; i < keys.length; i++) {
    const value = object[keys[i]];
    if (differs(tracker, start + i, value)) scanner.cell(tracker, start + i, value);
  }
  return true;
}

/** Reads data properties through their descriptors, so that no getter runs. */
export function readFields(
  object: object,
  names: readonly PropertyKey[],
  keys: unknown[],
  values: unknown[],
): void {
  for (const name of names) {
    const descriptor = Object.getOwnPropertyDescriptor(object, name);
    if (!descriptor || !("value" in descriptor)) continue;
    keys.push(name);
    values.push(descriptor.value);
  }
}

/** Makes an object's fields, which are now `current`, these and in this order. No setter runs. */
export function writeFields(
  object: object,
  current: readonly unknown[],
  keys: readonly unknown[],
  values: readonly unknown[],
): void {
  const wanted = new Set(keys);
  const staying: unknown[] = [];
  for (const key of current) {
    if (wanted.has(key)) staying.push(key);
    else delete (object as Fields)[key as PropertyKey];
  }
  let inOrder = true;
  keys.forEach((key, i) => {
    const name = key as PropertyKey;
    const descriptor = Object.getOwnPropertyDescriptor(object, name);
    inOrder &&= staying[i] === key;
    if (descriptor && (inOrder || !descriptor.configurable)) {
      if (!Object.is(descriptor.value, values[i])) setOwn(object, name, values[i]);
      return;
    }
    delete (object as Fields)[name];
    const usual = { enumerable: true, writable: true, configurable: true };
    const flags = descriptor && "value" in descriptor ? descriptor : usual;
    Object.defineProperty(object, name, { ...flags, value: values[i] });
  });
}

/** An adapter for the data properties that `names` lists, of the object or of what it stands for. */
export function fieldsAdapter(
  type: NodeType,
  names: (object: object) => readonly PropertyKey[],
  targetOf: (object: object) => object = (object) => object,
): Adapter {
  const read: Adapter["read"] = (object, keys, values) => {
    const target = targetOf(object);
    readFields(target, names(target), keys, values);
  };
  return {
    type,
    read,
    write(object, keys, values) {
      const current: unknown[] = [];
      read(object, current, []);
      writeFields(targetOf(object), current, keys, values);
    },
  };
}

/** For objects whose own properties are all ordinary: enumerable, named by strings, with no getter. */
export function ordinaryAdapter(type: NodeType, prototype: object | null): Adapter {
  let inheritsKeys = false;
  // eslint-disable-next-line @typescript-eslint/no-unused-vars
  for (const _key in prototype) inheritsKeys = true;
  const scan = compiling((tracker, scanner) => scanFields(tracker, scanner, 0), { inheritsKeys });
  return { ...fieldsAdapter(type, Object.keys), scan };
}

export function hasGetter(object: object, keys: readonly PropertyKey[]): boolean {
  for (let i = 0; i < keys.length; i++) {
    const descriptor = Object.getOwnPropertyDescriptor(object, keys[i]);
    if (descriptor?.writable === undefined) return true;
  }
  return false;
}

export function isOrdinary(object: object): boolean {
  const keys = Object.keys(object);
  // Together these take half the time of `Reflect.ownKeys`.
  const count =
    Object.getOwnPropertyNames(object).length + Object.getOwnPropertySymbols(object).length;
  return keys.length === count && !hasGetter(object, keys);
}
