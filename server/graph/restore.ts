import type { Moved } from "../../shared/timeline/cursor.js";
import {
  Ref,
  isKeyed,
  type TypedArray,
  type Value,
  type World,
  type WorldNode,
} from "../../shared/world/node.js";
import { bufferOf } from "./adapters/typed.js";
import type { Binding } from "./tracker.js";

export interface Contents {
  keys: unknown[];
  values: unknown[];
}

/** One object that has to change, with what it holds now, so that the change can be undone. */
export interface Write {
  readonly binding: Binding;
  readonly from: Contents;
  readonly to: Contents;
}

/** Connects a recorded world to live objects. */
export interface Resolver {
  bindingOf(id: number): Binding | undefined;
  /** Another recording has it, so it must not be written. */
  isShared(object: object): boolean;
  /** Throws if the object cannot be had back. */
  checkFree?(binding: Binding): void;
  /** Makes sure that what moved has a binding, and says what must now be compared. */
  bind?(world: World, moved: Moved): Moved;
  /** The nodes of a world that the live objects may differ from, if it can rule any out. */
  suspects?(world: World, substitute?: Substitute): Moved;
  /** Adapts what a tape from another process holds to the object that stands for it here. */
  fit?(binding: Binding, node: WorldNode, recorded: Contents, live: Contents): Contents;
}

function same(a: readonly unknown[], b: readonly unknown[]): boolean {
  if (a.length !== b.length) return false;
  for (let i = 0; i < a.length; i++) if (!Object.is(a[i], b[i])) return false;
  return true;
}

export const isSameContents = (a: Contents, b: Contents): boolean =>
  same(a.keys, b.keys) && same(a.values, b.values);

/** Excluded keys keep whatever they hold now. */
function keepExcluded({ rules }: Binding, live: Contents, to: Contents): void {
  live.keys.forEach((key, i) => {
    if (!rules?.at(key)?.exclude) return;
    const at = to.keys.indexOf(key);
    if (at < 0) to.keys.splice(i, 0, key);
    to.values.splice(at < 0 ? i : at, at < 0 ? 0 : 1, live.values[i]);
  });
}

/** Gives what is written in place of a recorded value or key. Only a text or an opaque object is ever replaced. */
export type Substitute = (value: unknown) => unknown;

function planWrite(
  binding: Binding,
  node: WorldNode,
  resolver: Resolver,
  substitute?: Substitute,
): Write | undefined {
  const from: Contents = { keys: [], values: [] };
  binding.adapter.read(binding.object as object, from.keys, from.values);
  if (node.type.kind === "typed") {
    const live = bufferOf(from.values[0] as TypedArray);
    if (live.equals(bufferOf(node.values as TypedArray))) return undefined;
    return {
      binding,
      from: { keys: [], values: [Buffer.from(live)] },
      to: { keys: [], values: [node.values] },
    };
  }
  const resolve = (value: Value): unknown => {
    const object = value instanceof Ref ? resolver.bindingOf(value.id)?.object : value;
    return substitute && !node.type.frozen ? substitute(object) : object;
  };
  let to: Contents = {
    keys: node.keys.map(resolve),
    values: (node.values as Value[]).map(resolve),
  };
  to = resolver.fit?.(binding, node, to, from) ?? to;
  if (binding.rules?.excludesKeys && isKeyed(node.type.kind)) keepExcluded(binding, from, to);
  return isSameContents(from, to) ? undefined : { binding, from, to };
}

/** What must be written for the live objects to equal `world`, given that only `moved` can differ. */
export function planWrites(
  world: World,
  moved: Moved,
  resolver: Resolver,
  substitute?: Substitute,
): Write[] {
  moved = resolver.bind?.(world, moved) ?? moved;
  if (moved === "all") moved = resolver.suspects?.(world, substitute) ?? moved;
  const writes: Write[] = [];
  for (const id of moved === "all" ? world.keys() : moved) {
    const node = world.get(id);
    const binding = resolver.bindingOf(id);
    if (!node || !binding || binding.kept || binding.adapter.type.kind === "opaque") continue;
    resolver.checkFree?.(binding);
    const write = planWrite(binding, node, resolver, substitute);
    if (write && !resolver.isShared(binding.object as object)) writes.push(write);
  }
  return writes;
}

export function applyWrites(writes: readonly Write[]): void {
  for (const { binding, to } of writes)
    binding.adapter.write(binding.object as object, to.keys, to.values);
}

/** Puts back what `applyWrites` changed, however far it got. */
export function undoWrites(writes: readonly Write[]): void {
  for (const { binding, from } of writes) {
    try {
      binding.adapter.write(binding.object as object, from.keys, from.values);
    } catch {
      // An object that cannot be written now could not be changed a moment ago either.
    }
  }
}
