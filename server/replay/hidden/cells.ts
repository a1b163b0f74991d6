import type { Position } from "./inspector.js";
import type { Script } from "./scripts.js";

/** A function of the game's, or of a library's. */
export interface Code {
  readonly value: object;
  readonly script: Script;
  readonly position: Position;
  /** Every word of its text. It can use no variable that is not among them. */
  readonly words: ReadonlySet<string>;
}

/** One copy of a closure's or a module's variable. */
export interface Binding {
  readonly kind: "binding";
  readonly name: string;
  /** A function that sees it, and in which of its scopes. */
  readonly code: Code;
  readonly depth: number;
  /** The functions that use it, by their position. */
  readonly users: Map<string, Code>;
}

/** A `#private` field of one object. `code` is the class that declares it. */
export interface PrivateField {
  readonly kind: "private";
  readonly name: string;
  readonly holder: object;
  readonly code: Code;
  readonly users: Map<string, Code>;
}

/** A class's static field, a module's export, or a field of the room that `exclude` names. */
export interface Property {
  readonly kind: "static" | "export" | "excluded";
  readonly name: string;
  readonly holder: object;
  readonly code: Code;
  /** For an export: the variable by which `code` knows the module. */
  readonly via?: Binding;
}

/** A place outside the world that holds one value. */
export type Cell = Binding | PrivateField | Property;

/** What an object held, and how to make it hold that again. */
export interface Contents {
  readonly keys: unknown[];
  readonly values: unknown[];
  readonly inWorld: boolean;
  readonly writer: { write(object: object, keys: unknown[], values: unknown[]): void };
}

/** All that the game's code could reach at one moment. */
export interface Reading {
  readonly cells: Map<Cell, unknown>;
  readonly objects: Map<unknown, Contents>;
}

export const keyOf = ({ scriptId, lineNumber, columnNumber }: Position): string =>
  `${scriptId}:${lineNumber}:${columnNumber}`;

export const isObject = (value: unknown): value is object =>
  typeof value === "function" || (typeof value === "object" && value !== null);

/** The value for a key, which is made the first time that it is asked for. */
export function ensure<Key, Value>(
  map: { get(key: Key): Value | undefined; set(key: Key, value: Value): unknown },
  key: Key,
  make: () => Value,
): Value {
  let value = map.get(key);
  if (value === undefined) map.set(key, (value = make()));
  return value;
}
