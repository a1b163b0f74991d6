import type { Moved } from "../../shared/timeline/cursor.js";
import {
  ROOT,
  Ref,
  isKeyed,
  type NodeType,
  type World,
  type WorldNode,
} from "../../shared/world/node.js";
import { OwnFields, collectionAdapter } from "../graph/adapters/collections.js";
import { opaqueAdapter, sourceOf } from "../graph/classify.js";
import { methodOf } from "../graph/opaque.js";
import { namesCredential } from "../graph/path-rules.js";
import type { Contents, Resolver } from "../graph/restore.js";
import { isInstance, type Binding } from "../graph/tracker.js";
import type { ClassRegistry } from "./class-registry.js";
import { ObjectMatcher, pathOf, type NodeLocation, type Pairing } from "./object-matcher.js";
import { keepsArguments } from "./private-fields.js";
import { sessionRenamer } from "./session-renamer.js";

/** Who and what stands for the things that a tape could only name. */
export interface StandIns {
  /** Session ids on the tape, and those of the same players here. */
  renames: Map<string, string>;
  /** Objects for particular nodes, such as a seat's client. */
  byId: Map<number, unknown>;
  /** Objects for whatever has one of these type names, such as the room. */
  byName: Map<string, unknown>;
  /** An object for some other thing that was kept by reference, if the runtime knows its type. */
  byType?(type: NodeType, id: number): unknown;
}

export interface RebuildOptions extends Pairing {
  classes: ClassRegistry;
  standInsFor(world: World): StandIns;
  /** What has the methods that a recorded function may be. */
  target: object;
  /** The world at the tape's last tick. */
  last: World;
}

const HELD = opaqueAdapter("held", "rebuilt");

/** Goes through a growing map of places: all that the game's world leads to, and only then the rest. */
function* gameFirst(places: Map<number, NodeLocation>): Generator<NodeLocation> {
  const done = new Set<NodeLocation>();
  for (const isFirstPass of [true, false]) {
    for (const place of places.values()) {
      const waits = isFirstPass && place.parent?.id === ROOT.id && place.key !== "world";
      if (waits || done.has(place)) continue;
      done.add(place);
      yield place;
    }
  }
}

function symbolNamed(name: string): symbol | undefined {
  const registered = /^Symbol\.for\((.*)\)$/s.exec(name);
  if (registered) return Symbol.for(registered[1]);
  const wellKnown: unknown = Reflect.get(Symbol, /^Symbol\(Symbol\.(\w+)\)$/.exec(name)?.[1] ?? "");
  return typeof wellKnown === "symbol" ? wellKnown : undefined;
}

/** Finds or makes a live object for each node of a tape that some other room recorded. */
export class Rebuilder implements Resolver {
  /** What could not be rebuilt at the last tick that was bound, by path. */
  problems: string[] = [];
  /** What the tape does not hold, by path. It is left as this room has it. */
  gaps: string[] = [];
  private bindings = new Map<number, Binding>();
  /** Nodes whose objects are other nodes' at other ticks, and so are bound afresh each time. */
  private readonly borrowed = new Set<number>();
  private readonly matcher: ObjectMatcher;
  /** By class name, the fields that its instances have been seen to have on the tape. */
  private readonly recordedFields = new Map<string, Set<unknown>>();
  /** The fields that each object had before any seek wrote to it. */
  private readonly freshFields = new WeakMap<object, Set<unknown>>();
  private renames = new Map<string, string>();
  private renamed = sessionRenamer(this.renames);

  constructor(private readonly options: RebuildOptions) {
    const { first, last } = options;
    this.matcher = new ObjectMatcher(options);
    for (const world of [first, last]) {
      for (const node of world.values()) if (isInstance(node.type)) this.noteFields(node);
      this.bind(world, "all");
      this.matcher.endPairing();
    }
  }

  bindingOf(id: number): Binding | undefined {
    return this.bindings.get(id);
  }

  isShared(object: object): boolean {
    return this.options.own.isShared(object);
  }

