import type { TapePart } from "../tape/entries.js";
import type { TapeFile } from "../tape/file.js";
import { Cursor, type Moved } from "../timeline/cursor.js";
import type { World } from "../world/node.js";
import { TimeSlicer } from "../time-slicer.js";
import { ticksOf, type TickRange } from "./range.js";

/** A world at one tick. It is valid until the next is asked for. */
export interface Moment {
  tick: number;
  timeMs: number;
  /** Unknown at the first tick of a stretch. */
  deltaMs: number | undefined;
  world: World;
  /** The nodes that may differ from the moment before. */
  moved: Moved;
}

/** Goes through the ticks of a tape with a cursor of its own, resting now and then. */
export async function* walk(file: TapeFile, range: TickRange, step = 1): AsyncGenerator<Moment> {
  const cursor = new Cursor<TapePart>(file.timeline(range.take));
  const slicer = new TimeSlicer();
  for (const tick of ticksOf(cursor.timeline, range, step)) {
    const moved = file.seekNow(cursor, tick) ?? (await file.seek(cursor, tick));
    yield { tick, timeMs: cursor.timeMs, deltaMs: cursor.deltaMs, world: cursor.world, moved };
    if (slicer.due) await slicer.rest();
  }
}
