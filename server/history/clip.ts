import { prepareKillcams } from "../../shared/playback/killcam.js";
import { readStreamsNow } from "../../shared/timeline/blocks.js";
import { SEGMENT_STREAMS } from "../../shared/timeline/ops.js";
import { Segment } from "../../shared/timeline/segment.js";
import { KillcamQueue, type Viewer } from "./killcam-queue.js";
import type { LiveHistory } from "./live-history.js";
import type { WindowPart } from "./rewind-window.js";

/** Without the redacted half, which no client may have. */
export const loadTaped = ({ sealed }: WindowPart): Segment =>
  new Segment(readStreamsNow(sealed.taped as Uint8Array, SEGMENT_STREAMS));

const queues = new WeakMap<LiveHistory, KillcamQueue>();

/** The last seconds of a live match, as a tape of what one player was allowed to see. Nothing if they have gone. */
export function clipOf(
  live: LiveHistory,
  seconds: number,
  viewer: Viewer,
): Promise<Uint8Array | undefined> {
  live.segmenter.flush();
  const header = {
    id: live.tapeId ?? "killcam",
    kind: "room",
    createdAt: Date.now(),
    wire: live.wire,
    ...(live.messages && { messages: true as const }),
  } as const;
  const { timeline } = live.segmenter.window;
  const range = { fromTick: live.tickAt(live.headMs - seconds * 1000), toTick: live.headTick };
  const messages = live.messages?.between(range.fromTick, range.toTick, live.headTick);
  const recent = { timeline, load: loadTaped, header, markers: live.markers, messages };
  let queue = queues.get(live);
  if (!queue) queues.set(live, (queue = new KillcamQueue()));
  const key = [live.take, range.fromTick, range.toTick].join();
  return queue.add(key, viewer, () => prepareKillcams(recent, range));
}
