import {
  Ref,
  type NodeType,
  type TypedArray,
  type Value,
  type World,
} from "../../shared/world/node.js";
import { formatPath } from "../../shared/world/path.js";
import type { OpaqueAdapter } from "../graph/classify.js";
import type { Journal } from "../graph/journal.js";
import type { PathRules } from "../graph/path-rules.js";
import type { Tracker } from "../graph/tracker.js";
import type { InitialLayout } from "./initial-layout.js";
import { hasPrivateFields } from "./private-fields.js";

/** Where a node of a tape was first met. */
export interface NodeLocation {
  id: number;
  key?: Value;
  parent?: NodeLocation;
  /** What this room's own world has at the same path. */
  own?: Tracker;
  /** The path options that apply there. */
  rules?: PathRules | undefined;
  /** The Schema class that its field declares. */
  declared?: unknown;
  /** Its path goes through a list, whose items may have shifted. */
  listed?: boolean;
  /** It is kept under a player's session id, or is their `userData`. */
  personal?: boolean;
}

export function pathOf(place: NodeLocation): string {
  const keys: Value[] = [];
  for (let at = place; at.parent; at = at.parent) keys.push(at.key);
  return formatPath(keys.reverse().slice(keys[0] === "world" ? 1 : 0));
}

/** Bounds the search for a difference between two objects that may be one constant. */
const MOST_COMPARED = 2000;
const TIMERS = ["Delayed", "MatchTimer"];

const sameClass = (a: NodeType, b: NodeType): boolean =>
  a.kind === b.kind &&
  a.name === b.name &&
  a.element === b.element &&
  a.props === b.props &&
  a.bare === b.bare &&
  a.partial === b.partial &&
  a.pattern === b.pattern;

const isAlike = (type: NodeType, { adapter }: Tracker): boolean =>
  sameClass(adapter.type, type) &&
  adapter.type.source === type.source &&
  (!adapter.type.frozen || type.frozen === true);

function bySource<T>(items: Iterable<T>, typeOf: (item: T) => NodeType): Map<string, T[]> {
  const groups = new Map<string, T[]>();
  for (const item of items) {
    const { source, name } = typeOf(item);
    if (source === undefined) continue;
    const key = `${source} ${name}`;
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key)?.push(item);
  }
  return groups;
}

/** Whether an object, and all under it, already holds what a node does. */
function holdsTheSame(world: World, id: number, own: Tracker): boolean {
  // One that has left the world has no shadow to compare.
  if (own.goneAt !== Infinity) return false;
  const pairs = new Map([[id, own]]);
  const agree = (recorded: Value, live: Value): boolean => {
    if (!(recorded instanceof Ref && live instanceof Ref)) return Object.is(recorded, live);
    if (!pairs.has(recorded.id)) pairs.set(recorded.id, live as Tracker);
    return pairs.get(recorded.id) === live;
  };
  const listsAgree = (recorded: ArrayLike<Value>, live: ArrayLike<Value>): boolean =>
    recorded.length === live.length &&
    Array.prototype.every.call(recorded, (value, i) => agree(value, live[i]));
  let compared = 0;
  for (const [nodeId, tracker] of pairs) {
    const node = world.get(nodeId);
    if (!node) continue;
    const live = tracker.node();
    if (++compared > MOST_COMPARED || !isAlike(node.type, tracker)) return false;
    if (!listsAgree(node.keys, live.keys) || !listsAgree(node.values, live.values)) return false;
  }
  return true;
}

/** A tape, and the room that is to show it. */
export interface Pairing {
  /** The journal of this room's own world, whose objects are used again where they fit. */
  own: Journal;
  /** What referred to what when that journal began. */
  layout: InitialLayout;
  /** The world at the tape's first tick. */
  first: World;
  /** `own` recorded the tape, so that each of its objects is one node and no other. */
  sameIds: boolean;
  /** The tape begins in mid-match and `own` with its room, so the room's present is the nearer to it. */
  beginsLater: boolean;
}

