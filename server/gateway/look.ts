import type { Secrets } from "../../shared/admin.js";
import { concatBytes } from "../../shared/bytes.js";
import { DoOverError } from "../../shared/errors.js";
import { collect, copyOf } from "../../shared/playback/copy.js";
import { makeKillcam, recentMoments, type RecentTicks } from "../../shared/playback/killcam.js";
import { WorldWriter } from "../../shared/playback/world-writer.js";
import type { TapeHeader } from "../../shared/tape/facts.js";
import type { TapeFile } from "../../shared/tape/file.js";
import type { LiveHistory } from "../history/live-history.js";
import { decodeTaped, type WindowPart } from "../history/rewind-window.js";
import { start, wait, type Task } from "../scheduling/task.js";

// A look is a small tape of the stretch around one tick, made for a referee to play in private.

/** Shorter for a live match, because its own process makes the copy. */
const LIVE_MS = 60_000;
const STORED_MS = 300_000;
/** Where ticks are far apart, as moves are, a look reaches at least this many to either side. */
const LEAST_TICKS = 200;
const MOST_AT_ONCE = 4;

type Range = { fromTick: number; toTick: number };

interface Ticks {
  readonly firstTick: number;
  readonly headTick: number;
  timeAt(tick: number): number | Promise<number>;
  tickAt(timeMs: number): number | Promise<number>;
}

let underWay = 0;

async function limited(make: () => Promise<Uint8Array>): Promise<Uint8Array> {
  if (underWay >= MOST_AT_ONCE)
    throw new DoOverError("rate_limited", "Too many looks are being prepared. Try again soon.");
  underWay++;
  try {
    return await make();
  } finally {
    underWay--;
  }
}

/** `lengthMs` of play with the tick in its middle, or as near to that as the ends allow. */
function* stretchAround(ticks: Ticks, wanted: number, lengthMs: number): Task<Range> {
  const clamp = (tick: number): number => Math.max(ticks.firstTick, Math.min(tick, ticks.headTick));
  const tick = clamp(wanted);
  const firstMs = yield* wait(ticks.timeAt(ticks.firstTick));
  const headMs = yield* wait(ticks.timeAt(ticks.headTick));
  const atMs = yield* wait(ticks.timeAt(tick));
  const fromMs = Math.max(firstMs, Math.min(atMs - lengthMs / 2, headMs - lengthMs));
  return {
    fromTick: clamp(Math.min(yield* wait(ticks.tickAt(fromMs)), tick - LEAST_TICKS)),
    toTick: clamp(Math.max(yield* wait(ticks.tickAt(fromMs + lengthMs)), tick + LEAST_TICKS)),
  };
}

async function wholeCopy(recent: RecentTicks<WindowPart>, range: Range): Promise<Uint8Array> {
  const { ends, moments } = recentMoments(recent, range);
  const chunks: Uint8Array[] = [];
  const writer = new WorldWriter(recent.header, (bytes) => chunks.push(bytes));
  for await (const moment of moments) await writer.add(moment);
  for (const { label, tick, timeMs } of recent.markers) {
    if (tick >= ends[0] && tick <= ends[1])
      writer.fact({ kind: "marker", label, take: 1, tick, timeMs });
  }
  await writer.end();
  return concatBytes(chunks);
}

/** It is made from the window, so it reaches the present tick and needs no store. The window is read before this returns. */
export function lookAtMatch(
  live: LiveHistory,
  tick: number,
  secrets: Secrets | undefined,
): Promise<Uint8Array> {
  return limited(() => {
    const { segmenter, journal } = live;
    segmenter.flush();
    const ticks: Ticks = {
      firstTick: segmenter.oldestTick,
      headTick: segmenter.headTick,
      timeAt: (at) => segmenter.timeAt(at),
      tickAt: (timeMs) => segmenter.tickAt(timeMs),
    };
    const { fromTick, toTick } = start(stretchAround(ticks, tick, LIVE_MS)) as Range;
    const header: TapeHeader = {
      id: live.tapeId ?? "look",
      kind: "room",
      createdAt: Date.now(),
      ...(journal.restorePointMs > 0 && { restorePointMs: journal.restorePointMs }),
    };
    const { timeline } = segmenter.window;
    const recent = { timeline, load: decodeTaped, header, markers: live.markers };
    return secrets === "full"
      ? wholeCopy(recent, { fromTick: segmenter.restorePointBefore(fromTick), toTick })
      : makeKillcam(recent, { fromTick, toTick }, secrets?.player);
  });
}

export function lookAtTape(
  file: TapeFile,
  { tick, take }: { tick: number; take?: number },
  secrets: Secrets | undefined,
): Promise<Uint8Array> {
  return limited(async () => {
    const timeline = file.timeline(take);
    const ticks: Ticks = {
      firstTick: timeline.parts[0].fromTick,
      headTick: timeline.last.toTick,
      timeAt: (at) => file.timeAt(timeline.clamp(at), take),
      tickAt: (timeMs) => file.tickAt(timeMs, take),
    };
    const range = await start(stretchAround(ticks, tick, STORED_MS));
    const audience = secrets === "full" ? {} : (secrets ?? { public: true });
    return collect(copyOf(file, { ...range, take, ...audience }));
  });
}
