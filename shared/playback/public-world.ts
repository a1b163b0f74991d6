import { statePath } from "../tape/layout.js";
import type { Moved } from "../timeline/cursor.js";
import {
  HOLE,
  NO_KEYS,
  Ref,
  isKeyed,
  nodeOf,
  valueAt,
  type NodeType,
  type Value,
  type World,
  type WorldNode,
} from "../world/node.js";
import { sameValue, sameValues } from "./node-differ.js";
import { Place, inheritPlaces, type Link } from "./public-places.js";
import { PlayerGrants } from "./view-grants.js";
import { carryOf, type Carry } from "./wire-values.js";

const OBJECT: NodeType = { kind: "object", name: "Object" };
const MAP: NodeType = { kind: "map", name: "Map" };
/** No node has `REDACTED_ID`, so a reference to it reads as redacted. */
const [ROOT_ID, WORLD_ID, STATE_ID, REDACTED_ID, ROOM_ID, SEATS_ID, SEAT_ID] = [
  0, 1, 2, 3, 4, 5, 6,
];
const REDACTED = new Ref(REDACTED_ID);
const SYNCED_KINDS = new Set(["schema", "schemaMap", "schemaArray", "schemaSet"]);
const NO_LINKS: readonly Link[] = [];

/** What a copy needs to know of a class, by field. */
interface Layout {
  /** Tags stay, so that a public copy of one player's copy holds no more than everyone's. */
  readonly type: NodeType;
  readonly carries: (Carry | undefined)[];
  readonly itemTypes: (string | undefined)[];
  /** Whether it is tagged or streamed, so that what it holds is sent only to views. */
  readonly filters: boolean[];
}

/** An object that is shown, and what its copy was last made from. */
interface Shown {
  place: Place;
  node: WorldNode;
  /** Some path reaches it without passing a tagged or streamed field. */
  isOpen: boolean;
  /** The custom tags that the player has on it, if they see it. */
  granted: number | undefined;
  /** The last walk that reached it. */
  walk: number;
}

const isSynced = (node: WorldNode | undefined): node is WorldNode =>
  node !== undefined && SYNCED_KINDS.has(node.type.kind);

function holdsRef({ values }: WorldNode): boolean {
  for (let i = 0; i < values.length; i++) if (values[i] instanceof Ref) return true;
  return false;
}

const firstSynced = ({ type }: WorldNode): number => (type.kind !== "schema" && type.props ? 1 : 0);

const syncedEnd = ({ type, values }: WorldNode): number =>
  type.kind === "schema" ? Math.min(type.fields?.length ?? 0, values.length) : values.length;

/** Whether two versions of a node refer to the same objects from the same places. */
function sameShape(a: WorldNode, b: WorldNode | undefined): b is WorldNode {
  if (a.type !== b?.type || a.values.length !== b.values.length) return false;
  for (let i = firstSynced(a), end = syncedEnd(a); i < end; i++) {
    const x: Value = a.values[i];
    const y: Value = b.values[i];
    if ((typeof x === "object" || typeof y === "object") && !sameValue(x, y)) return false;
  }
  return sameValues(a.keys, b.keys);
}

const holding = (entries: Record<string, Value>, type = OBJECT): WorldNode => ({
  type,
  keys: Object.keys(entries),
  values: Object.values(entries),
});

/** What a room's clients were sent, for everyone or for one player, as a world of its own. */
export class PublicWorld {
  /** How often the places have been worked out. Only then can one come to show another object. */
  reshapes = 0;
  private readonly nodes = new Map<number, WorldNode>();
  /** By recorded id. */
  private readonly shown = new Map<number, Shown>();
  private readonly origins = new Map<number, number>();
  private state: Value = null;
  private readonly statePlace = new Place(STATE_ID);
  private nextId = SEAT_ID + 1;
  private readonly layouts = new WeakMap<NodeType, Layout>();
  private readonly grants: PlayerGrants;
  /** The ids of the nodes that this update has changed. */
  private moved = new Set<number>();

  /** Without `namesSeat`, the copy is the same for all who have the same views. */
  constructor(
    private readonly identity?: string,
    private readonly namesSeat = true,
  ) {
    this.grants = new PlayerGrants(identity);
  }

  /** The recorded id of the object that a node of the copy shows. */
  originOf(publicId: number): number | undefined {
    return this.origins.get(publicId);
  }

