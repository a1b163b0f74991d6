import { types } from "node:util";
import type { Warning } from "../../shared/protocol.js";
import { Ref, type WorldNode } from "../../shared/world/node.js";
import { formatPath } from "../../shared/world/path.js";
import type { OpaqueAdapter } from "../graph/classify.js";
import { inGameWorld } from "../graph/diagnostics.js";
import { classNameOf } from "../graph/opaque.js";
import { unsettledPart } from "../graph/settled-world.js";
import type { Slices } from "../graph/slices.js";
import { isInstance, type Tracker } from "../graph/tracker.js";
import type { Frame, History } from "../history/history.js";
import type { LiveHistory } from "../history/live-history.js";
import { isResolver } from "../time/clock.js";

/** A position that has just been restored. `history` is `live`, or a loaded tape. */
export interface Shown {
  readonly live: LiveHistory;
  readonly history: History;
  readonly frame: Frame;
}

/** Made when a scrub or a review begins, and then asked about each position that it shows. */
export type WarningSource = (live: LiveHistory) => (shown: Shown) => Warning[];

const MOST_OF_A_KIND = 8;
const MOST_AWAITS = 1000;

/** The game's own names on the way to an object. It stops at a key of a collection, which may be a secret. */
function publicPath(tracker: Tracker, depth = Infinity): string {
  const holders: Tracker[] = [];
  for (let at = tracker.parent; at?.parent; at = at.parent) holders.unshift(at);
  const isNamed = ({ adapter: { type } }: Tracker, i: number): boolean =>
    i < depth && (isInstance(type) || (i === 0 && type.kind === "object"));
  const named = holders.findIndex((holder, i) => !isNamed(holder, i));
  return formatPath(tracker.path().slice(0, named < 0 ? undefined : named)) || "the world";
}

const distinct = (paths: string[]): string[] => [...new Set(paths)].slice(0, MOST_OF_A_KIND);

/** Settled objects, which may be most of a world, are as they were at the frame. */
const movedIn = ({ world, moved }: Frame): Iterable<number> =>
  moved === "all" ? unsettledPart(world).keys() : moved;

function holdsNativeMemory({ adapter, object }: Tracker): boolean {
  const { reason } = adapter as OpaqueAdapter;
  if (reason === "built-in") return ["Memory", "Instance"].includes(classNameOf(object as object));
  const neverChanges = (): boolean =>
    types.isKeyObject(object) || types.isModuleNamespaceObject(object);
  return reason === "native handle" && !neverChanges();
}

/** Handles to WASM or native memory that no slice puts back. */
export const uncoveredHandles =
  (slices: Slices): WarningSource =>
  ({ journal }) => {
    const handles: Tracker[] = [];
    for (const tracker of journal.trackers.chunks.unsettled) {
      if (holdsNativeMemory(tracker) && inGameWorld(tracker) && !slices.covers(tracker))
        handles.push(tracker);
    }
    const warnings = distinct(handles.map((handle) => publicPath(handle, 1))).map((path) => ({
      code: "not_covered",
      path,
      message: `\`${path}\` keeps state in WASM or native memory, which a commit would leave as it is now. For Rapier, add \`rapier\` from doover/engines. Otherwise write a slice, and name the field in its \`covers\`.`,
    }));
    return () => warnings;
  };

function isSameNode(a: WorldNode, b: WorldNode): boolean {
  const same = (x: ArrayLike<unknown>, y: ArrayLike<unknown>): boolean => {
    if (x.length !== y.length) return false;
    for (let i = 0; i < x.length; i++) {
      const [p, q] = [x[i], y[i]];
      if (p instanceof Ref && q instanceof Ref ? p.id !== q.id : !Object.is(p, q)) return false;
    }
    return true;
  };
  return same(a.keys, b.keys) && same(a.values, b.values);
}

/** Objects that another recording has too, which are never written (W5), and have changed since. */
export const changedSharedObjects: WarningSource = ({ journal }) => {
  const shared = new Set<Tracker>();
  return ({ live, history, frame }) => {
    if (history !== live) return [];
    for (const id of movedIn(frame)) {
      const tracker = journal.trackers.liveWithId(id);
      const canChange = tracker && !tracker.pinned && tracker.adapter.type.kind !== "opaque";
      if (canChange && journal.isShared(tracker.object as object)) shared.add(tracker);
    }
    const changed = [...shared].filter((tracker) => {
      const then = frame.world.get(tracker.id);
      return then && !tracker.fresh && !isSameNode(then, tracker.node());
    });
    return distinct(changed.map((tracker) => publicPath(tracker))).map((path) => ({
      code: "shared",
      path,
      message: `Something in \`${path}\` is shared with another room and has changed since. A commit would leave it as it is now. Give each room its own, or list it in \`exclude\`.`,
    }));
  };
};

/** What the plan for a position that another room recorded cannot rebuild, or not exactly. */
export const rebuildFindings: WarningSource =
  () =>
  ({ frame }) =>
    frame.rebuild?.resolver.warningsAt(frame.world, frame.moved) ?? [];

/** The ticks at which a handler was waiting in an `await`: `fromTick` up to, but not including, `toTick`. */
interface Wait {
  readonly fromTick: number;
  toTick: number;
}

/** Code that has gone on after an `await`, which no rewind can put back to waiting (T2). */
export class Awaits {
  private readonly waits = new WeakMap<LiveHistory, Wait[]>();

  /** A handler has begun to wait, in the tick `fromTick`. Call the result with the tick that it ends in. */
  begin(live: LiveHistory, fromTick: number): (toTick: number) => void {
    // It covers no tick until it has ended: a handler that is still waiting can still be answered.
    const wait = { fromTick, toTick: fromTick };
    const waits = this.waits.get(live) ?? [];
    if (waits.push(wait) > MOST_AWAITS * 2) waits.splice(0, MOST_AWAITS);
    this.waits.set(live, waits);
    return (toTick) => void (wait.toTick = toTick);
  }

  /** Drops the waits after a commit's tick, and returns what brings them back. */
  cutAt(live: LiveHistory, tick: number): () => void {
    const waits = this.waits.get(live) ?? [];
    const cut = (wait: Wait): Wait => (wait.toTick > tick ? { ...wait, toTick: tick + 1 } : wait);
    this.waits.set(live, waits.filter((wait) => wait.fromTick <= tick).map(cut));
    return () => void this.waits.set(live, waits);
  }

  /** Besides handlers, it finds the `resolve` of a promise that the game held then, and has let go of since. */
  readonly source: WarningSource = (live) => {
    const { trackers } = live.journal;
    const spent = new Set<number>();
    return ({ history, frame }) => {
      if (history !== live) return [];
      const { world, tick } = frame;
      for (const id of movedIn(frame)) {
        if (world.get(id)?.type.kind !== "opaque") continue;
        const object = trackers.withId(id)?.object;
        if (isResolver(object) && !trackers.find(object)) spent.add(id);
      }
      const hasGoneOn =
        [...spent].some((id) => world.has(id)) ||
        this.waits.get(live)?.some((wait) => wait.fromTick <= tick && tick < wait.toTick);
      const message =
        "Here the game was waiting in an `await` that has since gone on. After a commit, the code that follows it will not run again, so the game may wait for ever. Choose a position before or after that wait.";
      return hasGoneOn ? [{ code: "await", message }] : [];
    };
  };
}
