import {
  ROOT,
  Ref,
  isKeyed,
  nodeOf,
  valueAt,
  type NodeType,
  type Value,
  type World,
  type WorldNode,
} from "../../shared/world/node.js";
import { stepFor } from "../../shared/world/path.js";
import { OwnFields, collectionAdapter } from "../graph/adapters/collections.js";
import { fieldsAdapter } from "../graph/adapters/objects.js";
import { opaqueAdapter } from "../graph/classify.js";
import { namesCredential } from "../graph/path-rules.js";
import type { Binding } from "../graph/tracker.js";
import { onWallClock } from "../time/globals.js";
import { classOf, isMinified, type Class } from "./code.js";
import { asBinding, heirsIn } from "./counterparts.js";
import { Doubts } from "./doubts.js";
import { isGames, pathOf, type Finding } from "./findings.js";
import { findFunction, findHandle, type Held } from "./held.js";
import type { LiveNodes } from "./live-nodes.js";
import { ContentsIndex } from "./ownership.js";
import { callbackPosition, hashContents } from "./places.js";
import { isResized, type Plan, type PlannerParts, type Slot } from "./plan.js";
import { hasPrivateFields } from "./private-state.js";
import type { StandIns } from "./stand-ins.js";
import { dropUnequal } from "./unwritten.js";

const HELD = opaqueAdapter("held", "rebuilt");
const constantIndexes = new WeakMap<LiveNodes, ContentsIndex>();

function clearedTimeout(): object {
  return onWallClock(() => {
    const timeout = setTimeout(() => undefined);
    clearTimeout(timeout);
    return timeout;
  });
}

/** Makes the plan for one world. */
export class Planner {
  private readonly slots = new Map<number, Slot>();
  private readonly findings: Finding[] = [];
  private readonly counterparts: Map<number, Binding>;
  private readonly taken = new Set<unknown>();
  /** The callbacks of timers that have ended. Nothing needs them, unless they turn up elsewhere. */
  private readonly spent: Slot[] = [];
  private readonly timerLists: Value[];
  private readonly pendingTimers: Set<number | undefined>;

  /** What `previous` made is used again, so that an object stays the same from tick to tick. */
  constructor(
    private readonly parts: PlannerParts,
    private readonly world: World,
    private readonly standIns: StandIns,
    private readonly previous: Plan | undefined,
  ) {
    const { counterparts, ownership, rename, recordedBy } = parts;
    this.counterparts =
      recordedBy === "own" ? new Map<number, Binding>() : counterparts.in(world, rename);
    for (const [id, { object }] of recordedBy === "continued" ? this.counterparts : []) {
      const known = parts.own.trackers.find(object)?.id ?? id;
      if (known !== id && world.has(known)) this.counterparts.delete(id);
    }
    counterparts.noteChanges(world, this.counterparts, ownership);
    for (const { object } of this.counterparts.values()) this.taken.add(object);
    for (const [id, { use, binding, isCopy }] of previous?.slots ?? [])
      if (use === "own" && !isCopy && world.has(id)) this.taken.add(binding?.object);
    this.timerLists = ["room", "match"].map((part) => valueAt(world, [part, "timers"]));
    const timers = this.timerLists.flatMap(
      (list) => (nodeOf(world, list)?.values ?? []) as Value[],
    );
    this.pendingTimers = new Set(timers.map((timer) => (timer as Ref | undefined)?.id));
  }

  plan(): Plan {
    const { slots, world } = this;
    const { root } = this.parts.own;
    const node = world.get(ROOT.id);
    const top: Slot = {
      id: ROOT.id,
      node,
      type: node?.type,
      use: "own",
      binding: root,
      rules: root.rules,
    };
    slots.set(top.id, top);
    // The game's world comes first, so that a path is the game's own wherever it can be.
    for (const part of this.childrenOf(top)) this.visit(part);
    for (const slot of this.spent) {
      if (slots.has(slot.id)) continue;
      slots.set(slot.id, slot);
      this.hold(slot, this.findHeld(slot)?.object ?? this.inert(slot));
    }
    dropUnequal(slots, (binding) => this.ownNode(binding), this.parts.rename);
    const dependsOn = new Set(
      this.timerLists.flatMap((list) => (list instanceof Ref ? [list.id] : [])),
    );
    const doubts = new Doubts(this.parts, this.taken);
    for (const slot of slots.values()) {
      if (slot.use === "made") this.make(slot);
      if (slot.use === "unwritten" || slot.type?.frozen) dependsOn.add(slot.id);
      if (slot.use !== "held" && slot.parent) this.findings.push(...doubts.about(slot));
    }
    if (this.parts.recordedBy === "continued") this.doubtKeptClosures();
    const findings = this.findings.sort((a, b) => Number(!isGames(a.at)) - Number(!isGames(b.at)));
    return { slots, findings, dependsOn };
  }

