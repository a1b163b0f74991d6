import { isDeepStrictEqual } from "node:util";
import type { Warning } from "../../shared/protocol.js";
import type { Moved } from "../../shared/timeline/cursor.js";
import { Ref, type World, type WorldNode } from "../../shared/world/node.js";
import {
  applyWrites,
  planWrites,
  type Contents,
  type Resolver,
  type Substitute,
} from "../graph/restore.js";
import { isInstance, type Binding } from "../graph/tracker.js";
import type { ClassRegistry } from "./class-registry.js";
import { Counterparts, type CounterpartsOptions } from "./counterparts.js";
import { pathOf, warningsOf } from "./findings.js";
import { Ownership } from "./ownership.js";
import { isResized, type Plan, type PlannerParts, type Slot } from "./plan.js";
import { Planner } from "./planner.js";
import { sessionRenamer } from "./session-renamer.js";
import type { StandIns } from "./stand-ins.js";

export interface RebuildOptions
  extends CounterpartsOptions, Pick<PlannerParts, "recordedBy" | "target" | "onInertCall"> {
  classes: ClassRegistry;
  standInsFor(world: World): StandIns;
  /** A library's helper rewinds it for this room. */
  isManaged(object: object): boolean;
  /** It is a library's, whose helper gives out its id, so that it has another in each room. */
  isNumbered(object: object): boolean;

  /** The world at the tape's last tick. */
  last: World;
}

/** An object of the room's own is frozen only when the match goes on, as that cannot be undone. */
function hasShape({ use }: Slot, { type }: WorldNode, { object, adapter }: Binding): boolean {
  if (adapter.type.kind !== type.kind) return false;
  if (type.kind !== "object" && type.kind !== "array") return true;
  const isBare = Object.getPrototypeOf(object) === null;
  if (use === "made" && isBare !== (type.bare ?? false)) return false;
  return use === "own" || !type.frozen || Object.isFrozen(object);
}

/** Shows the worlds of a tape that some other room recorded in live objects, by a plan for each. */
export class Rebuilder implements Resolver {
  private plan: Plan;
  /** The plan has bound some node to another object, and no restore has been told yet. */
  private isRebound = true;
  /** The world that `warningsAt` has planned for the restore that follows it. */
  private justPlanned: World | undefined;
  private warned: Warning[] | undefined;
  private fieldNames: Set<unknown> | undefined;
  private readonly parts: PlannerParts;
  /** By class name, the fields that its instances have been seen to have on the tape. */
  private readonly recordedFields = new Map<string, Set<unknown>>();
  /** The fields that each object had before any seek wrote to it. */
  private readonly freshFields = new WeakMap<object, Set<unknown>>();
  private renames = new Map<string, string>();
  private renamed = sessionRenamer(this.renames);
  /** The same bindings, for a caller that must not start another plan. */
  private readonly asPlanned: Resolver = {
    bindingOf: (id) => this.plan.slots.get(id)?.binding,
    isShared: () => false,
    fit: (...args) => this.fit(...args),
  };

  constructor(private readonly options: RebuildOptions) {
    const { own, origins, first, last } = options;
    const rename = (value: unknown): unknown => this.renamed(value);
    const ownership = new Ownership({
      ...options,
      isShared: (object) => own.isShared(object),
      isManaged: (object) => own.classifier.model.isSynced(object) || options.isManaged(object),
    });
    const counterparts = new Counterparts(
      options,
      sessionRenamer(options.standInsFor(first).renames),
    );
    this.parts = { ...options, ownership, counterparts, rename, reader: origins.newReader() };
    this.plan = { slots: new Map(), findings: [], dependsOn: new Set() };
    ownership.noteOwnPlay();
    for (const world of [last, first]) {
      for (const node of world.values()) if (isInstance(node.type)) this.noteFields(node);
    }
    // The last tick shows the most of what the match changed, and so of what is the room's own.
    this.planFor(last, "all");
  }

  /** What cannot be rebuilt at the tick that was last planned, by path. */
  get problems(): string[] {
    return this.plan.findings
      .filter(({ code }) => code === "cannot_rebuild")
      .map(({ at, detail }) => `${pathOf(at)} (${detail})`);
  }

  /** What the tape does not hold there, by path. It is left as this room has it. */
  get gaps(): string[] {
    return this.plan.findings.flatMap(({ at, gap }) => gap?.replace("%", () => pathOf(at)) ?? []);
  }

  /** Plans a world, and says what a match that went on from it would not have as the tape had it. */
  warningsAt(world: World, moved: Moved): Warning[] {
    this.planFor(world, moved);
    this.justPlanned = world;
    const keysHere = (): unknown[] =>
      [...this.options.own.trackers.live].flatMap(({ adapter, keys }) =>
        adapter.type.kind === "object" ? keys : [],
      );
    return (this.warned ??= warningsOf(
      this.plan.findings,
      () => (this.fieldNames ??= new Set(keysHere())),
    ));
  }

  bindingOf(id: number): Binding | undefined {
    const { use, binding } = this.plan.slots.get(id) ?? {};
    if (!binding || use !== "unwritten") return binding;
    return { object: binding.object, adapter: binding.adapter, kept: true };
  }

  isShared(object: object): boolean {
    return this.options.own.isShared(object);
  }

  bind(world: World, moved: Moved): Moved {
    if (this.justPlanned !== world) this.planFor(world, moved);
    this.justPlanned = undefined;
    if (this.isRebound) moved = "all";
    this.isRebound = false;
    return moved;
  }

