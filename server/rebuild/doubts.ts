import type { NodeType, WorldNode } from "../../shared/world/node.js";
import { isInstance } from "../graph/tracker.js";
import { classOf } from "./code.js";
import { isGames, type Finding } from "./findings.js";
import type { Original } from "./origins.js";
import type { PlannerParts, Slot } from "./plan.js";
import { hasPrivateFields } from "./private-state.js";

/** Finds where the objects that a plan has chosen may not play as the recorded ones would have. */
export class Doubts {
  /** The classes of the objects that this room was set up with and that stand for no node, by join. */
  private spares: Set<string> | undefined;

  /** `taken` has the room's objects that stand for some node. */
  constructor(
    private readonly parts: PlannerParts,
    private readonly taken: ReadonlySet<unknown>,
  ) {}

  /** Ask about a slot after its parent. */
  *about(at: Slot): Generator<Finding> {
    const { classes, recordedBy } = this.parts;
    const { node, binding, use, parent } = at;
    if (
      !node ||
      !binding ||
      binding.kept ||
      (recordedBy !== "other" && use === "own" && !at.isCopy)
    )
      return;
    const object = binding.object as object;
    if (use === "made" && this.mayBeHeldElsewhere(at, node)) {
      at.isCopy = true;
      if (parent?.use !== "made" || !parent.isCopy) yield { code: "copied", at };
    }
    const maker = isInstance(node.type) && !node.type.name.startsWith("(") && classOf(object);
    if (!maker) return;
    if (node.type.kind === "schema") classes.compare(node.type, maker);
    const doubt = use === "made" && classes.choose(node, at.declared).doubt;
    if (doubt) yield { code: "edited", at, detail: `its class may be another, as ${doubt}` };
    if (hasPrivateFields(object, maker)) {
      const isBorrowed = use === "own" && at.isCopy;
      yield { code: "private_fields", at, ...(isBorrowed && { gap: "the #private fields of %" }) };
    }
    // What is made anew has no rules, and has its excluded fields only if a constructor ran.
    const rules = binding.rules || node.type.kind !== "object" ? undefined : at.rules;
    if (rules?.excludesKeys && !Object.keys(object).some((key) => rules.at(key)?.exclude)) {
      const [detail, gap] = ["the excluded fields of ", "any excluded fields of %"];
      yield { code: "not_on_tape", at, detail, gap };
    }
  }

  /** Whether a module or a closure may hold the object that a new one is made in place of. */
  private mayBeHeldElsewhere(slot: Slot, node: WorldNode): boolean {
    const { counterparts, origins, ownership, rename } = this.parts;
    const { type } = node;
    if (type.name === "(fields)" || !isGames(slot)) return false;
    if (slot.isCopy || type.frozen || type.constant !== undefined) return true;
    // The world was too large for all of it to be given places.
    const holder = origins.of(slot.parent?.binding?.object) as Original | undefined;
    if (holder?.isEntered === false && slot.present) return true;
    // This room was set up otherwise, and made the like of it somewhere else.
    const origin = counterparts.isExact ? counterparts.originOf(slot.id, node) : undefined;
    if (origin && this.hasSpare(rename(origin.session), type)) return true;
    return !type.kind.startsWith("schema") && ownership.resemblesModuleData(node);
  }

  private hasSpare(session: unknown, { name }: NodeType): boolean {
    this.spares ??= new Set(
      [...this.parts.origins.all()]
        .filter(({ held }) => !this.taken.has(held.deref()))
        .map((original) => `${original.session} ${original.adapter.type.name}`),
    );
    return this.spares.has(`${String(session)} ${name}`);
  }
}
