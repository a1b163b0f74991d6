import type { Status } from "../../shared/protocol.js";
import { nearestMarker } from "./markers.js";
import type { StateData } from "./states.js";
import type { Autoplay } from "./autoplay.js";
import type { Scrubber } from "./scrubber.js";

export function statusOf(
  stateData: StateData,
  scrubber: Scrubber,
  autoplay: Autoplay,
  by: string | null,
): Status {
  const live = stateData.state === "idle" ? undefined : stateData.live;
  const history = stateData.state === "reviewing" ? stateData.loaded : live;
  const shown = stateData.state === "scrubbing" || stateData.state === "reviewing";
  const tick = shown ? scrubber.tick : (history?.headTick ?? 0);
  const markers = history?.markers ?? [];
  const countdown = stateData.state === "paused" ? stateData.countdown : undefined;
  return {
    state: stateData.state,
    tick,
    headTick: history?.headTick ?? 0,
    oldestTick: history?.oldestTick ?? 0,
    timeMs: shown ? scrubber.timeMs : (history?.headMs ?? 0),
    headTimeMs: history?.headMs ?? 0,
    oldestTimeMs: history?.oldestMs ?? 0,
    markers: markers.map((marker) => ({ ...marker })),
    nearestMarker: nearestMarker(markers, tick)?.label ?? null,
    take: history?.take ?? 1,
    pausedBy: "pausedBy" in stateData ? stateData.pausedBy : null,
    by,
    playing: autoplay.playing,
    speed: autoplay.speed,
    durableTick:
      stateData.state === "reviewing" ? stateData.loaded.headTick : (live?.tape?.durableTick ?? -1),
    resumeInMs: countdown ? Math.max(0, Math.ceil(countdown.endsAt - performance.now())) : null,
    loading: scrubber.loading,
    tapeId: history?.tapeId ?? null,
    ...(history === live && live?.barrier && { barrier: { ...live.barrier } }),
  };
}
