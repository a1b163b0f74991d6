import type { NodeType } from "../../shared/world/node.js";
import { sourceOf, type OpaqueAdapter } from "../graph/classify.js";
import type { Journal } from "../graph/journal.js";
import { methodOf } from "../graph/opaque.js";
import type { Binding } from "../graph/tracker.js";
import { codeOf, hasSameOutline, isMinified } from "./code.js";

/** What stands for a node that was kept by reference. */
export interface Held {
  object: unknown;
  /** Why it may not be what was recorded. */
  doubt?: string;
}

/** What this room has that could stand for the node. */
export interface Offers {
  /** It was made at the same place. */
  counterpart: Binding | undefined;
  /** It lies at the same path now, and stands for nothing else. */
  present: Binding | undefined;
}

const isAlike = (type: NodeType, other: Binding | undefined): other is Binding =>
  other?.adapter.type.kind === "opaque" &&
  other.adapter.type.name === type.name &&
  other.adapter.type.source === type.source;

function symbolNamed(name: string): symbol | undefined {
  const registered = /^Symbol\.for\((.*)\)$/s.exec(name);
  if (registered) return Symbol.for(registered[1]);
  const wellKnown: unknown = Reflect.get(Symbol, /^Symbol\(Symbol\.(\w+)\)$/.exec(name)?.[1] ?? "");
  return typeof wellKnown === "symbol" ? wellKnown : undefined;
}

/**
 * A function that the game has named, or that was made at the same place. Any other is a closure from the
 * match, whose variables are lost. Unless `isExact`, the tape does not say where it was made.
 */
export function findFunction(
  type: NodeType,
  { counterpart }: Offers,
  isExact: boolean,
  known: readonly object[],
  target: object,
): Held | undefined {
  const name = type.name.replace(/^function ?/, "");
  const method = methodOf(target, name);
  const listed = known.filter((one) => (one as { name: string }).name === name);
  const named = [...new Set([...listed, method])].filter((one) => typeof one === "function");
  const unedited = named.filter((one) => sourceOf(one) === type.source);
  if (unedited.length === 1) return { object: unedited[0] };
  const object = counterpart?.object;
  if (counterpart?.adapter.type.source === type.source) {
    const doubt = "the tape does not say where this closure was made, so it may hold other objects";
    return isExact ? { object } : { object, doubt };
  }
  // A closure may be called what a method is, so a name is enough only where the tape says so.
  if (type.role === "named") {
    const { code } = type;
    if (named.length === 1 && (named[0] === method || !isMinified(name)))
      return { object: named[0] };
    const renamed = known.filter((one) => code && hasSameOutline(codeOf(one), code));
    if (renamed.length === 1 && isMinified(name)) return { object: renamed[0] };
  }
  const today = counterpart?.adapter.type;
  const mayBeEdited = isExact || type.role === "original";
  if (!mayBeEdited || today?.source === undefined || today.name !== type.name) return undefined;
  if (type.role !== "named" && today.role === "named") return { object };
  return { object, doubt: "this room made a function with other code there" };
}

/** A symbol, an excluded object, or a handle such as a connection. */
export function findHandle(
  type: NodeType,
  { counterpart, present }: Offers,
  own: Journal,
): Held | undefined {
  const known = symbolNamed(type.name);
  if (known) return { object: known };
  // An excluded object may be a constant, so none stands for another. A handle may stand for its successor.
  const isHandle = (one: Binding): boolean => (one.adapter as OpaqueAdapter).reason !== "excluded";
  const found = [present && isHandle(present) ? present : undefined, counterpart, present].find(
    (one) => isAlike(type, one),
  );
  if (found) return { object: found.object };
  const alike = [...own.trackers.live].filter((one) => isAlike(type, one) && isHandle(one));
  return alike.length === 1 ? { object: alike[0].object } : undefined;
}
