import { Ref, type Value, type WorldNode } from "../../shared/world/node.js";
import { dataAt } from "../graph/opaque.js";
import { isInstance } from "../graph/tracker.js";
import type { LiveNodes, LiveRef } from "./live-nodes.js";
import { holdsClosureOverItself, readModuleData } from "./module-data.js";
import type { Origin, Original, Origins } from "./origins.js";
import { hashContents } from "./places.js";

export interface OwnershipOptions {
  origins: Origins;
  /** The room, or a `Recording`'s world. */
  target: object;
  /** Another live recording has it. */
  isShared(object: object): boolean;
  /** It is attached to this room's state, or a library's helper rewinds it for this room. */
  isManaged(object: object): boolean;
  /** It is a library's, whose helper gives out its id, so that it has another in each room. */
  isNumbered(object: object): boolean;
}

const isOriginal = (origin: Origin | undefined): origin is Original =>
  origin !== undefined && "held" in origin;

/** Finds live objects by what they hold, leaving aside what they refer to. */
export class ContentsIndex {
  private readonly byContents = new Map<string, LiveRef[]>();

  constructor({ refs }: LiveNodes) {
    for (const ref of refs) {
      const key = ref.node && keyOf(ref.node);
      if (!key) continue;
      if (!this.byContents.has(key)) this.byContents.set(key, []);
      this.byContents.get(key)?.push(ref);
    }
  }

  like(node: WorldNode): LiveRef[] {
    return this.byContents.get(keyOf(node)) ?? [];
  }
}

const keyOf = (node: WorldNode): string => `${node.type.kind} ${hashContents(node)}`;

/**
 * Says which of the objects in a room's world are the room's own, and so may be written. JavaScript does not say
 * who made an object: a module's constant looks like any other. So one is the room's only on evidence, and never
 * if it is known to be kept elsewhere.
 */
export class Ownership {
  /** What a match has been seen to change, with all that it hung from. No game does that to a constant. */
  private readonly changed = new Set<unknown>();
  private readonly lookedInto = new WeakSet<object>();
  private readonly compared = new WeakSet<Original>();
  private modules: { nodes: LiveNodes; isKnown: boolean; index?: ContentsIndex } | undefined;

  constructor(private readonly options: OwnershipOptions) {}

  /** Notes what this room's own play has changed. Nothing of a tape's may have been written to those yet. */
  noteOwnPlay(): void {
    const { origins } = this.options;
    const nodes = origins.newReader();
    const placeOf = (id: number): number | undefined => origins.of(nodes.refs[id]?.object)?.place;
    for (const original of origins.all()) {
      const object = original.held.deref();
      if (!object || original.isTiedToRoom || this.compared.has(original)) continue;
      this.compared.add(original);
      const node = nodes.get(nodes.refTo(object, original.rules).id) as WorldNode;
      if (hashContents(node, placeOf) !== original.contents) this.noteChanged(object);
    }
  }

  noteChanged(object: unknown): void {
    const origin = this.options.origins.of(object);
    this.changed.add(object);
    for (let at = isOriginal(origin) ? origin.parent : undefined; at; at = at.parent)
      this.changed.add(at.held.deref());
  }

  /** The recorded room began with something else there, as it would with another constant or with random numbers. */
  noteUnlike(object: object): void {
    if (this.lookedInto.has(object)) return;
    this.lookedInto.add(object);
    if (this.options.isNumbered(object) || holdsClosureOverItself(object)) this.noteChanged(object);
  }

  isChanged(object: unknown): boolean {
    return this.changed.has(object);
  }

  mayWrite(object: object): boolean {
    if (this.isLocked(object)) return false;
    if (this.isRooms(object)) return true;
    const origin = this.options.origins.of(object);
    const hasEvidence = this.changed.has(object) || (isOriginal(origin) && origin.isTiedToRoom);
    return hasEvidence && !this.moduleData.nodes.has(object);
  }

  /** For an instance that cannot be made anew, it is enough that no module is seen to keep it. */
  mayBorrow(object: object): boolean {
    const { nodes, isKnown } = this.moduleData;
    return this.mayWrite(object) || (isKnown && !this.isLocked(object) && !nodes.has(object));
  }

  /** Whether a module has an object that holds the same. Zeros and references alone are no likeness. */
  resemblesModuleData(node: WorldNode): boolean {
    const isTelling = (value: Value): boolean => Boolean(value) && !(value instanceof Ref);
    if (!Array.prototype.some.call(node.values, isTelling)) return false;
    const modules = this.moduleData;
    return (modules.index ??= new ContentsIndex(modules.nodes)).like(node).length > 0;
  }

  private isLocked(object: object): boolean {
    const { origins, isShared, isManaged } = this.options;
    return (
      Object.isFrozen(object) ||
      isShared(object) ||
      origins.constants.nameOf(object) !== undefined ||
      (origins.wasInAnotherRoom(object) && !isManaged(object))
    );
  }

  /** It is the room's even if a module lists it. A plain list that has the room in it may be that module's. */
  private readonly isRooms = (object: unknown): boolean => {
    const { origins, target, isManaged } = this.options;
    const origin = origins.of(object);
    return (
      object === target ||
      (isOriginal(origin) && origin.isTiedToRoom && isInstance(origin.adapter.type)) ||
      (typeof object === "object" && isManaged(object as object))
    );
  };

  private get moduleData(): NonNullable<Ownership["modules"]> {
    if (this.modules) return this.modules;
    const { origins, target } = this.options;
    const nodes = origins.newReader();
    const found = dataAt(Object.getPrototypeOf(target), "constructor");
    const isKnown = typeof found !== "function" || readModuleData(found, nodes, this.isRooms);
    return (this.modules = { nodes, isKnown });
  }
}