  /** Follows the recorded world to its next tick. */
  update(world: World, moved: Moved): { world: World; moved: Moved } {
    const isFirst = this.reshapes === 0;
    const state = valueAt(world, statePath("room"));
    let isReshaped = this.grants.update(world) || isFirst || !sameValue(state, this.state);
    this.moved = new Set();
    const changed: [Shown, WorldNode][] = [];
    for (const id of isReshaped || moved === "all" ? [] : moved) {
      const shown = this.shown.get(id);
      if (!shown) continue;
      const node = world.get(id);
      if (sameShape(shown.node, node)) changed.push([shown, node]);
      else isReshaped = true;
      if (isReshaped) break;
    }
    if (isReshaped || moved === "all") this.reshape(world, state);
    else {
      for (const [shown, node] of changed) {
        shown.node = node;
        this.project(world, shown);
      }
    }
    return { world: this.nodes, moved: isFirst ? "all" : this.moved };
  }

  private reshape(world: World, state: Value): void {
    this.state = state;
    this.reshapes++;
    this.putFrame();
    const left: Place[] = [];
    // Colyseus sends nothing of a state that is not a Schema.
    const isSchema = state instanceof Ref && isSynced(nodeOf(world, state));
    const stale = isSchema ? this.walk(world, state, left) : [];
    if (!isSchema) this.put(STATE_ID, holding({}));
    for (const [id, { walk, place }] of this.shown) {
      if (walk === this.reshapes) continue;
      this.shown.delete(id);
      left.push(place);
    }
    for (const shown of stale) this.project(world, shown);
    for (const place of left) {
      if (place.walk === this.reshapes) continue;
      this.origins.delete(place.ref.id);
      if (place !== this.statePlace) this.put(place.ref.id, undefined);
    }
  }

  /** The nodes above the state. A player's copy says which session was theirs, and no more of the room. */
  private putFrame(): void {
    const { sessionId } = this.grants;
    const hasSeat = this.namesSeat && sessionId !== undefined;
    const room = hasSeat && { room: new Ref(ROOM_ID) };
    this.put(ROOT_ID, holding({ world: new Ref(WORLD_ID), ...room }));
    this.put(WORLD_ID, holding({ state: this.statePlace.ref }));
    this.put(ROOM_ID, hasSeat ? holding({ seats: new Ref(SEATS_ID) }) : undefined);
    this.put(SEATS_ID, hasSeat ? holding({ [sessionId]: new Ref(SEAT_ID) }, MAP) : undefined);
    this.put(SEAT_ID, hasSeat ? holding({ identity: this.identity }) : undefined);
  }

  /**
   * Finds what is shown, and where, and gives what must be copied again. Objects that stay where they were
   * have first claim on their places. `left` gets the places that objects have moved away from.
   */
  private walk(world: World, state: Ref, left: Place[]): Shown[] {
    const walk = this.reshapes;
    const stale: Shown[] = [];
    const placeOf = (origin: number): Place | undefined => this.shown.get(origin)?.place;
    // Until a filtered field is met, all that has been reached is open.
    let open: Set<number> | undefined;
    const stayed: Link[] = [
      { key: "state", slot: 0, origin: state.id, itemType: undefined, place: this.statePlace },
    ];
    const came: Link[] = [];
    for (let i = 0, j = 0; i < stayed.length || j < came.length;) {
      const link = i < stayed.length ? stayed[i++] : came[j++];
      const { origin } = link;
      let shown = this.shown.get(origin);
      if (shown?.walk === walk) {
        link.place = shown.place;
        continue;
      }
      const offered = link.place?.walk === walk ? undefined : link.place;
      const place = (link.place = offered ?? new Place(this.nextId++));
      place.isTakenOver = place.origin !== origin;
      place.origin = origin;
      place.itemType = link.itemType;
      place.slot = link.slot;
      place.walk = walk;
      const node = world.get(origin) as WorldNode;
      const [isOpen, granted] = [open?.has(origin) ?? true, this.grants.tagsOn(origin)];
      const isSame =
        shown?.node === node &&
        shown.place === place &&
        shown.isOpen === isOpen &&
        shown.granted === granted;
      if (shown?.place !== place) this.origins.set(place.ref.id, origin);
      if (shown && shown.place !== place) left.push(shown.place);
      if (!shown) this.shown.set(origin, (shown = { place, node, isOpen, granted, walk }));
      shown.place = place;
      shown.node = node;
      shown.isOpen = isOpen;
      shown.granted = granted;
      shown.walk = walk;
      const holdsObjects = holdsRef(node);
      if (!isSame || holdsObjects) stale.push(shown);
      const links = holdsObjects ? this.linksOf(world, shown) : NO_LINKS;
      if (links.length > 0 && this.layoutOf(node.type).filters.includes(true))
        open ??= this.unfilteredFrom(world, state);
      const isOwn =
        links.length === 0 || inheritPlaces(place, links, !isKeyed(node.type.kind), placeOf);
      place.links = links;
      for (const next of links) (isOwn && next.place ? stayed : came).push(next);
    }
    return stale;
  }

