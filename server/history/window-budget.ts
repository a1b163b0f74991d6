import type { Item } from "../../shared/timeline/track.js";
import type { TrackerTable } from "../graph/tracker-table.js";
import { heapAlarms } from "./heap-pressure.js";
import type { RewindWindow } from "./rewind-window.js";

/** Why the window is shorter than `windowSeconds`, and the path that takes the most of it. */
export interface WindowCut {
  cause: "windowBytes" | "heap";
  path: string;
}

export interface BudgetOptions {
  windowBytes: number;
  /** Called once, when the oldest part of the window is first thinned. */
  onThinned(path: string): void;
  /** Called once, when the window first has to be shorter than `windowSeconds`. */
  onCut(cut: WindowCut): void;
}

/** Eviction goes a little below the bound, so that it is not needed at every tick. */
const EVICTED_TO = 0.95;
/** Removed objects keep this share even where a large world's keyframe takes all the rest. */
const LEAST_FOR_REMOVED = 0.25;
/** Replaced objects are thinned only if this share is left to the newest ticks, which keep them all. */
const LEAST_UNTHINNED = 0.7;
const TICKS_BETWEEN_HEAP_CHECKS = 16;
const MOST_BLAMED_NODES = 2000;
const ANYWHERE = "the world";

function heaviest(weights: Iterable<[place: string, weight: number]>): string | undefined {
  const sums = new Map<string, number>();
  for (const [place, weight] of weights) sums.set(place, (sums.get(place) ?? 0) + weight);
  return [...sums].sort(([, a], [, b]) => b - a)[0]?.[0];
}

/** Roughly the bytes that a change takes. */
function weightOf(item: Item): number {
  if (item.op === "series")
    return item.runs.reduce((sum, tick, i) => sum + (i % 2 ? tick + 1 : -tick), 0) * 2;
  if (item.op === "set") return typeof item.value === "string" ? item.value.length : 4;
  if (item.op === "remove") return 2;
  if (item.op === "editText") return 8 + item.delta.added.length;
  if (item.op === "editBytes") return item.delta.reduce((sum, part) => sum + part.length, 0);
  return 4 + (item.op === "create" ? item.node : item).values.length * 2;
}

/** Keeps a window and its removed objects within `windowBytes`, and within what the heap can bear. */
export class WindowBudget {
  private alarms = heapAlarms();
  private ticks = 0;
  private hasCut = false;
  private hasThinned = false;
  private readonly limit: number;

  constructor(
    private readonly window: RewindWindow,
    private readonly trackers: TrackerTable,
    private readonly options: BudgetOptions,
    /** The window can only begin at a restore point. */
    private readonly restorePointAfter: (tick: number) => number,
  ) {
    this.limit = options.windowBytes;
  }

  get bytes(): number {
    return this.window.byteLength + this.trackers.removedBytes;
  }

  get isOver(): boolean {
    return this.bytes > this.limit;
  }

  evictBefore(tick: number): void {
    this.window.evictBefore(tick);
    this.trackers.forgetUntil(this.window.oldestTick);
  }

  /** Thins the oldest ticks, or gives them up, if it must. */
  enforce(headTick: number): void {
    if (this.isOver) this.thin();
    const { isOver } = this;
    if (!isOver && !this.heapIsShort()) return;
    let cut: WindowCut | undefined;
    do {
      const { oldestTick } = this.window;
      const wanted = isOver ? this.tickThatFits() : Math.floor((oldestTick + headTick) / 2);
      const tick = this.restorePointAfter(Math.max(oldestTick, wanted));
      if (tick <= oldestTick) break;
      if (!this.hasCut) cut = this.blame(isOver);
      this.hasCut = true;
      this.evictBefore(tick);
    } while (this.isOver);
    if (cut) this.options.onCut(cut);
  }

  private get excess(): number {
    return this.bytes - this.limit * EVICTED_TO;
  }

  private thin(): void {
    const { replaced } = this.trackers;
    const wasThinned = replaced.thin(
      this.excess,
      this.limit * LEAST_UNTHINNED,
      this.window.oldestTick,
    );
    if (!wasThinned || this.hasThinned) return;
    this.hasThinned = true;
    this.options.onThinned(heaviest(replaced.byPlace()) ?? ANYWHERE);
  }

  /** Keyframes go whole, and removed objects tick by tick. */
  private tickThatFits(): number {
    const { removedBytes } = this.trackers;
    const { excess } = this;
    const keyframe = this.window.secondKeyframeTick;
    const spare = removedBytes - (keyframe === undefined ? this.limit * LEAST_FOR_REMOVED : 0);
    if (keyframe !== undefined && spare < excess) return keyframe;
    if (spare <= 0) return 0;
    return Math.min(keyframe ?? Infinity, this.trackers.tickThatFrees(Math.min(excess, spare)));
  }

  private heapIsShort(): boolean {
    if (
      ++this.ticks % TICKS_BETWEEN_HEAP_CHECKS !== 0 ||
      !this.trackers.hasUnsizedAfter(this.window.oldestTick)
    )
      return false;
    const before = this.alarms;
    this.alarms = heapAlarms();
    return this.alarms !== before;
  }

  private blame(isOver: boolean): WindowCut {
    const { trackers, window } = this;
    if (!isOver)
      return {
        cause: "heap",
        path:
          heaviest(trackers.unsizedByPlace()) ?? heaviest(trackers.removedByPlace()) ?? ANYWHERE,
      };
    const mostlyRemoved = trackers.removedBytes > window.byteLength / 2;
    const path = heaviest(mostlyRemoved ? trackers.removedByPlace() : this.changesByPlace());
    return { cause: "windowBytes", path: path ?? ANYWHERE };
  }

  private *changesByPlace(): Generator<[place: string, bytes: number]> {
    const { window } = this;
    const part = window.timeline.parts.findLast(
      ({ kind, empty, sealed }) => kind === "segment" && !empty && sealed.taped,
    );
    if (!part) return;
    const weights = [...window.load(part).tracks].map(
      ([id, track]) => [id, track.reduce((sum, item) => sum + weightOf(item), 0)] as const,
    );
    window.dropDecoded();
    for (const [id, weight] of weights.sort(([, a], [, b]) => b - a).slice(0, MOST_BLAMED_NODES)) {
      const tracker = this.trackers.withId(id);
      if (tracker?.parent) yield [tracker.place(), weight];
    }
  }
}