/**
 * Decides which of this room's own objects and functions a tape's nodes are. What was there when each
 * recording began is paired once, at the tape's first tick, because paths shift as a match goes on.
 */
export class ObjectMatcher {
  private readonly paired = new Map<number, Tracker>();
  /** The node that each paired object stands for. */
  private readonly spokenFor = new Map<unknown, number>();
  /** For a function of the first tick, the one here with the same source and the same place in order of creation. */
  private readonly inOrder = new Map<number, Tracker>();
  /** Functions of the first tick that share their source with another. */
  private readonly lookAlikes = new Set<number>();
  /** This room's functions whose source is on the tape too. */
  private readonly unedited = new Set<Tracker>();
  private readonly holders: Map<number, number | undefined>;
  /** The tape's first tick is being bound. */
  private pairing = true;

  constructor(private readonly tape: Pairing) {
    const { own, first } = tape;
    this.holders = tape.layout.holders();
    const ours = bySource(own.trackers.firstBorn(), ({ adapter }) => adapter.type);
    const ids = [...first.keys()].sort((a, b) => a - b);
    for (const [key, group] of bySource(ids, (id) => first.get(id)?.type as NodeType)) {
      const trackers = ours.get(key) ?? [];
      for (const tracker of trackers) this.unedited.add(tracker);
      if (trackers.length === group.length)
        group.forEach((id, i) => this.inOrder.set(id, trackers[i]));
      if (group.length > 1) for (const id of group) this.lookAlikes.add(id);
    }
  }

  endPairing(): void {
    this.pairing = false;
  }

  /**
   * Finds what one of this room's objects has under a key, or at a position of a list, for the node `id`.
   * For the tape's first tick that is what it had when its own recording began, as closures remember it.
   */
  childrenOf(parent: Tracker | undefined): (key: unknown, id: number) => Tracker | undefined {
    const positions = new Map(parent?.keys.map((key, i) => [key, i]));
    const present = (key: unknown): Tracker | undefined =>
      parent?.links?.[positions.size > 0 ? (positions.get(key) ?? -1) : (key as number)];
    if (!parent || !this.pairing || this.tape.sameIds) return present;
    const { own, layout, first, beginsLater } = this.tape;
    const originals = beginsLater ? undefined : layout.childrenOf(parent.id);
    return (key, id) => {
      // A connection that the room has replaced is probably closed.
      const { kind, source } = first.get(id)?.type ?? {};
      if (kind === "opaque" && source === undefined && present(key)) return present(key);
      const original = this.timerFor(id) ?? originals?.get(key);
      return original === undefined ? present(key) : own.trackers.withId(original);
    };
  }

  /** It was there when this room's recording began, and is met at the tape's first tick. */
  isOriginal(own: Tracker | undefined): boolean {
    return this.pairing && own?.bornAt === 0;
  }

  /** What a node is known to be, wherever it lies. */
  known(id: number): Tracker | undefined {
    return this.tape.sameIds ? this.tape.own.trackers.withId(id) : this.paired.get(id);
  }

  /**
   * The object at a node's path, if it is safe to fill in. One that may be a module's constant, which
   * the whole process would see change, is taken only as it stands.
   */
  objectAt(place: NodeLocation, world: World): Tracker | undefined {
    const { id, own } = place;
    if (!own || this.spokenFor.has(own.object) || !this.fits(place, world)) return undefined;
    const isThisRooms =
      this.isOriginal(own) || place.personal || own.adapter.type.kind.startsWith("schema");
    if (!(isThisRooms && this.isWritable(own)) && !holdsTheSame(world, id, own)) return undefined;
    return this.pairing ? this.pair(id, own) : own;
  }

  /** The object at a node's path, where a new one would lack what its constructor puts in `#private` fields. */
  irreplaceableAt(place: NodeLocation, world: World): Tracker | undefined {
    const { own } = place;
    if (!own || !this.fits(place, world) || !this.isIdle(own, world)) return undefined;
    const made: unknown = Object.getPrototypeOf(own.object)?.constructor;
    return this.isWritable(own) && hasPrivateFields(made) ? own : undefined;
  }