  /** The objects that some path reaches without passing a tagged or streamed field. */
  private unfilteredFrom(world: World, state: Ref): Set<number> {
    const open = new Set([state.id]);
    for (const id of open) {
      const node = world.get(id);
      if (!isSynced(node)) continue;
      for (let i = firstSynced(node), end = syncedEnd(node); i < end; i++) {
        const value = node.values[i];
        if (!(value instanceof Ref)) continue;
        const { filters, carries } = this.layoutOf(node.type);
        if (!filters[i] && !carries[i]) open.add(value.id);
      }
    }
    return open;
  }

  private linksOf(world: World, shown: Shown): readonly Link[] {
    const { node, place } = shown;
    const { carries, itemTypes } = this.layoutOf(node.type);
    const keyed = isKeyed(node.type.kind);
    let links: Link[] | undefined;
    if (carryOf(place.itemType)) return NO_LINKS;
    for (let i = firstSynced(node), end = syncedEnd(node); i < end; i++) {
      const value = node.values[i];
      if (!(value instanceof Ref) || carries[i] || !this.isSent(shown, i)) continue;
      if (!isSynced(world.get(value.id))) continue;
      links ??= [];
      const key = keyed ? node.keys[i] : links.length;
      links.push({
        key,
        slot: links.length,
        origin: value.id,
        itemType: itemTypes[i],
        place: undefined,
      });
    }
    return links ?? NO_LINKS;
  }

  private isSent({ node, isOpen, granted }: Shown, i: number): boolean {
    const { kind, tags } = node.type;
    if (kind === "schema") {
      const tag = tags?.[i] ?? 0;
      return (
        (isOpen && tag === 0) || (granted !== undefined && (tag <= 0 || (granted & tag) !== 0))
      );
    }
    const value = node.values[i];
    if (value === HOLE || node.keys[i] instanceof Ref) return false;
    return isOpen || (value instanceof Ref ? this.grants.tagsOn(value.id) : granted) !== undefined;
  }

  private project(world: World, shown: Shown): void {
    const { node, place } = shown;
    const { type, carries } = this.layoutOf(node.type);
    const isSchema = type.kind === "schema";
    const itemCarry = isSchema ? undefined : carryOf(place.itemType);
    const keys: Value[] | undefined = type.kind === "schemaMap" ? [] : undefined;
    const end = syncedEnd(node);
    const values = (node.values as Value[]).slice(firstSynced(node), end);
    let [count, slot] = [0, 0];
    for (let i = firstSynced(node); i < end; i++) {
      let value: Value = node.values[i];
      let isSent = this.isSent(shown, i);
      const carry = itemCarry ?? carries[i];
      if (!isSent || value === null || value === undefined) value = undefined;
      else if (!(value instanceof Ref)) value = carry ? carry(value) : value;
      else if (!carry && place.links[slot]?.origin === value.id)
        value = place.links[slot++].place?.ref;
      else if (!world.has(value.id)) value = REDACTED;
      else if (carry) value = carry(value);
      else [isSent, value] = [false, undefined];
      // A Schema keeps the place of a hidden field, and a collection closes up.
      if (!isSent && !isSchema) continue;
      keys?.push(node.keys[i]);
      values[count++] = value;
    }
    if (count < values.length) values.length = count;
    const fields = isSchema ? (type.fields ?? NO_KEYS) : NO_KEYS;
    this.put(place.ref.id, {
      type,
      keys: keys ?? (fields.length > end ? fields.slice(0, end) : fields),
      values,
    });
  }

  private put(id: number, node: WorldNode | undefined): void {
    const was = this.nodes.get(id);
    const isSame =
      was && node
        ? was.type === node.type &&
          sameValues(was.values as Value[], node.values as Value[]) &&
          sameValues(was.keys, node.keys)
        : was === node;
    if (isSame) return;
    if (node) this.nodes.set(id, node);
    else this.nodes.delete(id);
    this.moved.add(id);
  }

  private layoutOf(recorded: NodeType): Layout {
    let layout = this.layouts.get(recorded);
    if (layout) return layout;
    const { kind, name, fields, types, tags, streams } = recorded;
    const declared = kind === "schema" ? (types ?? []) : [];
    layout = {
      type: { kind, name, fields, types, tags, streams },
      carries: declared.map(carryOf),
      itemTypes: declared.map((type) => /:(.*)/.exec(type)?.[1]),
      filters: (fields ?? []).map((field, i) => Boolean(tags?.[i] || streams?.includes(field))),
    };
    this.layouts.set(recorded, layout);
    return layout;
  }
}
