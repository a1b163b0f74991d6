import {
  Ref,
  nodeOf,
  valueAt,
  type NodeType,
  type World,
  type WorldNode,
} from "../../shared/world/node.js";
import { Classifier, type CustomAdapters, type OpaqueAdapter } from "../graph/classify.js";
import type { ObjectModel } from "../graph/object-model.js";
import { dataAt, methodOf } from "../graph/opaque.js";
import { PathRules, type Selection } from "../graph/path-rules.js";
import type { Adapter } from "../graph/tracker.js";
import { codeOf, sourceText } from "./code.js";
import { Constants } from "./constants.js";
import { JoinWatch, MOST_WATCHED } from "./join-watch.js";
import { LiveNodes, LiveRef } from "./live-nodes.js";
import {
  MOST_PLACED,
  callbackPosition,
  hashContents,
  placeBelow,
  placeUnder,
  placeWorld,
  type Placed,
} from "./places.js";

/** Where an object lay, and a hash of what it held, when `onCreate` or the join of `session` ended. */
export interface Origin {
  readonly place: number;
  readonly contents: number;
  readonly session?: string | undefined;
}

/** An object that this room's `onCreate` or `onJoin` put into its world. */
export interface Original extends Origin {
  /** Nothing once the object has been collected, when no closure can miss it. */
  readonly held: { deref(): unknown };
  readonly adapter: Adapter;
  readonly rules: PathRules | undefined;
  readonly parent: Original | undefined;
  /** What it referred to has origins too. */
  readonly isEntered: boolean;
  /** It, or something under it, referred to this very room, so no module made it. */
  isTiedToRoom: boolean;
}

export interface OriginsOptions {
  settings: Selection & { classes: readonly object[]; constants?: Record<string, unknown> };
  model: ObjectModel;
  custom: CustomAdapters;
  isSecret(object: object): boolean;
  /** What has the methods that a function in the world may be. */
  target(): object;
  /** The recorded root, brought up to date. */
  root(): object;
}

const OF_ONE_ROOM = ["Room", "Clock", "Client", "DoOver"];

/** The room that first had each object. What two rooms have had, at any time, belongs to neither. */
const firstRooms = new WeakMap<object, object | "several">();
const withCode = new WeakMap<Adapter, Adapter>();
const ofOriginals = new WeakMap<Adapter, Adapter>();

const marked = (adapter: Adapter, marks: Partial<NodeType>): Adapter => ({
  ...adapter,
  type: { ...adapter.type, ...marks },
});

function markCode(value: unknown, adapter: Adapter): Adapter {
  const { kind, name, role } = adapter.type;
  if (kind === "opaque" ? role !== "named" : name === "Object" || name === "Array") return adapter;
  let found = withCode.get(adapter);
  if (!found) {
    const maker = kind === "opaque" ? value : dataAt(Object.getPrototypeOf(value), "constructor");
    const isGames =
      typeof maker === "function" &&
      (kind === "opaque" || (maker.name === name && !/^(schema.|typed)/.test(kind))) &&
      Reflect.get(globalThis, maker.name) !== maker;
    withCode.set(adapter, (found = isGames ? marked(adapter, { code: codeOf(maker) }) : adapter));
  }
  return found;
}

/**
 * Knows what a room's `onCreate` and each `onJoin` made, and what the game has named, and puts that on its
 * tapes. Closures hold such objects, so a match that goes on from a tape has to use the very same ones.
 */
export class Origins {
  private readonly origins = new WeakMap<object, Origin>();
  private readonly symbols = new Map<unknown, Origin>();
  /** By the session id of their join, or under nothing for `onCreate`, and then by place. */
  private readonly originals = new Map<string | undefined, Map<number, Original>>();
  private readonly joining = new Set<{ overlaps: boolean }>();
  /** Stands for this room in `firstRooms`, which must not keep it alive. */
  private readonly token = {};
  private named: Constants | undefined;
  private hasRecorded = false;
  private root: { object: object; origins: NodeType["origins"] } | undefined;
  /** A journal is reading a new room's world for the first time. */
  private isImplied = false;

  constructor(private readonly options: OriginsOptions) {}

  get constants(): Constants {
    const { settings, model, custom } = this.options;
    const classifier = (): Classifier => new Classifier(settings, model, custom, this.roleOf);
    return (this.named ??= new Constants(settings.constants ?? {}, classifier()));
  }

