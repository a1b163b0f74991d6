import { prepareKillcams } from "../../shared/playback/killcam.js";
import { KillcamQueue, type Viewer } from "./killcam-queue.js";
import type { LiveHistory } from "./live-history.js";
import { decodeTaped } from "./rewind-window.js";

const queues = new WeakMap<LiveHistory, KillcamQueue>();

function prepare(
  live: LiveHistory,
  range: { fromTick: number; toTick: number },
): ReturnType<typeof prepareKillcams> {
  live.segmenter.flush();
  const header = {
    id: live.tapeId ?? "killcam",
    kind: "room",
    createdAt: Date.now(),
    wire: live.wire,
    ...(live.messages && { messages: true as const }),
  } as const;
  const { timeline } = live.segmenter.window;
  const messages = live.messages?.between(range.fromTick, range.toTick, live.headTick);
  const recent = { timeline, load: decodeTaped, header, markers: live.markers, messages };
  return prepareKillcams(recent, range);
}

/** The last seconds of a live match, as a tape of what one player was allowed to see. Nothing if they have gone. */
export function clipOf(
  live: LiveHistory,
  seconds: number,
  viewer: Viewer,
): Promise<Uint8Array | undefined> {
  const range = { fromTick: live.tickAt(live.headMs - seconds * 1000), toTick: live.headTick };
  let queue = queues.get(live);
  if (!queue) queues.set(live, (queue = new KillcamQueue()));
  const key = [live.take, range.fromTick, range.toTick].join();
  return queue.add(key, viewer, () => prepare(live, range));
}
