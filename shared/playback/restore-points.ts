import { DoOverError } from "../errors.js";
import type { TapeFile } from "../tape/file.js";
import { restorePointOf } from "../tape/layout.js";
import { Cursor } from "../timeline/cursor.js";
import type { Part, Timeline } from "../timeline/timeline.js";
import type { World } from "../world/node.js";
import { ticksOf } from "./range.js";

/** Finds the ticks of a tape at which the whole world was recorded. */
export class RestorePoints {
  /** `read` shows `use` the recorded world at a tick. */
  constructor(
    private readonly timeline: Timeline<Part>,
    private readonly read: (tick: number, use: (world: World) => number) => Promise<number>,
  ) {}

  /** With a cursor of its own, which a tape that has only whole ticks never needs. */
  static of(file: TapeFile, take?: number): RestorePoints {
    const cursor = new Cursor(file.timeline(take));
    let turn: Promise<unknown> = Promise.resolve();
    return new RestorePoints(cursor.timeline, async (tick, use) => {
      if (!("restorePointMs" in file.contents.header)) return tick;
      const result = turn.then(() => file.seek(cursor, tick)).then(() => use(cursor.world));
      turn = result.catch(() => undefined);
      return result;
    });
  }

  /** The last at or before a tick. Where a clip or a gap has cut that off, the next. */
  async before(tick: number): Promise<number> {
    const point = await this.recordedAt(tick);
    const found = this.timeline.clamp(point) === point ? point : await this.after(tick);
    if (found !== undefined) return found;
    throw new DoOverError(
      "no_tick",
      `The tape has no restore point from tick ${point} on, so it holds only the synced state there.`,
    );
  }

  /** The first at or after a tick. */
  async after(fromTick: number): Promise<number | undefined> {
    for (const tick of ticksOf(this.timeline, { fromTick })) {
      if ((await this.recordedAt(tick)) === tick) return tick;
    }
    return undefined;
  }

  private recordedAt(tick: number): Promise<number> {
    return this.read(tick, (world) => restorePointOf(world, tick));
  }
}