  /** A rerun has made the closures of its tape. They hold its objects, and not what is made anew for an earlier tick. */
  private doubtKeptClosures(): void {
    const slots = [...this.slots.values()];
    const isAnew = (slot: Slot): boolean =>
      slot.use === "made" && slot.type?.name !== "(fields)" && isGames(slot);
    if (!slots.some(isAnew)) return;
    const detail =
      "it may hold an object that was gone when the match was resumed, and will not see its copy";
    for (const at of slots) {
      const isClosure = at.type?.source !== undefined && at.type.role !== "named";
      const kept = isClosure && !this.spent.includes(at) ? this.recordedHere(at) : undefined;
      if (kept && !this.parts.origins.of(kept.object))
        this.findings.push({ code: "edited", at, detail });
    }
  }

  private visit(start: Slot): void {
    const queue = [start];
    for (const slot of queue) {
      if (this.slots.has(slot.id)) continue;
      this.slots.set(slot.id, slot);
      const { node } = slot;
      if (this.standIns.byId.has(slot.id)) this.hold(slot, this.standIns.byId.get(slot.id));
      else if (!node) this.chooseRedacted(slot);
      else if (node.type.kind === "opaque") this.chooseHeld(slot, node.type);
      else {
        this.chooseObject(slot, node);
        for (const child of this.childrenOf(slot)) queue.push(child);
      }
    }
  }

  private *childrenOf(parent: Slot): Generator<Slot> {
    const { world, parts } = this;
    const node = parent.node as WorldNode;
    const { kind } = node.type;
    if (kind === "typed") return;
    const maker =
      kind === "schema" &&
      (parent.binding
        ? classOf(parent.binding.object)
        : parts.classes.choose(node, parent.declared).classes[0]);
    const fields = maker ? parts.own.classifier.model.declaredFields(maker) : undefined;
    const here = parent.use === "made" ? parent.present : parent.binding;
    const { keys = [], values = [] } = (here && this.ownNode(here)) ?? {};
    const positions = new Map<unknown, number>(
      keys.map((key, i) => [key instanceof Ref ? i : key, i]),
    );
    const spentAt = this.pendingTimers.has(parent.id) ? -1 : callbackPosition(node);
    const slotFor = ({ id }: Ref, key: unknown, more: Partial<Slot>): Slot => {
      const child = world.get(id);
      return { id, node: child, type: child?.type, key, parent, ...more };
    };
    for (let i = 0; i < node.values.length; i++) {
      const [key, value] = [isKeyed(kind) ? node.keys[i] : i, node.values[i]];
      if (key instanceof Ref) yield slotFor(key, i, { present: asBinding(keys[i]) });
      if (!(value instanceof Ref)) continue;
      const field = fields?.find(({ name }) => name === key);
      // A field that the class has lost takes what it held with it.
      if (fields && !field && i < (node.type.fields?.length ?? 0)) continue;
      const position = isKeyed(kind)
        ? positions.get(key instanceof Ref ? i : parts.rename(key))
        : i;
      const slot = slotFor(value, stepFor(world, key), {
        present: asBinding(values[position ?? -1]),
        rules: parent.rules?.at(key),
        declared: kind === "schema" ? field?.holds : kind.startsWith("schema") && parent.declared,
      });
      if (i === spentAt && slot.type?.source !== undefined) this.spent.push(slot);
      else yield slot;
    }
  }

  /** What one of this room's objects holds at its head, whatever a review has written to it since. */
  private ownNode({ object, adapter, rules }: Binding): WorldNode | undefined {
    if (adapter.type.kind === "opaque") return undefined;
    const { own, reader } = this.parts;
    return own.trackers.find(object)?.node() ?? reader.get(reader.refTo(object, rules).id);
  }