  readonly roleOf = (value: object): NodeType["role"] => {
    const isNamed =
      this.options.settings.classes.includes(value) ||
      methodOf(this.options.target(), String(dataAt(value, "name"))) === value ||
      /^class\b/.test(sourceText(value));
    return isNamed ? "named" : undefined;
  };

  readonly mark = (value: unknown, plain: Adapter): Adapter => {
    const { root } = this;
    if (root && value === root.object) return marked(plain, { origins: root.origins });
    const adapter = this.markNames(value, plain);
    const origin = this.of(value);
    if (!origin) return adapter;
    const { place, contents, session: joined } = origin;
    if (!this.isImplied) return marked(adapter, { origin: [place, contents], joined });
    // A journal may give a node's id to the object that replaces it, if the two have one adapter.
    if (!ofOriginals.has(adapter)) ofOriginals.set(adapter, { ...adapter });
    return ofOriginals.get(adapter) as Adapter;
  };

  of(value: unknown): Origin | undefined {
    return typeof value === "symbol" ? this.symbols.get(value) : this.origins.get(value as object);
  }

  at(place: number, session?: string): Original | undefined {
    return this.originals.get(session)?.get(place);
  }

  *all(): Generator<Original> {
    for (const made of this.originals.values()) yield* made.values();
  }

  wasInAnotherRoom(object: object): boolean {
    return (firstRooms.get(object) ?? this.token) !== this.token;
  }

  /** A reader of live objects, with the options that a journal has. */
  newReader(): LiveNodes {
    const { settings, model, custom, isSecret } = this.options;
    const mark = (value: unknown, adapter: Adapter): Adapter => this.markNames(value, adapter);
    return new LiveNodes(new Classifier(settings, model, custom, this.roleOf, mark), isSecret);
  }

  /** Call it before a journal is made for `root`, whose type says whether the first tick has marks. */
  expectRoot(root: object): void {
    this.root = { object: root, origins: this.originals.size === 0 ? "implied" : "marked" };
  }

  /** Has `begin` read the world for the first time. A new room's objects lie where they were made, and need no marks. */
  beginJournal(root: object, begin: () => void): void {
    this.isImplied = this.originals.size === 0;
    try {
      // Slices have values only once something is recorded.
      if (this.isImplied) this.noteWorld(root);
      else if (!this.hasRecorded) this.noteWorld({ slices: Reflect.get(root, "slices") });
      this.hasRecorded = true;
      begin();
    } finally {
      this.isImplied = false;
    }
  }

  /** Call it when `onCreate` has ended, unless a recording begins then. */
  created(): void {
    this.noteWorld(this.options.root());
  }

  /** Runs a player's `onJoin`, and notes what it has added to the world once it has finished. */
  join(session: string, hook: () => unknown): unknown {
    const before = new JoinWatch(this.read(this.options.root()), this.constants);
    const join = { overlaps: this.joining.size > 0 };
    this.originals.delete(session);
    for (const other of this.joining) other.overlaps = true;
    this.joining.add(join);
    const end = (result: unknown): unknown => {
      this.joining.delete(join);
      this.noteJoin(session, before, join.overlaps);
      return result;
    };
    const fail = (error: unknown): never => {
      this.joining.delete(join);
      throw error;
    };
    let result: unknown;
    try {
      result = hook();
    } catch (error) {
      fail(error);
    }
    const isAsync = typeof (result as PromiseLike<unknown> | undefined)?.then === "function";
    if (!isAsync) return end(result);
    // A tick may be recorded while it waits, and an object is marked only when it is first recorded.
    this.noteJoin(session, before, false);
    return (result as PromiseLike<unknown>).then(end, fail);
  }

  /** Has an object that was made for a tape's node keep that node's origin on later tapes. */
  adopt(object: object, origin: Origin): void {
    if (!this.origins.has(object)) this.origins.set(object, origin);
  }

  private markNames(value: unknown, plain: Adapter): Adapter {
    const adapter = markCode(value, plain);
    const constant = this.constants.nameOf(value);
    return constant === undefined ? adapter : marked(adapter, { constant });
  }

  /** The world under a recorded root, as a journal would read it. */
  read(root: object): LiveNodes {
    const nodes = this.newReader();
    nodes.refTo(root, PathRules.from(this.options.settings, ["world"]));
    return nodes;
  }

  private noteWorld(root: object): void {
    const nodes = this.read(root);
    this.note(nodes, placeWorld(nodes, { most: MOST_PLACED }), undefined);
  }

