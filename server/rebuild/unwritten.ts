import { Ref, type TypedArray, type Value, type WorldNode } from "../../shared/world/node.js";
import { bufferOf } from "../graph/adapters/typed.js";
import type { Binding } from "../graph/tracker.js";
import { asBinding } from "./counterparts.js";
import type { Slot } from "./plan.js";

/**
 * An object that may not be written can stand for a node only if it holds the same, down to the very objects that
 * it refers to. Each that does not is to be made anew, and then so are those that hold it.
 */
export function dropUnequal(
  slots: ReadonlyMap<number, Slot>,
  ownNode: (binding: Binding) => WorldNode | undefined,
  rename: (value: unknown) => unknown,
): void {
  const dependents = new Map<Slot | undefined, Slot[]>();
  const depends = (slot: Slot, on: Slot | undefined): void => {
    if (!dependents.has(on)) dependents.set(on, []);
    dependents.get(on)?.push(slot);
  };
  const used = new Set<unknown>();
  for (const { use, binding } of slots.values()) if (use === "own") used.add(binding?.object);
  const holdsTheSame = (slot: Slot, binding: Binding): boolean => {
    const [recorded, live] = [slot.node as WorldNode, ownNode(binding)];
    const { kind, frozen = false } = recorded.type;
    if (!live || used.size === used.add(binding.object).size) return false;
    if (kind === "typed")
      return bufferOf(recorded.values as TypedArray).equals(bufferOf(live.values as TypedArray));
    if (frozen !== (binding.adapter.type.frozen ?? false)) return false;
    const agree = (was: Value, is: Value): boolean => {
      if (!(was instanceof Ref)) return Object.is(rename(was), is);
      const child = slots.get(was.id);
      depends(slot, child);
      return child?.use !== "made" && child?.binding?.object === asBinding(is)?.object;
    };
    const allAgree = (was: readonly Value[], is: readonly Value[]): boolean =>
      was.length === is.length && was.every((value, i) => agree(value, is[i]));
    return (
      allAgree(recorded.keys, live.keys) &&
      allAgree(recorded.values as Value[], live.values as Value[])
    );
  };
  const unequal: Slot[] = [];
  for (const slot of slots.values()) {
    if (slot.use !== "unwritten") continue;
    // A collection and its own fields are one object.
    if (slot.followsParent || slot.type?.name === "(fields)") depends(slot, slot.parent);
    if (!holdsTheSame(slot, slot.binding as Binding)) unequal.push(slot);
  }
  for (const slot of unequal) {
    if (slot.use !== "unwritten") continue;
    slot.use = "made";
    for (const dependent of dependents.get(slot) ?? []) unequal.push(dependent);
  }
}
