import { concatBytes } from "../bytes.js";
import type { Marker } from "../protocol.js";
import type { TapeHeader } from "../tape/facts.js";
import { TimeSlicer } from "../time-slicer.js";
import { Cursor } from "../timeline/cursor.js";
import type { Segment } from "../timeline/segment.js";
import { Timeline, type Part } from "../timeline/timeline.js";
import { endsOf } from "./copy.js";
import type { SentMessage } from "./messages.js";
import { writePublic, type Reader } from "./public-copy.js";
import { ticksOf } from "./range.js";
import { seatOf } from "./view-grants.js";
import type { Moment } from "./walk.js";

/** A match's history in memory. */
export interface RecentTicks<P extends Part> {
  timeline: Timeline<P>;
  /** It must still work for a part that has since left the timeline. */
  load: (part: P) => Segment;
  header: TapeHeader;
  markers: readonly Marker[];
  /** Those of the ticks that are asked for. */
  messages?: Iterator<SentMessage>;
}

/** The moments of some ticks. The match may go on meanwhile: the timeline is read before this returns. */
export function recentMoments<P extends Part>(
  { timeline: live, load }: RecentTicks<P>,
  range: { fromTick?: number; toTick?: number },
): { ends: [from: number, to: number]; moments: AsyncGenerator<Moment> } {
  const ends = endsOf(live, range);
  const timeline = new Timeline<P>();
  const [first, last] = [live.keyframeBefore(live.locate(ends[0])), live.locate(ends[1])];
  for (const part of live.parts.slice(first, last + 1)) timeline.parts.push(part);

  async function* moments(): AsyncGenerator<Moment> {
    const cursor = new Cursor(timeline);
    const slicer = new TimeSlicer();
    // The caller is often in the middle of a tick.
    await slicer.rest();
    // The way to the first tick is taken a part at a time, as all of it at once would hold up other rooms.
    for (const { toTick, empty } of timeline.parts) {
      if (toTick >= ends[0]) break;
      if (!empty) cursor.seek(toTick, load);
      if (slicer.due) await slicer.rest();
    }
    for (const tick of ticksOf(timeline, { fromTick: ends[0], toTick: ends[1] })) {
      const changed = cursor.seek(tick, load);
      const moved = tick === ends[0] ? "all" : changed;
      yield { tick, timeMs: cursor.timeMs, deltaMs: cursor.deltaMs, world: cursor.world, moved };
      if (slicer.due) await slicer.rest();
    }
  }
  return { ends, moments: moments() };
}

/** Sorts readers by the views that they had, tick by tick. */
async function byViews(readers: Reader[], moments: AsyncIterable<Moment>): Promise<Reader[][]> {
  const stories = readers.map(() => ({ views: "", story: "" }));
  for await (const { world, tick } of readers.length > 1 ? moments : []) {
    for (const [i, { identity }] of readers.entries()) {
      const views = identity === undefined ? "" : seatOf(world, identity).views.join();
      if (views !== stories[i].views)
        stories[i] = { views, story: `${stories[i].story} ${tick}:${views}` };
    }
  }
  const groups = new Map<string, Reader[]>();
  for (const [i, { story }] of stories.entries()) {
    if (!groups.get(story)?.push(readers[i])) groups.set(story, [readers[i]]);
  }
  return [...groups.values()];
}

/**
 * Reads the timeline now, and gives what later makes, for each identity, the bytes of a tape that holds only
 * what that player was sent in some ticks; for no identity, what everyone was.
 */
export function prepareKillcams<P extends Part>(
  recent: RecentTicks<P>,
  range: { fromTick?: number; toTick?: number },
): (identities: (string | undefined)[]) => Promise<Uint8Array[]> {
  const [{ ends, moments }, again] = [recentMoments(recent, range), recentMoments(recent, range)];
  const { header, messages = [].values() } = recent;
  const source = { header, markers: [...recent.markers], ends, moments, messages };
  return async (identities) => {
    const chunks = identities.map((): Uint8Array[] => []);
    const readers = identities.map((identity, i): Reader => ({
      identity,
      write: (bytes) => chunks[i].push(bytes),
    }));
    const steps = writePublic(source, await byViews(readers, again.moments));
    while (!(await steps.next()).done);
    return chunks.map((pieces) => concatBytes(pieces));
  };
}

export async function makeKillcam<P extends Part>(
  recent: RecentTicks<P>,
  range: { fromTick?: number; toTick?: number },
  identity: string | undefined,
): Promise<Uint8Array> {
  return (await prepareKillcams(recent, range)([identity]))[0];
}
