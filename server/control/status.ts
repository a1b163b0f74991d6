import type { Status } from "../../shared/protocol.js";
import type { History } from "../history/history.js";
import type { Autoplay } from "./autoplay.js";
import { nearestMarker } from "./markers.js";
import type { Scrubber } from "./scrubber.js";
import type { StateData } from "./states.js";

/** The history that the status is about. */
export function historyOf(stateData: StateData): History | undefined {
  if (stateData.state === "idle") return undefined;
  return stateData.state === "reviewing" ? stateData.loaded : stateData.live;
}

export function statusOf(
  stateData: StateData,
  scrubber: Scrubber,
  autoplay: Autoplay,
  by: string | null,
): Status {
  const live = stateData.state === "idle" ? undefined : stateData.live;
  const history = historyOf(stateData);
  // While `redo` restores the old head, the match is paused and the shown position lies past its head.
  const isRedoing = stateData.state === "paused" && scrubber.history !== undefined;
  const shown = isRedoing || stateData.state === "scrubbing" || stateData.state === "reviewing";
  const tick = shown ? scrubber.tick : (history?.headTick ?? 0);
  const timeMs = shown ? scrubber.timeMs : (history?.headMs ?? 0);

  const markers = history?.markers ?? [];
  const countdown = stateData.state === "paused" ? stateData.countdown : undefined;
  return {
    state: stateData.state,
    tick,
    headTick: isRedoing ? tick : (history?.headTick ?? 0),
    oldestTick: history?.oldestTick ?? 0,
    timeMs,
    headTimeMs: isRedoing ? timeMs : (history?.headMs ?? 0),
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
    ...(shown && { warnings: scrubber.warnings.map((warning) => ({ ...warning })) }),
  };
}