  private chooseObject(slot: Slot, node: WorldNode): void {
    const { own, recordedBy, ownership, origins } = this.parts;
    const { present, parent } = slot;
    const use = (how: Slot["use"], binding?: Binding): void => {
      Object.assign(slot, { use: how, binding });
      if (how === "own") this.taken.add(binding?.object);
    };
    const fits = (binding: Binding | undefined): binding is Binding =>
      binding !== undefined && this.fits(slot, node, binding);
    const constant = this.constantFor(slot, node);
    const counterpart = this.counterparts.get(slot.id);
    const recorded = this.recordedHere(slot);
    // A resume may have used a module's object because it was equal. That does not make it the room's.
    const isForeign =
      recorded &&
      recorded.object === counterpart?.object &&
      !ownership.mayWrite(recorded.object as object);
    const known = isForeign ? undefined : recorded;
    const earlier = this.earlierFor(slot);
    if (known ?? constant) return use("own", known ?? constant);
    if (this.isDoOvers(slot) && present?.adapter.type.kind === node.type.kind)
      return use("own", present);
    if (node.type.name === "(fields)" && parent?.use === "own") return use("made");
    if (fits(counterpart)) {
      const mayWrite = counterpart.kept || ownership.mayWrite(counterpart.object as object);
      slot.isCopy = !mayWrite;
      return use(mayWrite ? "own" : "unwritten", counterpart);
    }
    if (earlier?.use === "own" && !earlier.isCopy && !this.isCounterpart(earlier.binding))
      return use("own", earlier.binding);
    if (fits(present) && recordedBy === "other") {
      const object = present.object as object;
      const isConstant = origins.constants.nameOf(object) !== undefined;
      const isJoins =
        !this.parts.counterparts.knowsJoins && origins.of(object)?.session !== undefined;
      const isFree = this.isFree(present) && (isJoins || own.classifier.model.isSynced(object));
      if (isFree && ownership.mayWrite(object)) return use("own", present);
      slot.isCopy = isFree;
      const wasThere = isConstant && this.parts.counterparts.originOf(slot.id, node) !== undefined;
      slot.followsParent = !(isFree || wasThere || node.type.frozen);
      if (!slot.followsParent || parent?.use === "unwritten") return use("unwritten", present);
    }
    const [alike, ...others] = node.type.frozen ? this.constantsLike(node) : [];
    slot.followsParent = false;
    if (others.length === 0 && fits(alike)) use("unwritten", alike);
    else use("made");
  }

  private earlierFor({ id, node }: Slot): Slot | undefined {
    const earlier = this.previous?.slots.get(id);
    return isResized(earlier, node) ? undefined : earlier;
  }

  /** On the room's own tape, the object that a node was recorded from. A node may have stood for several. */
  private recordedHere({ id }: Slot): Binding | undefined {
    const { recordedBy, own } = this.parts;
    const tracker = recordedBy === "other" ? undefined : own.trackers.withId(id);
    return tracker?.succession ? undefined : tracker;
  }

  /** The root's parts, and what DoOver keeps directly in its own, such as the seats. */
  private isDoOvers({ parent }: Slot): boolean {
    if (!parent?.parent) return true;
    return !parent.parent.parent && parent.key !== "world" && parent.key !== "slices";
  }

  private isCounterpart(binding: Binding | undefined): boolean {
    const origin = this.parts.origins.of(binding?.object);
    return origin !== undefined && (this.parts.counterparts.knowsJoins || !origin.session);
  }

  /** It stands for no other node, and no closure that was made with the room is waiting for it to. */
  private isFree(binding: Binding): boolean {
    return !this.taken.has(binding.object) && !this.isCounterpart(binding);
  }

  private constantFor(slot: Slot, node: WorldNode): Binding | undefined {
    const { constant } = node.type;
    const { constants } = this.parts.origins;
    const found = constant === undefined ? undefined : constants.named(constant);
    if (found?.adapter.type.kind !== node.type.kind) return undefined;
    const today = constants.nodes.get(found.id) as WorldNode;
    if (today.type.source !== node.type.source || hashContents(today) !== hashContents(node))
      this.findings.push({
        code: "edited",
        at: slot,
        detail: "the constant holds something else now",
      });
    return { object: found.object, adapter: found.adapter, kept: true };
  }

  /** For a tape that was recorded without the `constants` option. */
  private constantsLike(node: WorldNode): Binding[] {
    const { nodes } = this.parts.origins.constants;
    if (!constantIndexes.has(nodes)) constantIndexes.set(nodes, new ContentsIndex(nodes));
    return (constantIndexes.get(nodes) as ContentsIndex).like(node);
  }

  /** Whether an object is of the node's class and shape. */
  private fits({ declared }: Slot, node: WorldNode, binding: Binding): boolean {
    const [was, is] = [node.type, binding.adapter.type];
    const marks = ["kind", "element", "props", "bare", "partial", "pattern"] as const;
    if (marks.some((mark) => was[mark] !== is[mark])) return false;
    if (was.kind === "typed")
      return was.name === is.name && this.ownNode(binding)?.values.length === node.values.length;
    const isSame = was.code && is.code ? was.code[0] === is.code[0] : !isMinified(was.name);
    if (was.name === is.name && was.kind !== "schema" && isSame) return true;
    const { classes } = this.parts.classes.choose(node, declared);
    return classes.includes(classOf(binding.object) as Class);
  }

