import { hashText } from "../../shared/world/checksum.js";
import type { NodeType } from "../../shared/world/node.js";
import { dataAt, prototypesOf } from "../graph/opaque.js";

export type Class = (new (...args: unknown[]) => object) & { prototype: object };

export type Code = NonNullable<NodeType["code"]>;

/** A text in quotes, a property or a number, which a minifier keeps; or else a word or a space. */
const TOKEN = /("(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|(?<!\.)\.[\w$]+|\d[\w.]*)|[\w$]+|\s+/g;

const codes = new WeakMap<object, Code>();

export const sourceText = (value: object): string => Function.prototype.toString.call(value);

export const classOf = (object: unknown): Class | undefined =>
  dataAt(Object.getPrototypeOf(object), "constructor") as Class | undefined;

/** Among them is each variable that its code uses. */
export const wordsIn = (value: object): Set<string> => new Set(sourceText(value).split(/[^\w$]+/));

/** A class or a function, and the classes that it extends. */
export const lineageOf = (value: object): object[] =>
  [...prototypesOf(value)].filter((one) => typeof one === "function" && one !== Function.prototype);

/** What a tape records of a class or a named function. Two builds of the same code differ only in the first. */
export function codeOf(value: object): Code {
  let code = codes.get(value);
  if (!code) {
    const source = lineageOf(value).map(sourceText).join("\n");
    const { prototype = null } = value as { prototype?: object | null };
    const members = [...prototypesOf(prototype)].flatMap((one) => Object.getOwnPropertyNames(one));
    const names = [...new Set(members)].sort().join();
    codes.set(
      value,
      (code = [hashText(source), hashText(source.replace(TOKEN, "$1")), hashText(names)]),
    );
  }
  return code;
}

/** A minifier gives out such names afresh in each build, so one does not say which class or function is meant. */
export const isMinified = (name: string): boolean => name.length <= 2;

export const hasSameOutline = (a: Code, b: Code): boolean => a[1] === b[1] && a[2] === b[2];
