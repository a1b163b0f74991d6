import type { Marker, Status } from "../protocol.js";
import { markersUpTo } from "./commands.js";
import type { Edge } from "./edge.js";
import type { Feed } from "./feed.js";

/** Where a feed stands. It says nothing of what lies past the edge. */
export function statusOf(feed: Feed, edge: Edge | undefined, delaySeconds?: number): Status {
  const first = edge?.tape.file.timeline(edge.take).parts[0];
  const markers = edge ? markersUpTo(edge) : [];
  const tick = Math.max(feed.tick, 0);
  const nearer = (best: Marker, marker: Marker): Marker =>
    Math.abs(best.tick - tick) < Math.abs(marker.tick - tick) ? best : marker;
  const live =
    edge?.live ??
    (edge || delaySeconds === undefined ? undefined : { delaySeconds, paused: false });
  const { motion, doOver } = feed;
  return {
    state: "reviewing",
    tick,
    headTick: edge?.tick ?? 0,
    oldestTick: first?.fromTick ?? 0,
    timeMs: feed.timeMs,
    headTimeMs: edge?.timeMs ?? 0,
    oldestTimeMs: first?.fromMs ?? 0,
    markers,
    nearestMarker: markers.length > 0 ? markers.reduce(nearer).label : null,
    take: edge?.take ?? 1,
    pausedBy: null,
    by: null,
    playing: motion !== "paused",
    speed: feed.speed,
    durableTick: edge?.tick ?? -1,
    resumeInMs: null,
    loading: !feed.tape,
    // With its id, a live match's tape could be asked for elsewhere, with no delay.
    tapeId: edge && !live ? edge.tape.file.contents.header.id : null,
    ...(live && {
      live: { ...live, following: motion === "following", ...(doOver && { doOver }) },
    }),
  };
}