  private make(slot: Slot): void {
    const { classes, own } = this.parts;
    const node = slot.node as WorldNode;
    const { kind, name, props } = node.type;
    const earlier = this.earlierFor(slot);
    const owner = slot.parent?.binding?.object as object | undefined;
    if (earlier?.use === "made" && name !== "(fields)")
      return void (slot.binding = earlier.binding);
    slot.binding = undefined;
    if (name === "(fields)" && !owner) return;
    const object =
      name === "(fields)"
        ? OwnFields.of(owner as object)
        : classes.make(node, slot.declared, slot.rules?.excludesKeys);
    const isCollection = kind === "array" || kind === "map" || kind === "set" || kind === "date";
    const adapter =
      object &&
      (isCollection
        ? collectionAdapter(kind, name, props === true)
        : own.classifier.adapterFor(object, true));
    // An empty object's adapter would not read back the keys that are symbols.
    const hasSymbols =
      kind === "object" && name !== "(fields)" && node.keys.some((key) => key instanceof Ref);
    if (adapter?.type.kind === kind)
      slot.binding = {
        object,
        adapter: hasSymbols ? fieldsAdapter(adapter.type, Reflect.ownKeys) : adapter,
      };
    else if (!this.borrow(slot, node)) {
      slot.use = undefined;
      const detail = `class ${name || "unnamed"}: ${classes.obstacle(node, slot.declared)}`;
      this.findings.push({ code: "cannot_rebuild", at: slot, detail });
    }
  }

  /** A new instance would lack its #private fields, so the one that this room has there is used. */
  private borrow(slot: Slot, node: WorldNode): boolean {
    const counterpart = this.counterparts.get(slot.id);
    const binding = counterpart ?? slot.present;
    const object = binding?.object as object;
    if (!binding || (!counterpart && this.taken.has(object)) || !this.fits(slot, node, binding))
      return false;
    const maker = classOf(object);
    if (!maker || !hasPrivateFields(object, maker) || !this.parts.ownership.mayBorrow(object))
      return false;
    this.taken.add(object);
    Object.assign(slot, { use: "own", binding, isCopy: true });
    return true;
  }

  private chooseRedacted(slot: Slot): void {
    const { present } = slot;
    if (!present && slot.rules?.redact)
      return void this.findings.push({ code: "cannot_rebuild", at: slot, detail: "redacted" });
    this.findings.push({ code: "not_on_tape", at: slot, gap: "%" });
    // What is left is a credential, or the `auth` of a player who is not here.
    const earlier = this.previous?.slots.get(slot.id)?.binding?.object;
    this.hold(
      slot,
      present ? present.object : namesCredential(slot.key) ? undefined : (earlier ?? {}),
    );
  }

  private chooseHeld(slot: Slot, type: NodeType): void {
    const note = (code: Finding["code"], detail: string): void =>
      void this.findings.push({ code, at: slot, detail });
    const found = this.findHeld(slot);
    const joined = (heirsIn(this.world).get(type.joined) as string | undefined) ?? type.joined;
    const isAway =
      joined !== undefined &&
      !this.standIns.renames.has(joined) &&
      valueAt(this.world, ["room", "seats", joined]) !== undefined;
    if (found) {
      if (found.doubt) note("edited", found.doubt);
      this.hold(slot, found.object);
    } else if (isAway && type.source !== undefined) {
      note("inert", "`onJoin` made it for a player who is not here");
      this.hold(slot, this.inert(slot));
    } else if (type.name === "Timeout") {
      note("inert", "it is a timer on the wall clock, which no tape holds");
      this.hold(slot, this.previous?.slots.get(slot.id)?.binding?.object ?? clearedTimeout());
    } else note("cannot_rebuild", type.name);
  }

  private findHeld(slot: Slot): Held | undefined {
    const { own, classes, target, counterparts } = this.parts;
    const { standIns } = this;
    const node = slot.node as WorldNode;
    const { type } = node;
    const object =
      standIns.byName.get(type.name) ??
      this.recordedHere(slot)?.object ??
      standIns.byType?.(type, slot.id) ??
      this.constantFor(slot, node)?.object;
    if (object !== undefined) return { object };
    const counterpart = this.counterparts.get(slot.id);
    const { present } = slot;
    const offers = { counterpart, present: present && this.isFree(present) ? present : undefined };
    if (type.source === undefined) return findHandle(type, offers, own);

    return findFunction(type, offers, counterparts.isExact, classes.all, target);
  }

  private inert(slot: Slot): unknown {
    const earlier = this.previous?.slots.get(slot.id)?.binding?.object;
    const [path, { onInertCall }] = [pathOf(slot), this.parts];
    return earlier ?? onInertCall.bind(undefined, path);
  }

  private hold(slot: Slot, object: unknown): void {
    Object.assign(slot, { use: "held", binding: { object, adapter: HELD } });
  }
}
