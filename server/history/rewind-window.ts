import { concatBytes } from "../../shared/bytes.js";
import { readStreamsNow } from "../../shared/timeline/blocks.js";
import { SEGMENT_STREAMS } from "../../shared/timeline/ops.js";
import { Segment, segmentCache } from "../../shared/timeline/segment.js";
import {
  TIME_SLACK_MS,
  Timeline,
  tickAtTime,
  timeOfTick,
  type Part,
} from "../../shared/timeline/timeline.js";
import type { Chunk } from "../graph/settled-chunks.js";

/** What sealing makes of a part: the half that also goes on the tape, and the redacted half. */
export interface SealedPart {
  taped: Uint8Array;
  redacted?: Uint8Array;
  /** Where each chunk of a keyframe lies in `taped`, in order. */
  chunks?: ReadonlyMap<Chunk, readonly [start: number, end: number]>;
}

export interface WindowPart extends Part {
  /** The length of each tick, from index 1. */
  readonly deltasMs: readonly number[];
  /** The ticks that were compared whole, in order. Unset if all were. */
  readonly restorePoints?: readonly number[] | undefined;
  /** Filled in once the part has been sealed. */
  readonly sealed: Partial<SealedPart>;
}

const PART_BYTES = 300;

function bytesOf({ sealed, deltasMs, restorePoints = [] }: WindowPart): number {
  return (
    PART_BYTES +
    (deltasMs.length + restorePoints.length) * 8 +
    (sealed.taped?.length ?? 0) +
    (sealed.redacted?.length ?? 0)
  );
}

function without({ taped, chunks }: SealedPart, skipped: ReadonlySet<Chunk>): Uint8Array {
  const pieces: Uint8Array[] = [];
  let from = 0;
  for (const [chunk, [start, end]] of chunks ?? []) {
    if (!skipped.has(chunk)) continue;
    pieces.push(taped.subarray(from, start));
    from = end;
  }
  return concatBytes([...pieces, taped.subarray(from)]);
}

const decode = (bytes: Uint8Array): Segment => new Segment(readStreamsNow(bytes, SEGMENT_STREAMS));

/** A part without its redacted half, which no client may have. */
export const decodeTaped = ({ sealed }: WindowPart): Segment => decode(sealed.taped as Uint8Array);

/** Both halves of a part, without the chunks that are `skipped`. */
export function decodePart(part: WindowPart, skipped?: ReadonlySet<Chunk>): Segment {
  const sealed = part.sealed as SealedPart;
  const segment = decode(skipped ? without(sealed, skipped) : sealed.taped);
  if (sealed.redacted) segment.absorb(decode(sealed.redacted));
  return segment;
}

/** The recent past of a live match, in memory and encoded as on the tape. */
export class RewindWindow {
  readonly timeline = new Timeline<WindowPart>();
  /** It only ever moves forward: the objects removed before it have been let go. */
  oldestTick = 0;
  private readonly cache = segmentCache<object>();
  private bytes: number | undefined;

  /** Read at every tick, and so added up only when the parts have changed. */
  get byteLength(): number {
    return (this.bytes ??= this.timeline.parts.reduce((sum, part) => sum + bytesOf(part), 0));
  }

  /** The first tick at which the oldest keyframe is no longer needed, if there is another. */
  get secondKeyframeTick(): number | undefined {
    const { parts } = this.timeline;
    return parts.find(({ kind, fromTick }) => kind === "keyframe" && fromTick > parts[0].fromTick)
      ?.fromTick;
  }

  /** Call it when a part has been sealed. */
  recount(): void {
    this.bytes = undefined;
  }

  /** The bytes since the last keyframe, which cannot be evicted until there is another. */
  get openBytes(): number {
    const { parts } = this.timeline;
    const since = parts.slice(this.timeline.keyframeBefore(parts.length - 1) + 1);
    return since.reduce((sum, part) => sum + bytesOf(part), 0);
  }

  readonly load = (part: WindowPart): Segment =>
    this.cache.get(part.sealed) ?? this.cache.add(part.sealed, decodePart(part));

  dropDecoded(): void {
    this.cache.clear();
  }

  timeAt(tick: number): number {
    const part = this.timeline.parts[this.timeline.locate(tick)];
    return timeOfTick(part, part.deltasMs, tick);
  }

  /** The last tick at or before a match time, or the first that is held. */
  tickAt(timeMs: number): number {
    const part = this.timeline.partAtTime(timeMs + TIME_SLACK_MS);
    return tickAtTime(part, part.deltasMs, timeMs + TIME_SLACK_MS);
  }

  /** The last tick up to this one that was compared whole. One is always held, from `oldestTick` on. */
  restorePointBefore(tick: number): number {
    const { parts } = this.timeline;
    for (let i = this.timeline.locate(tick); i >= 0; i--) {
      const { restorePoints, toTick } = parts[i];
      if (!restorePoints) return tick;
      const found = restorePoints.findLast((point) => point <= Math.min(tick, toTick));
      if (found !== undefined) return found;
    }
    return this.oldestTick;
  }

  /** The first from this tick on, unless that is still to be sealed. */
  restorePointAfter(tick: number): number | undefined {
    const { parts, last } = this.timeline;
    if (tick > last.toTick) return undefined;
    for (let i = this.timeline.locate(tick); i < parts.length; i++) {
      const { restorePoints, toTick } = parts[i];
      const found = restorePoints ? restorePoints.find((point) => point >= tick) : tick;
      if (found !== undefined && found <= toTick) return found;
    }
    return undefined;
  }

  /** Gives up what lies before a tick. The keyframe before it stays, with all that was built earlier. */
  evictBefore(tick: number): void {
    const { timeline } = this;
    this.oldestTick = tick = Math.max(tick, this.oldestTick);
    const index = timeline.locate(Math.min(tick, timeline.last.toTick));
    if (timeline.parts.splice(0, timeline.keyframeBefore(index)).length > 0) this.recount();
  }
}
