import process from "node:process";
import { Stream } from "node:stream";
import { types } from "node:util";
import type { ObjectModel } from "./object-model.js";

const ours = new WeakSet<object>();

/** Keeps one of DoOver's own objects out of any world that refers to it. */
export function keepOutOfWorlds(object: object): void {
  ours.add(object);
}

export function* prototypesOf(object: object | null): Generator<object> {
  for (let at = object; at && at !== Object.prototype; at = Object.getPrototypeOf(at)) yield at;
}

/** A property, own or inherited, read without running a getter. */
export function dataAt(object: object, key: PropertyKey): unknown {
  for (const at of prototypesOf(object)) {
    const descriptor = Object.getOwnPropertyDescriptor(at, key);
    if (descriptor) return descriptor.value;
  }
  return undefined;
}

/** The method of that name that an object has from its class. */
export const methodOf = (target: object, name: string): unknown =>
  dataAt(Object.getPrototypeOf(target) ?? {}, name);

export function classNameOf(object: object): string {
  const prototype = Object.getPrototypeOf(object) as object | null;
  const maker = prototype && dataAt(prototype, "constructor");
  return typeof maker === "function" ? maker.name : "Object";
}

const count = (object: object, methods: string[]): number =>
  methods.filter((name) => typeof dataAt(object, name) === "function").length;

/** The first name whose methods an object has, every one. */
export const nameByMethods = (
  object: object,
  table: Record<string, string[]>,
): string | undefined =>
  Object.keys(table).find((name) => count(object, table[name]) === table[name].length);

const SERVICES = {
  logger: ["info", "warn", "error"],
  store: ["create", "open", "list", "remove"],
  "file handle": ["readFile", "datasync"],
  "database client": ["$connect"],
};

const ONLY_IO = [
  "query",
  "connect",
  "disconnect",
  "pipe",
  "listen",
  "quit",
  "unref",
  "terminate",
  "getConnection",
];
const OFTEN_IO = ["close", "end", "destroy", "send", "write", "acquire", "release", "publish"];

/** The built-in classes whose whole state can be read. */
const READABLE =
  /^(Array|Map|Set|Date|RegExp|\w*Error|\w+Array|(Shared)?ArrayBuffer|DataView|Buffer)$/;

function isBuiltIn(prototype: object): boolean {
  const maker: unknown = Object.getOwnPropertyDescriptor(prototype, "constructor")?.value;
  if (typeof maker !== "function") {
    // Iterators and generators have no constructor, only a tag.
    return Object.hasOwn(prototype, Symbol.toStringTag) && Object.hasOwn(prototype, "next");
  }
  if (READABLE.test(maker.name)) return false;
  const global =
    Object.hasOwn(globalThis, maker.name) && Reflect.get(globalThis, maker.name) === maker;
  return global || Function.prototype.toString.call(maker).endsWith("[native code] }");
}

/** Node's emitter and its look-alikes keep their listeners under these keys. */
export const LISTENER_KEYS = new Set<PropertyKey>(["_events", "_eventsCount", "_maxListeners"]);

export const isEmitter = (object: object): boolean => Object.hasOwn(object, "_eventsCount");

/** Why every instance of this object's class is kept by reference, or nothing if it is recorded. */
export function classReason(object: object, model: ObjectModel): string | undefined {
  if (object instanceof Stream) return "stream";
  if (Object.hasOwn(object, "_idleNext")) return "wall-clock timer";
  if (
    types.isKeyObject(object) ||
    Object.hasOwn(object, "__wbg_ptr") ||
    Object.hasOwn(object, "$$")
  ) {
    return "native handle";
  }
  for (const prototype of prototypesOf(Object.getPrototypeOf(object))) {
    if (isBuiltIn(prototype)) return "built-in";
  }
  if (isEmitter(object) && (count(object, ONLY_IO) > 0 || count(object, OFTEN_IO) > 1)) {
    return "emitter that looks like I/O";
  }
  return model.opaqueReason(object) ?? nameByMethods(object, SERVICES);
}

/** Why this one object is kept by reference, whatever its class. */
export function objectReason(object: object): string | undefined {
  if (ours.has(object)) return "DoOver";
  if (object === globalThis || object === process || object === process.env || object === Math) {
    return "global";
  }
  // Both have no prototype, which is far quicker to find out.
  const isBare = Object.getPrototypeOf(object) === null;
  if (isBare && (types.isModuleNamespaceObject(object) || types.isExternal(object)))
    return "native handle";
  // Plain objects share a prototype, so a logger that is one has to be told by its own keys.
  if (Object.hasOwn(object, "warn") && count(object, ["info", "warn", "error"]) === 3)
    return "logger";
  return undefined;
}
