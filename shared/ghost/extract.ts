import { DoOverError } from "../errors.js";
import { limits } from "../limits.js";
import { findPositions, type Positioned } from "../playback/positions.js";
import type { FrameOptions, Tape } from "../playback/tape.js";
import { foldLabel, nearest } from "../suggest.js";
import { formatPath, parsePath, type Path } from "../world/path.js";
import type { Ghost } from "./ghost.js";
import { GhostRecorder, type GhostSampling } from "./recorder.js";

export type ExtractOptions = Omit<FrameOptions, "step"> &
  GhostSampling & {
    /** Names the parts of things that are rows, or have other field names: `"ships: id,x,y"`. */
    coordinates?: string;
  };

const SHOWN = 8;

function nothingFound(wanted: string | undefined, seen: Set<string>): DoOverError {
  if (wanted === undefined || seen.size === 0) {
    const message = `Nothing in these ticks has a position, such as x and y. If things are rows, name their coordinates, as in "ships: id,x,y".`;
    return new DoOverError("no_path", message);
  }
  const close = nearest(wanted, seen, SHOWN);
  const shown = (close.length > 0 ? close : [...seen].slice(0, SHOWN)).join(", ");
  const more = close.length === 0 && seen.size > SHOWN ? ` and ${seen.size - SHOWN} more` : "";
  return new DoOverError("no_path", `Nothing at ${wanted} has a position. Try ${shown}${more}.`);
}

/** Whether a thing is at or under a path, or is called that. */
function matcher(path: Path): (thing: Positioned) => boolean {
  const keys = path.map(String);
  const text = formatPath(keys);
  const label = foldLabel(keys.join("."));
  return (thing) =>
    thing.key === text ||
    keys.every((key, i) => key === String(thing.path[i])) ||
    foldLabel(thing.label) === label;
}

/**
 * A ghost for everything in a tape that has a position or, with `path`, for what is at or under
 * that path or has that label. They come in order of appearance.
 */
export async function extractGhosts(
  tape: Tape,
  options: ExtractOptions & { path?: string | Path } = {},
): Promise<Ghost[]> {
  const { intervalMs } = options;
  const path = typeof options.path === "string" ? parsePath(options.path) : options.path;
  const matches = matcher(path ?? []);
  const recorders = new Map<string, { recorder: GhostRecorder; label: string; tick: number }>();
  const others = new Set<string>();
  let frames = 0;
  for await (const { tick, timeMs, state } of tape.frames({ ...options, step: 1 })) {
    for (const thing of findPositions(state, Infinity, options.coordinates)) {
      const { key, label } = thing;
      let track = recorders.get(key);
      if (!track && !matches(thing)) {
        if (others.size < 5000) others.add(key);
        continue;
      }
      track ??= { recorder: new GhostRecorder({ intervalMs }), label, tick: tick - 1 };
      recorders.set(key, track);
      const { recorder } = track;
      frames -= recorder.size;
      if (track.tick < tick - 1) recorder.record(null, timeMs, tick - 1);
      recorder.record(thing, timeMs, tick);
      track.tick = tick;
      track.label = label;
      if ((frames += recorder.size) > limits.ghostFrames) {
        const message = `These ghosts have over ${limits.ghostFrames} frames. Choose a path, fewer ticks or a longer interval.`;
        throw new DoOverError("limit", message);
      }
    }
  }
  if (recorders.size === 0) throw nothingFound(path && formatPath(path), others);
  const tapeId = tape.info.id;
  return [...recorders].map(([key, { recorder, label }]) => ({
    ...recorder.finish(),
    label,
    source: { tapeId, key },
  }));
}

/** The ghost of the one thing at a path, such as `cars.ana`, or with that label. */
export async function extractGhost(
  tape: Tape,
  path: string | Path,
  options: ExtractOptions = {},
): Promise<Ghost> {
  const ghosts = await extractGhosts(tape, { ...options, path });
  const text = formatPath((typeof path === "string" ? parsePath(path) : path).map(String));
  const keyOf = (ghost: Ghost): string => formatPath(parsePath(ghost.source?.key ?? ""));
  const found = ghosts.length === 1 ? ghosts[0] : ghosts.find((ghost) => keyOf(ghost) === text);
  if (found) return found;
  const keys = ghosts.slice(0, SHOWN).map((ghost) => ghost.source?.key);
  const message = `${text} could be any of ${ghosts.length} things. Choose one, such as ${keys.join(", ")}.`;
  throw new DoOverError("no_path", message);
}
