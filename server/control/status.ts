import type { Status } from "../../shared/protocol.js";
import { nearestMarker } from "./markers.js";
import type { Phase } from "./states.js";
import type { Playback } from "./autoplay.js";
import type { Stage } from "./scrubber.js";

export function statusOf(
  phase: Phase,
  stage: Stage,
  playback: Playback,
  by: string | null,
): Status {
  const session = phase.state === "idle" ? undefined : phase.session;
  const reel = phase.state === "reviewing" ? phase.review : session;
  const shown = phase.state === "scrubbing" || phase.state === "reviewing";
  const tick = shown ? stage.tick : (reel?.headTick ?? 0);
  const markers = reel?.markers ?? [];
  const countdown = phase.state === "paused" ? phase.countdown : undefined;
  return {
    state: phase.state,
    tick,
    headTick: reel?.headTick ?? 0,
    oldestTick: reel?.oldestTick ?? 0,
    timeMs: shown ? stage.timeMs : (reel?.headMs ?? 0),
    headTimeMs: reel?.headMs ?? 0,
    oldestTimeMs: reel?.oldestMs ?? 0,
    markers: markers.map((marker) => ({ ...marker })),
    nearestMarker: nearestMarker(markers, tick)?.label ?? null,
    take: reel?.take ?? 1,
    pausedBy: "pausedBy" in phase ? phase.pausedBy : null,
    by,
    playing: playback.playing,
    speed: playback.speed,
    durableTick:
      phase.state === "reviewing" ? phase.review.headTick : (session?.tape?.durableTick ?? -1),
    resumeInMs: countdown ? Math.max(0, Math.ceil(countdown.endsAt - performance.now())) : null,
    loading: stage.loading,
    tapeId: reel?.tapeId ?? null,
    ...(reel === session && session?.barrier && { barrier: { ...session.barrier } }),
  };
}