  /** A function or a handle of this room's that is surely the one that was recorded. */
  heldAt(place: NodeLocation, type: NodeType, world: World): Tracker | undefined {
    const found =
      type.source === undefined ? this.handleAt(place, type, world) : this.closureAt(place, type);
    return found && this.pairing ? this.pair(place.id, found) : found;
  }

  private fits({ id, own }: NodeLocation, world: World): boolean {
    const node = world.get(id);
    if (this.tape.sameIds || !own || !node || !sameClass(own.adapter.type, node.type)) return false;
    if (node.type.kind !== "typed") return true;
    const cells: TypedArray[] = [];
    own.adapter.read(own.object as object, [], cells);
    return cells[0].length === node.values.length;
  }

  /** Timers shift in their list as others fire, so one is known by its handler. */
  private timerFor(id: number): number | undefined {
    const node = this.tape.first.get(id);
    const handler = node?.type.name === "Delayed" ? node.values[0] : undefined;
    const matched = handler instanceof Ref ? this.inOrder.get(handler.id) : undefined;
    return matched && this.holders.get(matched.id);
  }

  private isWritable({ object }: Tracker): boolean {
    return !Object.isFrozen(object) && !this.tape.own.isShared(object as object);
  }

  /** It stands for no node of this world. */
  private isIdle(tracker: Tracker, world: World): boolean {
    return !world.has(this.tape.sameIds ? tracker.id : (this.spokenFor.get(tracker.object) ?? -1));
  }

  private handleAt({ own }: NodeLocation, type: NodeType, world: World): Tracker | undefined {
    // A handle may stand for its successor. Excluded objects may be constants, and must not stand for each other.
    const may = (tracker: Tracker): boolean =>
      isAlike(type, tracker) &&
      ((tracker.adapter as OpaqueAdapter).reason === "excluded"
        ? !this.tape.sameIds && !this.spokenFor.has(tracker.object)
        : this.isIdle(tracker, world));
    if (own && may(own)) return own;
    const alike = [...this.tape.own.trackers.live].filter((tracker) => isAlike(type, tracker));
    return alike.length === 1 && may(alike[0]) ? alike[0] : undefined;
  }

  /** A closure made while the room was created has a counterpart here. One made later has lost its variables. */
  private closureAt(
    { id, own, listed, parent }: NodeLocation,
    type: NodeType,
  ): Tracker | undefined {
    if (this.tape.sameIds || !this.tape.first.has(id)) return undefined;
    const isFree = (tracker: Tracker | undefined): tracker is Tracker =>
      tracker?.bornAt === 0 &&
      tracker.adapter.type.source !== undefined &&
      !this.spokenFor.has(tracker.object);
    const isPlaceSure = !listed || !this.lookAlikes.has(id);
    if (isFree(own) && isAlike(type, own) && isPlaceSure) return own;
    // One that has left this room's world may hold objects that left with it, unless its timer has just fired.
    const ordered = this.inOrder.get(id);
    const isTimed = TIMERS.includes(this.tape.first.get(parent?.id ?? -1)?.type.name ?? "");
    if (isFree(ordered) && (isTimed || this.isInPlace(ordered, parent))) return ordered;
    // Today's code may have edited it. That is only sure if no match made either of them.
    if (!isFree(own) || listed || this.unedited.has(own)) return undefined;
    const { name, role } = own.adapter.type;
    return role && type.role === "original" && type.name === name ? own : undefined;
  }

  /** It is in the world, and is not that of some other object than the one that stands at `parent`. */
  private isInPlace({ id, goneAt }: Tracker, parent: NodeLocation | undefined): boolean {
    const [holder, matched] = [this.holders.get(id), this.paired.get(parent?.id ?? -1)];
    return goneAt === Infinity && (holder === undefined || !matched || matched.id === holder);
  }

  private pair(id: number, tracker: Tracker): Tracker {
    this.paired.set(id, tracker);
    this.spokenFor.set(tracker.object, id);
    return tracker;
  }
}
