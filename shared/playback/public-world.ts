import { statePath } from "../tape/layout.js";
import type { Moved } from "../timeline/cursor.js";
import { NO_KEYS, Ref, isKeyed, nodeOf, valueAt } from "../world/node.js";
import type { NodeType, Value, World, WorldNode } from "../world/node.js";
import { sameValue, sameValues } from "./node-differ.js";
import { PlayerGrants } from "./view-grants.js";

const OBJECT: NodeType = { kind: "object", name: "Object" };
const [ROOT_ID, WORLD_ID, STATE_ID] = [0, 1, 2];
/** No node has this id, so it reads as redacted. */
const REDACTED = new Ref(3);

const isSynced = (node: WorldNode | undefined): node is WorldNode =>
  node?.type.kind.startsWith("schema") === true;

/** Where a node's synced entries start and end. */
function syncedSpan({ type, values }: WorldNode): [from: number, to: number] {
  if (type.kind !== "schema") return [type.props ? 1 : 0, values.length];
  return [0, Math.min(type.fields?.length ?? 0, values.length)];
}

/** The objects that some path reaches without passing a tagged or streamed field. */
function unfilteredFrom(world: World, state: Ref): Set<number> {
  const open = new Set([state.id]);
  for (const id of open) {
    const node = world.get(id);
    if (!isSynced(node)) continue;
    const { tags, streams, fields } = node.type;
    for (let [i, end] = syncedSpan(node); i < end; i++) {
      const value = node.values[i];
      if (!(value instanceof Ref) || tags?.[i] || streams?.includes(fields?.[i] ?? "")) continue;
      open.add(value.id);
    }
  }
  return open;
}

/** Whether two versions of a node refer to the same objects from the same places. */
function sameShape(a: WorldNode, b: WorldNode | undefined): b is WorldNode {
  if (a.type !== b?.type || a.values.length !== b.values.length) return false;
  for (let [i, end] = syncedSpan(a); i < end; i++) {
    const [x, y]: Value[] = [a.values[i], b.values[i]];
    if ((x instanceof Ref || y instanceof Ref) && !sameValue(x, y)) return false;
  }
  return sameValues(a.keys, b.keys);
}

/** A place in the public state. It keeps its id for as long as something is there. */
interface Place {
  readonly ref: Ref;
  children?: Map<Value, Place>;
}

/**
 * What a room's clients were sent, for everyone or for one player, as a world of its own. Ids belong
 * to places and not to objects, so they tell nothing of where a face-down card came from.
 */
export class PublicWorld {
  private nodes = new Map<number, WorldNode>();
  /** By recorded id: each object that is shown, as last seen, and its place. */
  private shown = new Map<number, { node: WorldNode; place: Place }>();
  private unfiltered = new Set<number>();
  private state: Value = null;
  private readonly statePlace: Place = { ref: new Ref(STATE_ID) };
  private nextId = REDACTED.id + 1;
  private readonly types = new WeakMap<NodeType, NodeType>();
  private readonly grants: PlayerGrants;

  constructor(identity?: string) {
    this.grants = new PlayerGrants(identity);
  }

  /** Follows the recorded world to its next tick. */
  update(world: World, moved: Moved): { world: World; moved: Moved } {
    const state = valueAt(world, statePath("room"));
    const regranted = this.grants.update(world);
    const changed = moved === "all" ? [] : [...moved].filter((id) => this.shown.has(id));
    const reshaped = (id: number): boolean =>
      !sameShape(this.shown.get(id)?.node as WorldNode, world.get(id));
    if (moved === "all" || regranted || !sameValue(state, this.state) || changed.some(reshaped)) {
      this.rebuild(world, state);
      return { world: this.nodes, moved: "all" };
    }
    const ids = new Set<number>();
    for (const id of changed) {
      const entry = this.shown.get(id) as { node: WorldNode; place: Place };
      entry.node = world.get(id) as WorldNode;
      const placed = (child: Ref): Ref => this.shown.get(child.id)?.place.ref ?? REDACTED;
      this.nodes.set(entry.place.ref.id, this.project(world, id, entry.node, placed));
      ids.add(entry.place.ref.id);
    }
    return { world: this.nodes, moved: ids };
  }

  private rebuild(world: World, state: Value): void {
    const holder = (key: string, id: number): WorldNode => ({
      type: OBJECT,
      keys: [key],
      values: [new Ref(id)],
    });
    this.state = state;
    this.shown = new Map();
    this.nodes = new Map([
      [ROOT_ID, holder("world", WORLD_ID)],
      [WORLD_ID, holder("state", STATE_ID)],
      [STATE_ID, { type: OBJECT, keys: NO_KEYS, values: [] }],
    ]);
    const root = nodeOf(world, state);
    // Colyseus sends nothing of a state that is not a Schema.
    if (!(state instanceof Ref) || !isSynced(root)) return;
    this.unfiltered = unfilteredFrom(world, state);
    this.shown.set(state.id, { node: root, place: this.statePlace });
    for (const [id, { node, place }] of this.shown) {
      const before = place.children;
      place.children = undefined;
      const placed = (child: Ref, key: Value): Ref => {
        const met = this.shown.get(child.id);
        if (met) return met.place.ref;
        const its = before?.get(key) ?? { ref: new Ref(this.nextId++) };
        (place.children ??= new Map()).set(key, its);
        this.shown.set(child.id, { node: world.get(child.id) as WorldNode, place: its });
        return its.ref;
      };
      this.nodes.set(place.ref.id, this.project(world, id, node, placed));
    }
  }

  private project(
    world: World,
    id: number,
    node: WorldNode,
    placed: (child: Ref, key: Value) => Ref,
  ): WorldNode {
    const { kind, tags } = node.type;
    const open = this.unfiltered.has(id);
    const granted = this.grants.tagsOn(id);
    const keyed = isKeyed(kind);
    const keys: Value[] = [];
    const values: Value[] = [];
    for (let [i, end] = syncedSpan(node); i < end; i++) {
      let value: Value = node.values[i];
      const key = keyed ? node.keys[i] : values.length;
      const tag = kind === "schema" ? (tags?.[i] ?? 0) : 0;
      let sent =
        (open && tag === 0) || (granted !== undefined && (tag <= 0 || (granted & tag) !== 0));
      if (sent && value instanceof Ref) {
        const child = world.get(value.id);
        if (kind !== "schema" && !open) sent = this.grants.tagsOn(value.id) !== undefined;
        if (child && !isSynced(child)) sent = false;
        if (sent) value = child ? placed(value, key) : REDACTED;
      }
      // A Schema keeps the place of a hidden field, and a collection closes up.
      if (key instanceof Ref || (!sent && kind !== "schema")) continue;
      if (keyed) keys.push(key);
      values.push(sent ? value : undefined);
    }
    return { type: this.typeOf(node.type), keys, values };
  }

  /** Tags stay, so that a public copy of one player's copy holds no more than everyone's. */
  private typeOf(type: NodeType): NodeType {
    let kept = this.types.get(type);
    const { kind, name, fields, types, tags, streams } = type;
    if (!kept) this.types.set(type, (kept = { kind, name, fields, types, tags, streams }));
    return kept;
  }
}
