import type { TapeHeader } from "../tape/facts.js";
import { WORLD_PATH, statePath } from "../tape/layout.js";
import {
  Ref,
  isKeyed,
  nodeOf,
  valueAt,
  type Value,
  type World,
  type WorldNode,
} from "../world/node.js";
import { toPlain } from "../world/plain.js";
import { MissingPath } from "./missing-path.js";

/** The keys of a node as a path spells them, by position. Hidden positions are left undefined. */
function keyAt(node: WorldNode, position: number, syncedOnly: boolean): string | undefined {
  const { kind, props, fields = [] } = node.type;
  const index = position - (props ? 1 : 0);
  if (index < 0 || kind === "date" || kind === "opaque") return undefined;
  if (syncedOnly && kind === "schema" && position >= fields.length) return undefined;
  if (!isKeyed(kind)) return String(index);
  const key = node.keys[position];
  return key instanceof Ref || key === null ? `#${index}` : String(key);
}

function positionOf(node: WorldNode, key: string, syncedOnly: boolean): number {
  const { keys, values, type } = node;
  const guess = isKeyed(type.kind) ? keys.indexOf(key) : Number(key) + (type.props ? 1 : 0);
  if (guess in values && keyAt(node, guess, syncedOnly) === key) return guess;
  return type.kind === "map" ? keys.findIndex((_, i) => keyAt(node, i, syncedOnly) === key) : -1;
}

export const ABSENT = Symbol("absent");

/** Finds an item in a list, wherever it has got to. It gives the item's position, or -1. */
export type ItemFinder = (world: World, list: WorldNode) => number;

/** Reads the field at one path, in one world after another. */
export class FieldReader {
  readonly missing: MissingPath;
  /** By depth: steps of the path that follow an item, and not its index. */
  readonly finders = new Map<number, ItemFinder>();
  private readonly syncedOnly: boolean;
  private readonly start: string[];

  constructor(
    readonly path: string[],
    kind: TapeHeader["kind"],
    inWorld: boolean | undefined,
  ) {
    this.missing = new MissingPath(path);
    this.syncedOnly = kind === "room" && !inWorld;
    this.start = inWorld ? WORLD_PATH : statePath(kind);
  }

  /** What the first `steps` of the path lead to. */
  find(world: World, steps = this.path.length): Value | typeof ABSENT {
    const { path, syncedOnly } = this;
    let value: Value = valueAt(world, this.start);
    for (let depth = 0; depth < steps; depth++) {
      const node = nodeOf(world, value);
      const position = !node
        ? -1
        : (this.finders.get(depth)?.(world, node) ?? positionOf(node, path[depth], syncedOnly));
      if (!node || position < 0) {
        this.missing.missed(depth, function* () {
          for (let i = 0; node && i < node.values.length; i++) {
            const held = keyAt(node, i, syncedOnly);
            if (held !== undefined) yield held;
          }
        });
        return ABSENT;
      }
      value = node.values[position];
    }
    return value;
  }

  read(world: World): unknown {
    const value = this.find(world);
    return value === ABSENT ? value : toPlain(world, value, this.syncedOnly);
  }
}