  private noteJoin(session: string, before: JoinWatch, overlaps: boolean): void {
    const nodes = this.read(this.options.root());
    const world = nodes as unknown as World;
    const seats = nodeOf(world, valueAt(world, ["room", "seats"]))?.keys ?? [];
    for (const other of this.originals.keys())
      if (other && other !== session && !seats.includes(other)) this.originals.delete(other);
    const holders = before.changed().map(({ ref: { object, rules, node }, place }) => {
      const isSeat = node?.keys.includes("joining") === true;
      // Who else has joined makes no difference to a place.
      return { id: nodes.refTo(object, rules).id, place: placeUnder(isSeat ? 0 : place, "join") };
    });
    // While two joins are under way, only a session id says which of them made something.
    const theirs = overlaps ? notKeptUnder(session, nodes, holders) : undefined;
    const isOld = (id: number): boolean => {
      const object = nodes.refs[id]?.object;
      const origin = this.of(object);
      const isAnothers = origin !== undefined && origin !== this.at(origin.place, session);
      return isAnothers || typeof object === "symbol" || before.had(object);
    };
    const skips = (id: number): boolean => isOld(id) || theirs?.has(id) === true;
    const rename = (key: unknown): unknown => (key === session ? "(session)" : key);
    const how = { most: holders.length + MOST_WATCHED, skips, byOrder: true, rename };
    this.note(nodes, placeBelow(nodes, holders, how), session);
  }

  private note(nodes: LiveNodes, placed: Map<number, Placed>, session: string | undefined): void {
    const originals = this.originals.get(session) ?? new Map<number, Original>();
    this.originals.set(session, originals);
    const placeOf = (id: number): number | undefined =>
      this.of(nodes.refs[id]?.object)?.place ?? placed.get(id)?.place;
    const byId = new Map<number | undefined, Original>();
    for (const { id, place, parent, isEntered = false } of placed.values()) {
      const { object, adapter, rules } = nodes.refs[id];
      const known = this.of(object);
      if (known && known === originals.get(known.place)) byId.set(id, known as Original);
      if (known || originals.has(place)) continue;
      const node = nodes.get(id) as WorldNode;
      const original: Original = {
        place,
        contents: hashContents(node, placeOf),
        session,
        held: typeof object === "object" ? new WeakRef(object as object) : strongly(object),
        adapter,
        rules,
        parent: byId.get(parent?.id),
        isEntered,
        isTiedToRoom: false,
      };
      byId.set(id, original);
      originals.set(place, original);
      if (typeof object === "symbol") this.symbols.set(object, original);
      else this.origins.set(object as object, original);
      if (adapter.type.kind === "opaque") continue;
      firstRooms.set(
        object as object,
        this.wasInAnotherRoom(object as object) ? "several" : this.token,
      );
      if (!this.isTied(object, node, nodes, session)) continue;
      for (let at: Original | undefined = original; at && !at.isTiedToRoom; at = at.parent)
        at.isTiedToRoom = true;
    }
  }

  private isTied(
    object: unknown,
    node: WorldNode,
    nodes: LiveNodes,
    session: string | undefined,
  ): boolean {
    const { model } = this.options;
    if (model.isSynced(object) || callbackPosition(node) >= 0) return true;
    const isRooms = (value: unknown): boolean =>
      value instanceof LiveRef
        ? OF_ONE_ROOM.includes((value.adapter as OpaqueAdapter).reason) ||
          model.isSynced(value.object) ||
          callbackPosition(nodes.get(value.id) as WorldNode) >= 0
        : session !== undefined && value === session;
    return (
      node.type.kind !== "typed" && (node.values as unknown[]).slice(0, MOST_WATCHED).some(isRooms)
    );
  }
}

const strongly = (value: unknown): Original["held"] => ({ deref: () => value });

/** What the holders have under any other key than this session id, except in the seat itself. */
function notKeptUnder(session: string, nodes: LiveNodes, holders: Placed[]): Set<number> {
  const world = nodes as unknown as World;
  const seat = valueAt(world, ["room", "seats", session]);
  const others = new Set<number>();
  for (const { id } of holders) {
    const { type, keys, values } = nodes.get(id) as WorldNode;
    if (type.kind === "typed" || id === (seat as Ref | undefined)?.id) continue;
    (values as unknown[]).forEach((value, i) => {
      if (value instanceof Ref && keys[i] !== session) others.add(value.id);
    });
  }
  return others;
}