  bind(world: World, moved: Moved): Moved {
    const standIns = this.options.standInsFor(world);
    if (String([...standIns.renames]) !== String([...this.renames])) {
      this.recast(standIns.renames);
      moved = "all";
    }
    if (moved === "all" || [...moved].some((id) => world.has(id) !== this.bindings.has(id))) {
      if (this.borrowed.size > 0) moved = "all";
      this.bindAll(world, standIns);
    }
    return moved;
  }

  /** Renames players, drops fields that the class has lost, and leaves those that it has gained. */
  fit(binding: Binding, node: WorldNode, recorded: Contents, live: Contents): Contents {
    const { type } = node;
    const values = recorded.values.map((value) => this.renamed(value));
    const keys = recorded.keys.map((key) => this.renamed(key));
    if (!isInstance(type) || this.options.sameIds) return { keys, values };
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

  private noteFields({ type, keys }: WorldNode): Set<unknown> {
    const known = this.recordedFields.get(type.name) ?? new Set();
    this.recordedFields.set(type.name, known);
    for (const key of keys) if (typeof key === "string") known.add(key);
    return known;
  }

  private recast(renames: Map<string, string>): void {
    this.renames = renames;
    this.bindings.clear();
    this.renamed = sessionRenamer(renames);
  }

  private bindAll(world: World, standIns: StandIns): void {
    const old = this.bindings;
    for (const id of this.borrowed) old.delete(id);
    this.borrowed.clear();
    const taken = new Set([...old].filter(([id]) => world.has(id)).map(([, { object }]) => object));
    const { root: own } = this.options.own;
    const places = new Map<number, NodeLocation>([
      [ROOT.id, { id: ROOT.id, own, rules: own.rules }],
    ]);
    this.bindings = new Map();
    this.problems = [];
    this.gaps = [];
    for (const place of gameFirst(places)) {
      const node = world.get(place.id);
      const binding = standIns.byId.has(place.id)
        ? { object: standIns.byId.get(place.id), adapter: HELD }
        : node
          ? (old.get(place.id) ?? this.bindNode(world, place, standIns, taken))
          : this.bindRedacted(place);
      if (!binding) continue;
      this.bindings.set(place.id, binding);
      if (node && isInstance(node.type)) this.noteGaps(place, binding);
      if (!node || binding.adapter.type.kind === "opaque" || node.type.kind === "typed") continue;
      for (const child of this.childrenOf(node, place, binding)) {
        if (!places.has(child.id)) places.set(child.id, child);
      }
    }
  }

  private *childrenOf(
    node: WorldNode,
    parent: NodeLocation,
    { object, adapter }: Binding,
  ): Generator<NodeLocation> {
    const keyed = isKeyed(node.type.kind);
    const fields =
      node.type.kind === "schema"
        ? this.options.own.classifier.model.declaredFields((object as object).constructor)
        : undefined;
    const ownAt = this.matcher.childrenOf(parent.own);
    for (let i = 0; i < node.values.length; i++) {
      const key = keyed ? node.keys[i] : i;
      const value = node.values[i];
      if (key instanceof Ref) yield { id: key.id, key: i, parent, listed: true };
      if (!(value instanceof Ref)) continue;
      const field = fields?.find(({ name }) => name === key);
      // A field that the class has lost takes what it held with it.
      if (fields && !field && i < (node.type.fields?.length ?? 0)) continue;
      const declared = fields
        ? field?.holds
        : adapter.type.kind.startsWith("schema") && parent.declared;
      const own = ownAt(this.renamed(key), value.id);
      const personal = key === "userData" || this.renames.has(key as string);
      const [listed, rules] = [parent.listed || !keyed, parent.rules?.at(key)];
      yield { id: value.id, key, parent, own, rules, declared, listed, personal };
    }
  }

  private noteGaps(place: NodeLocation, { object, adapter, rules }: Binding): void {
    if (this.borrowed.has(place.id) && keepsArguments((object as object).constructor))
      this.gaps.push(`the #private fields of ${pathOf(place)}`);
    // What is made anew has no rules, and has its excluded fields only if a constructor ran.
    const here = rules || adapter.type.kind !== "object" ? undefined : place.rules;
    if (here?.excludesKeys && !Object.keys(object as object).some((key) => here.at(key)?.exclude))
      this.gaps.push(`any excluded fields of ${pathOf(place)}`);
  }

  private bindRedacted(place: NodeLocation): Binding | undefined {
    const { own } = place;
    if (!own && place.rules?.redact) {
      this.problems.push(`${pathOf(place)} (redacted)`);
      return undefined;
    }
    this.gaps.push(pathOf(place));
    // What is left is a credential, or the `auth` of a player who is not here.
    return {
      object: own ? own.object : namesCredential(place.key) ? undefined : {},
      adapter: HELD,
    };
  }

  private bindNode(
    world: World,
    place: NodeLocation,
    standIns: StandIns,
    taken: Set<unknown>,
  ): Binding | undefined {
    const node = world.get(place.id) as WorldNode;
    const { type } = node;
    const { matcher, options } = this;
    if (type.kind === "opaque") {
      const object =
        standIns.byName.get(type.name) ??
        matcher.known(place.id)?.object ??
        standIns.byType?.(type, place.id) ??
        this.findHeld(type, place, world);
      if (object !== undefined) return { object, adapter: HELD };
      this.problems.push(`${pathOf(place)} (${type.name})`);
      return undefined;
    }
    const { own } = place;
    const mayReuse =
      own &&
      !taken.has(own.object) &&
      type.name !== "(fields)" &&
      this.isOfClass(own.object as object, type, place);
    const binding =
      matcher.known(place.id) ??
      (mayReuse ? (matcher.objectAt(place, world) ?? this.borrow(place, world)) : undefined) ??
      this.make(node, place);
    if (!binding) {
      const advice = options.classes.obstacle(type, place.declared);
      this.problems.push(`${pathOf(place)} (class ${type.name}: ${advice})`);
    } else if (type.kind === "schema")
      options.classes.compare(type, (binding.object as object).constructor);
    taken.add(binding?.object);
    return binding;
  }

  /** Where several classes fit, only what both rooms began with is sure to be of the same one. */
  private isOfClass(object: object, type: NodeType, { declared, own }: NodeLocation): boolean {
    const fitting: unknown[] = this.options.classes.candidates(type, declared);
    if (fitting.length > 1 && !this.matcher.isOriginal(own)) return false;
    return type.kind !== "schema" || fitting.includes(object.constructor);
  }

  private borrow(place: NodeLocation, world: World): Binding | undefined {
    const own = this.matcher.irreplaceableAt(place, world);
    if (own) this.borrowed.add(place.id);
    return own;
  }

  private make(node: WorldNode, place: NodeLocation): Binding | undefined {
    const { kind, name, props } = node.type;
    const owner = place.parent && this.bindings.get(place.parent.id)?.object;
    const object =
      name === "(fields)"
        ? OwnFields.of(owner as object)
        : this.options.classes.make(node, place.declared);
    if (!object) return undefined;
    const isCollection = kind === "array" || kind === "map" || kind === "set" || kind === "date";
    const adapter = isCollection
      ? collectionAdapter(kind, name, props === true)
      : this.options.own.classifier.adapterFor(object, true);
    return adapter.type.kind === kind ? { object, adapter } : undefined;
  }

  private findHeld(type: NodeType, place: NodeLocation, world: World): unknown {
    const { classes, target } = this.options;
    const matched = (): unknown => this.matcher.heldAt(place, type, world)?.object;
    if (type.source === undefined) return matched() ?? symbolNamed(type.name);
    const name = type.name.replace(/^function ?/, "");
    const named = [...new Set([...classes.named(name), methodOf(target, name)])].filter(
      (value) => typeof value === "function",
    );
    const unedited = named.filter((value) => sourceOf(value) === type.source);
    if (unedited.length === 1) return unedited[0];
    // A closure may be called what a method is, so a name is enough only where the tape says so.
    return matched() ?? (type.role === "named" && named.length === 1 ? named[0] : undefined);
  }
}