  /** Renames players, drops fields that the class has lost, and leaves those that it has gained. */
  fit(binding: Binding, node: WorldNode, recorded: Contents, live: Contents): Contents {
    const { type } = node;
    // What a tape leaves out of a frozen object cannot have changed, and could not be written.
    const isFixed = (value: unknown): boolean =>
      value instanceof Ref &&
      !this.plan.slots.get(value.id)?.node &&
      Object.isFrozen(binding.object);
    const values = recorded.values.map((value, i) =>
      isFixed(node.values[i]) ? live.values[i] : this.renamed(value),
    );
    const keys = recorded.keys.map((key) => this.renamed(key));
    if (!isInstance(type) || this.options.recordedBy === "own") return { keys, values };
    const { fields = [] } = binding.adapter.type;
    const entries = new Map(fields.map((field, i): [unknown, unknown] => [field, live.values[i]]));
    keys.forEach((key, i) => {
      if (entries.has(key) || i >= (type.fields?.length ?? 0)) entries.set(key, values[i]);
    });
    // A field that the object had of itself, and that the tape knows nothing of, is new in today's code.
    const object = binding.object as object;
    const fresh =
      this.freshFields.get(object) ??
      new Set(binding.adapter.firstKeys?.(object) ?? binding.firstKeys ?? live.keys);
    const known = this.noteFields(node);
    this.freshFields.set(object, fresh);
    live.keys.forEach((key, i) => {
      if (!entries.has(key) && fresh.has(key) && !known.has(key)) entries.set(key, live.values[i]);
    });
    return { keys: [...entries.keys()], values: [...entries.values()] };
  }

  /** Reads the live objects back, once `world` has been written, and gives the paths at which they differ from it. */
  mismatches(world: World, substitute?: Substitute): string[] {
    const writes = new Map(
      planWrites(world, "all", this.asPlanned, substitute).map((write) => [write.binding, write]),
    );
    const differs = (slot: Slot): boolean => {
      const { node, use, binding } = slot;
      if (!node || !binding || use === "held" || binding.kept) return false;
      if (this.options.recordedBy !== "other" && this.isShared(binding.object as object))
        return false;
      const write = writes.get(binding);
      // A slice's `restore` may have put an equal object in the place of one.
      const isEqual =
        !write || (node.type.kind !== "typed" && isDeepStrictEqual(write.from, write.to));
      return !isEqual || !hasShape(slot, node, binding);
    };
    return [...this.plan.slots.values()].filter(differs).map(pathOf);
  }

  /** The planned world is about to be played on. */
  goLive(): void {
    const { counterparts, origins } = this.parts;
    for (const { id, node, use, binding } of this.plan.slots.values()) {
      if (!node || !binding) continue;
      const object = binding.object as object;
      if (use === "own" && node.type.frozen && !binding.kept) Object.freeze(object);
      const origin = use === "made" && counterparts.isExact && counterparts.originOf(id, node);
      if (origin)
        origins.adopt(object, {
          ...origin,
          session: this.renamed(origin.session) as string | undefined,
        });
    }
  }

  private noteFields({ type, keys }: WorldNode): Set<unknown> {
    const known = this.recordedFields.get(type.name) ?? new Set();
    this.recordedFields.set(type.name, known);
    for (const key of keys) if (typeof key === "string") known.add(key);
    return known;
  }

  /** Makes a new plan, unless the one in hand holds for a world that differs only in `moved`. */
  planFor(world: World, moved: Moved): void {
    const standIns = this.options.standInsFor(world);
    const { slots, dependsOn } = this.plan;
    const isRecast = String([...standIns.renames]) !== String([...this.renames]);
    const matters = (id: number): boolean =>
      world.has(id) !== slots.has(id) ||
      dependsOn.has(id) ||
      isResized(slots.get(id), world.get(id));
    if (!isRecast && moved !== "all" && ![...moved].some(matters)) return;
    if (isRecast) {
      this.renamed = sessionRenamer((this.renames = standIns.renames));
      this.parts.ownership.noteOwnPlay();
    }
    const previous = this.plan;
    this.plan = new Planner(this.parts, world, standIns, isRecast ? undefined : previous).plan();
    if (!this.fillFrozen(world)) {
      const thawed = new Map([...previous.slots].filter(([, { type }]) => !type?.frozen));
      this.plan = new Planner(this.parts, world, standIns, { ...previous, slots: thawed }).plan();
      this.fillFrozen(world);
    }
    this.warned = undefined;

    this.isRebound ||=
      isRecast ||
      [...this.plan.slots.values()].some(({ id, binding }) => {
        const before = previous.slots.get(id);
        return before && before.binding?.object !== binding?.object;
      });
  }

  /** A new frozen object is filled in at once. False if one from an earlier plan would have to change. */
  private fillFrozen(world: World): boolean {
    const frozen = [...this.plan.slots.values()].filter(
      ({ use, type, parent }) =>
        use === "made" &&
        (type?.frozen ||
          (type?.name === "(fields)" && parent?.use === "made" && parent.type?.frozen)),
    );
    const writes = planWrites(world, new Set(frozen.map(({ id }) => id)), this.asPlanned);
    if (writes.some(({ binding }) => Object.isFrozen(binding.object))) return false;
    applyWrites(writes);
    for (const { type, binding } of frozen) if (type?.frozen) Object.freeze(binding?.object);
    return true;
  }
}
