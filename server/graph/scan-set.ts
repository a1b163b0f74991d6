import type { Findings } from "./findings.js";
import type { Slabs } from "./slabs.js";
import { ShapeGroup, TrackerList, type Shape } from "./tracker-list.js";
import type { Tracker } from "./tracker.js";

/** Moving a shadow into a group does not pay for an object that is soon gone or reshaped. */
const SCANS_BEFORE_GROUPING = 3;

/** Trackers that are compared equally often. */
class Tier {
  readonly groups: ShapeGroup[] = [];
  /** Those that are scanned one by one: new objects, maps, long lists and rare shapes. */
  readonly loose: TrackerList;
  readonly typed: TrackerList;
  private readonly byShape = new Map<Shape, ShapeGroup>();

  constructor(private readonly rests: boolean) {
    this.loose = new TrackerList(rests);
    this.typed = new TrackerList(rests);
  }

  get lists(): TrackerList[] {
    return [this.loose, this.typed, ...this.groups];
  }

  scan(findings: Findings): void {
    const { groups, loose } = this;
    for (let i = groups.length - 1; i >= 0; i--) if (groups[i].objects.length === 0) this.drop(i);
    for (let i = 0; i < groups.length; i++) groups[i].shape.scanGroup(groups[i], findings);
    for (let i = 0; i < loose.trackers.length; i++) {
      const tracker = loose.trackers[i];
      if (tracker.scan === undefined || tracker.scan(tracker, findings) === false) {
        findings.other(tracker);
      } else if (tracker.shape !== undefined && tracker.secret === false) {
        if (++tracker.steadyScans < SCANS_BEFORE_GROUPING) continue;
        loose.delete(tracker);
        this.groupOf(tracker.shape).add(tracker);
        i--;
      }
    }
  }

  private groupOf(shape: Shape): ShapeGroup {
    let group = this.byShape.get(shape);
    if (!group) {
      this.byShape.set(shape, (group = new ShapeGroup(shape, this.rests)));
      this.groups.push(group);
    }
    return group;
  }

  private drop(index: number): void {
    this.byShape.delete(this.groups.splice(index, 1)[0].shape);
  }
}

/** The trackers that can be reached without going through what is still or frozen, arranged for scanning. */
export class ScanSet {
  size = 0;
  active = new Tier(false);
  resting = new Tier(true);
  /** Reached, but not compared. */
  private skipped = new TrackerList(true);

  constructor(private readonly slabs: Slabs) {}

  get lists(): TrackerList[] {
    return [this.skipped, ...this.active.lists, ...this.resting.lists];
  }

  /** Whether its changes are found without being asked for. */
  covers({ list }: Tracker): boolean {
    return list !== undefined && list !== this.skipped;
  }

  /** Adds a tracker, or moves it. */
  place(tracker: Tracker, rests: boolean): void {
    const tier = rests ? this.resting : this.active;
    this.delete(tracker);
    this.size++;
    if (tracker.pinned !== undefined) this.skipped.add(tracker);
    else if (tracker.adapter.type.kind === "typed") tier.typed.add(tracker);
    else tier.loose.add(tracker);
  }

  /** Call it before a shadow changes its size or is dropped. */
  ungroup(tracker: Tracker): void {
    if (tracker.list instanceof ShapeGroup) this.place(tracker, tracker.list.rests);
  }

  delete(tracker: Tracker): void {
    const { list, slab, base, size } = tracker;
    if (list === undefined) return;
    if (list instanceof ShapeGroup) {
      tracker.moveTo(this.slabs.withRoom(size), size);
      tracker.slab.copyRow(tracker.base, slab, base);
    }
    list.delete(tracker);
    this.size--;
  }

  /** Shadows stay where they are, also in the slab of a group. */
  clear(): void {
    for (const { trackers } of this.lists) for (const tracker of trackers) tracker.list = undefined;
    this.active = new Tier(false);
    this.resting = new Tier(true);
    this.skipped = new TrackerList(true);
    this.size = 0;
  }
}
