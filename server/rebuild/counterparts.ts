import {
  ROOT,
  Ref,
  nodeOf,
  valueAt,
  type Value,
  type World,
  type WorldNode,
} from "../../shared/world/node.js";
import type { Journal } from "../graph/journal.js";
import { liveWorld } from "../graph/live-world.js";
import { Tracker, type Binding } from "../graph/tracker.js";
import type { Origin, Origins } from "./origins.js";
import type { Ownership } from "./ownership.js";
import { MOST_PLACED, hashContents, placeWorld } from "./places.js";

export interface CounterpartsOptions {
  /** The journal of this room's own world. */
  own: Journal;
  origins: Origins;
  /** The world at the tape's first tick. */
  first: World;
  /** That tick is the world as `onCreate` left it. */
  beginsWithRoom: boolean;
}

/** By each session id that a seat used to have, the one that it has in a recorded world. */
export function heirsIn(world: World): Map<unknown, Value> {
  const seats = nodeOf(world, valueAt(world, ["room", "seats"]));
  return new Map(
    (seats?.keys ?? []).flatMap((heir, i) => {
      const former = nodeOf(world, valueAt(world, ["formerIds"], seats?.values[i] as Value));
      return [...(former?.values ?? [])].map((id): [unknown, Value] => [id, heir]);
    }),
  );
}

/** Finds the object that this room made where the recorded room made a node's. */
export class Counterparts {
  /** The tape says which nodes a join made. An older one, or a clip, may not. */
  readonly knowsJoins: boolean;
  /** The origins of the first tick's nodes, where the tape leaves them to be worked out. */
  private readonly implied = new Map<number, Origin>();
  /** For a tape that begins in mid-match and has no origins: what lies at each place here and now. */
  private readonly present: Map<number, Tracker> | undefined;
  private readonly removed = new WeakMap<object, Tracker>();

  constructor(
    private readonly options: CounterpartsOptions,
    rename: (key: unknown) => unknown,
  ) {
    const { own, first, beginsWithRoom } = options;
    const { origins } = (first.get(ROOT.id) as WorldNode).type;
    this.knowsJoins = origins !== undefined;
    if (origins === "marked") return;
    const placed = placeWorld(first, { most: MOST_PLACED, ...(!beginsWithRoom && { rename }) });
    for (const { id, place } of placed.values()) {
      const contents = hashContents(
        first.get(id) as WorldNode,
        (child) => placed.get(child)?.place,
      );
      this.implied.set(id, { place, contents });
    }
    if (beginsWithRoom) return;
    const here = placeWorld(liveWorld(own), { most: MOST_PLACED }).values();
    this.present = new Map(
      [...here].map(({ id, place }) => [place, own.trackers.withId(id) as Tracker]),
    );
  }

  /** Whether what `originOf` gives is where the node was made, and not only where it was first seen. */
  get isExact(): boolean {
    return this.present === undefined;
  }

  originOf(id: number, { type }: WorldNode): Origin | undefined {
    if (!type.origin) return this.implied.get(id);
    return { place: type.origin[0], contents: type.origin[1], session: type.joined };
  }

  /** By node. No object is the counterpart of two. */
  in(world: World, rename: (key: unknown) => unknown): Map<number, Binding> {
    const found = new Map<number, Binding>();
    const taken = new Set<unknown>();
    const heirs = heirsIn(world);
    const sessionOf = ({ session }: Origin): unknown => rename(heirs.get(session) ?? session);
    for (const [id, node] of world) {
      const origin = this.originOf(id, node);
      const binding =
        origin &&
        ((!node.type.origin && this.present?.get(origin.place)) ||
          this.originalAt(origin.place, sessionOf(origin) as string | undefined));
      if (!binding || taken.has(binding.object)) continue;
      taken.add(binding.object);
      found.set(id, binding);
    }
    return found;
  }

  /** Tells `ownership` of the counterparts whose nodes the recorded match has changed by then. */
  noteChanges(world: World, found: Map<number, Binding>, ownership: Ownership): void {
    const placeOf = (id: number): number | undefined => {
      const node = world.get(id);
      return node && this.originOf(id, node)?.place;
    };
    for (const [id, { object, adapter }] of found) {
      if (adapter.type.kind === "opaque" || ownership.isChanged(object)) continue;
      const node = world.get(id) as WorldNode;
      const contents = hashContents(node, placeOf);
      if (contents !== this.originOf(id, node)?.contents) ownership.noteChanged(object);
      else if (contents !== this.options.origins.of(object)?.contents)
        ownership.noteUnlike(object as object);
    }
  }

  private originalAt(place: number, session: string | undefined): Binding | undefined {
    const { own, origins } = this.options;
    const original = origins.at(place, session);
    const object = original?.held.deref();
    if (!original || object === undefined) return undefined;
    const tracker = own.trackers.find(object) ?? this.removed.get(original);
    if (tracker) return tracker;
    // It has left this room's world. Only what is written to a tracker is undone when a review ends.
    const standIn = Object.assign(new Tracker(-1, object, original.adapter), {
      rules: original.rules,
    });
    this.removed.set(original, standIn);
    return standIn;
  }
}

/** In a node of this room's own, each reference has its object. */
export const asBinding = (value: unknown): Binding | undefined =>
  value instanceof Ref && "adapter" in value ? (value as unknown as Binding) : undefined;
