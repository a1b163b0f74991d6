import { types } from "node:util";
import { dataAt, nameByMethods } from "../graph/opaque.js";
import { lineageOf, wordsIn } from "./code.js";
import { inspect } from "./inspector.js";
import type { LiveNodes } from "./live-nodes.js";

const MOST_FUNCTIONS = 100;
const MOST_OBJECTS = 50_000;

const isObject = (value: unknown): value is object =>
  Object(value) === value && !types.isProxy(value);

const isModule = (value: object): boolean =>
  types.isModuleNamespaceObject(value) ||
  dataAt(value, Symbol.toStringTag) === "Module" ||
  dataAt(value, "__esModule") === true;

/** Colyseus's `Room` and DoOver's own classes give a game no constants, and lead to a great deal else. */
function isMachinery(code: object): boolean {
  const prototype = dataAt(code, "prototype");
  if (!isObject(prototype)) return false;
  const isOurs = nameByMethods(prototype, { DoOver: ["commit", "slice", "barrier"] });
  return isOurs !== undefined || Object.hasOwn(prototype, "broadcastPatch");
}

/** A module's exports may be getters, which throw while it is still being loaded. */
function exported(module: object, name: string): unknown {
  try {
    return Reflect.get(module, name);
  } catch {
    return undefined;
  }
}

/** The variables that a class's code mentions, and those that the functions among them do, nearest first. */
function variablesUsedBy(found: object): Set<object> | undefined {
  return inspect((inspector) => {
    const data = new Set<object>();
    const functions = new Set<object>(lineageOf(found));
    const add = (value: unknown, words: Set<string>, isInModule = false): void => {
      if (!isObject(value)) return;
      if (typeof value === "function") for (const one of lineageOf(value)) functions.add(one);
      else if (!isModule(value)) data.add(value);
      else if (!isInModule) {
        const names = Reflect.ownKeys(value).filter((name) => words.has(name as string));
        for (const name of [...names, "default"]) add(exported(value, name as string), words, true);
      }
    };
    let looked = 0;
    for (const code of functions) {
      if (isMachinery(code)) continue;
      if (looked++ === MOST_FUNCTIONS) break;
      const words = wordsIn(code);
      for (const name of Object.keys(code)) if (words.has(name)) add(dataAt(code, name), words);
      for (const { object } of inspector.scopesOf(code))
        for (const name of Object.keys(object)) if (words.has(name)) add(object[name], words);
    }
    return data;
  });
}

/**
 * Reads into `nodes` the data that a room's code gets from its modules, which outlives the room. It stops at
 * what `isRooms`, since a module may keep a list of its rooms. False if the process cannot be looked into.
 */
export function readModuleData(
  found: object,
  nodes: LiveNodes,
  isRooms: (object: unknown) => boolean,
): boolean {
  const variables = variablesUsedBy(found);
  for (const value of variables ?? []) nodes.refTo(value);
  for (let id = 0; id < nodes.refs.length && id < MOST_OBJECTS; id++) {
    const { object } = nodes.refs[id];
    if (isObject(object) && !isRooms(object)) nodes.get(id);
  }
  return variables !== undefined;
}

/** Whether an object holds a function that has it in a local variable, as `const bot = { think: () => bot.x }` does. */
export function holdsClosureOverItself(object: object): boolean {
  const functions = Object.keys(object)
    .map((key) => dataAt(object, key))
    .filter((value) => typeof value === "function");
  if (functions.length === 0) return false;
  const found = inspect((inspector) =>
    functions.some((one) => {
      const locals = inspector.scopesOf(one).slice(0, -1);
      return locals.some((scope) => Object.values(scope.object).includes(object));
    }),
  );
  return found === true;
}
