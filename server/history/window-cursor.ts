import { Cursor, type Moved } from "../../shared/timeline/cursor.js";
import { segmentCache, type Segment } from "../../shared/timeline/segment.js";
import type { World } from "../../shared/world/node.js";
import type { Journal } from "../graph/journal.js";
import { SettledWorld, settledSince } from "../graph/settled-world.js";
import type { Tracker } from "../graph/tracker.js";
import { decodePart, type RewindWindow, type WindowPart } from "./rewind-window.js";

/** A cursor in the window that decodes no still or frozen object unless it has changed since. */
export class WindowCursor {
  private cursor: Cursor<WindowPart>;
  private settled = new Map<number, Tracker>();
  /** The scan of the earliest keyframe that `settled` holds for, and the journal's last at that time. */
  private since = Infinity;
  private scans = 0;
  private readonly keyframes = segmentCache<object>();

  constructor(
    private readonly window: RewindWindow,
    private readonly journal: Journal,
  ) {
    this.cursor = new Cursor(window.timeline);
  }

  get world(): World {
    const { cursor, settled } = this;
    return settled.size > 0 ? new SettledWorld(cursor.world, settled) : cursor.world;
  }

  get timeMs(): number {
    return this.cursor.timeMs;
  }

  seek(tick: number): Moved {
    const { journal } = this;
    const { timeline } = this.window;
    const { scan = -1, fromTick } = timeline.parts[timeline.keyframeBefore(timeline.locate(tick))];
    if (
      this.since === Infinity ||
      (this.settled.size > 0 && (scan < this.since || journal.scans !== this.scans))
    ) {
      this.settled = settledSince(journal.trackers, scan, fromTick);
      this.since = scan;
      this.scans = journal.scans;
      this.cursor = new Cursor(timeline);
      this.keyframes.clear();
    }
    return this.cursor.seek(tick, this.load);
  }

  private readonly load = (part: WindowPart): Segment => {
    const { keyframes, settled } = this;
    if (part.kind !== "keyframe" || settled.size === 0) return this.window.load(part);
    return keyframes.get(part.sealed) ?? keyframes.add(part.sealed, decodePart(part, settled));
  };
}
