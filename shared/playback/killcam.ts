import type { Marker } from "../protocol.js";
import type { TapeHeader } from "../tape/facts.js";
import { TimeSlicer } from "../time-slicer.js";
import { Cursor } from "../timeline/cursor.js";
import type { Segment } from "../timeline/segment.js";
import { Timeline, type Part } from "../timeline/timeline.js";
import { collect, endsOf, writePublic } from "./copy.js";
import type { SentMessage } from "./messages.js";
import { ticksOf } from "./range.js";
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
    for (const tick of ticksOf(timeline, { fromTick: ends[0], toTick: ends[1] })) {
      const moved = cursor.seek(tick, load);
      yield { tick, timeMs: cursor.timeMs, deltaMs: cursor.deltaMs, world: cursor.world, moved };
      if (slicer.due) await slicer.rest();
    }
  }
  return { ends, moments: moments() };
}

/** The bytes of a tape that holds only what one player was sent in some ticks; with no identity, what everyone was. */
export async function makeKillcam<P extends Part>(
  recent: RecentTicks<P>,
  range: { fromTick?: number; toTick?: number },
  identity: string | undefined,
): Promise<Uint8Array> {
  const { ends, moments } = recentMoments(recent, range);
  const { header, markers, messages = [].values() } = recent;
  const source = { header, markers: [...markers], moments, messages };
  return collect(writePublic(source, ends, identity));
}
