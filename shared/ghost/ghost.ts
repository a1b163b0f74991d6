import type { Pose } from "../playback/positions.js";

/** One kept moment of a ghost. */
export interface GhostFrame extends Pose {
  tick: number;
  timeMs: number;
  /** How far it has travelled, measured before any downsampling. */
  distance: number;
  /** It was absent between the frame before and this one. */
  gap?: true;
}

/** The path of one thing through a match. It is plain data, with at least one frame. */
export interface Ghost {
  label: string;
  /** The tape, and the thing in it, that it was extracted from. */
  source: { tapeId: string; key: string } | null;
  metadata: unknown;
  durationMs: number;
  distance: number;
  /** In order. All have the same shape of position, rotation and scale. */
  frames: GhostFrame[];
}

export function ghostOf(
  about: Pick<Ghost, "label" | "source" | "metadata">,
  frames: GhostFrame[],
): Ghost {
  const { label, source, metadata } = about;
  const last = frames[frames.length - 1];
  const durationMs = last.timeMs - frames[0].timeMs;
  return { label, source, metadata, durationMs, distance: last.distance, frames };
}
