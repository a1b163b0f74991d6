import { Cursor, type Moved } from "../../shared/timeline/cursor.js";
import { segmentCache, type Segment } from "../../shared/timeline/segment.js";
import type { World } from "../../shared/world/node.js";
import type { Chunk } from "../graph/settled-chunks.js";
import { SettledWorld } from "../graph/settled-world.js";
import type { TrackerTable } from "../graph/tracker-table.js";
import { decodePart, type RewindWindow, type WindowPart } from "./rewind-window.js";

/** A cursor in the window that decodes no chunk of still or frozen objects unless it has changed since. */
export class WindowCursor {
  private cursor: Cursor<WindowPart>;
  /** It only shrinks, so whatever an earlier position decoded, a later one decodes too. */
  private skipped: ReadonlySet<Chunk>;
  private readonly keyframes = segmentCache<object>();

  constructor(
    private readonly window: RewindWindow,
    private readonly trackers: TrackerTable,
  ) {
    this.cursor = new Cursor(window.timeline);
    this.skipped = new Set(trackers.chunks.list);
  }

  get world(): World {
    const { cursor, skipped, trackers } = this;
    return skipped.size > 0 ? new SettledWorld(cursor.world, skipped, trackers) : cursor.world;
  }

  get timeMs(): number {
    return this.cursor.timeMs;
  }

  seek(tick: number): Moved {
    const { timeline } = this.window;
    const { chunks } = timeline.parts[timeline.keyframeBefore(timeline.locate(tick))].sealed;
    const skipped = [...this.skipped].filter((chunk) => chunk.isIntact && chunks?.has(chunk));
    if (skipped.length < this.skipped.size) {
      this.skipped = new Set(skipped);
      this.cursor = new Cursor(timeline);
      this.keyframes.clear();
    }
    return this.cursor.seek(tick, this.load);
  }

  private readonly load = (part: WindowPart): Segment => {
    const { keyframes, skipped } = this;
    if (part.kind !== "keyframe" || skipped.size === 0) return this.window.load(part);
    return keyframes.get(part.sealed) ?? keyframes.add(part.sealed, decodePart(part, skipped));
  };
}
