import { MessageReader, type SentMessage } from "../../shared/playback/messages.js";
import type { Marker } from "../../shared/protocol.js";
import type { TapePart } from "../../shared/tape/entries.js";
import type { TapeFile } from "../../shared/tape/file.js";
import { markersOf, summaryOf } from "../../shared/tape/info.js";
import { isWhole } from "../../shared/tape/layout.js";
import { TimeSlicer } from "../../shared/time-slicer.js";
import { Cursor } from "../../shared/timeline/cursor.js";
import type { World } from "../../shared/world/node.js";
import { firstIdAfter } from "../rebuild/node-ids.js";
import type { EqualTick, HistoryContext } from "./context.js";
import { RewindLimit } from "./rewind-limit.js";
import type { WindowPart } from "./rewind-window.js";
import type { EarlierTicks } from "./segmenter.js";
import { beginsWithRoom } from "./tape-history.js";
import type { TapeOutput } from "./tape-output.js";

/** All that a recording needs to go on as the same match from a tick that another journal recorded. */
export interface Continuation extends EarlierTicks, EqualTick {
  /** It has the match so far. */
  readonly tape: TapeOutput | undefined;
  readonly by: string;
  /** The generator gets a new seed. */
  readonly reseeds?: boolean;
  /** The match's first tick, which says what `onCreate` made. */
  readonly start: { readonly first: World; readonly beginsWithRoom: boolean };
  readonly markers: readonly Marker[];
  /** What the room sent in the ticks of `parts`. */
  readonly messages: readonly SentMessage[];
  readonly barrier: Marker | undefined;
  readonly players: Iterable<string>;
  readonly name: string | null;
  readonly rewindLimit: RewindLimit;
}

export async function worldAt(file: TapeFile, tick: number): Promise<World> {
  const cursor = new Cursor(file.timeline());
  await file.seek(cursor, tick);
  return cursor.world;
}

/** As much of a tape before a tick as the window may hold. None, unless both have restore points or neither has. */
async function windowPartsOf(
  file: TapeFile,
  tick: number,
  { windowSeconds, windowBytes, restorePointMs }: HistoryContext["settings"],
): Promise<WindowPart[]> {
  const hasPoints = Boolean(file.contents.header.restorePointMs);
  if (hasPoints !== restorePointMs > 0) return [];
  const timeline = file.timeline();
  const last = timeline.locate(tick);
  const [unbrokenFrom] = timeline.stretches().findLast(([from]) => from <= tick) as [
    number,
    number,
  ];
  const sinceMs = (await file.timeAt(tick)) - windowSeconds * 1000;
  let first = last + 1;
  for (let i = last, bytes = 0; timeline.parts[i]?.fromTick >= unbrokenFrom; i--) {
    const { kind, size, fromMs } = timeline.parts[i];
    if ((bytes += size) > windowBytes / 2) break;
    if (kind === "keyframe") first = i;
    if (kind === "keyframe" && fromMs <= sinceMs) break;
  }
  const cursor = new Cursor(timeline);
  const slicer = new TimeSlicer();
  const parts: WindowPart[] = [];
  for await (const [, body] of file.bodies(timeline.parts.slice(first, last + 1))) {
    const part = timeline.parts[first + parts.length];
    const [{ deltasMs }] = await file.load([part]);
    const restorePoints: number[] | undefined = hasPoints ? [] : undefined;
    for (
      let at = part.fromTick + Number(part.kind === "segment");
      restorePoints && at <= part.toTick;
      at++
    ) {
      await file.seek(cursor, at);
      if (isWhole(cursor.world, at)) restorePoints.push(at);
      if (slicer.due) await slicer.rest();
    }
    parts.push({ ...part, deltasMs, restorePoints, sealed: { taped: Uint8Array.from(body) } });
    if (slicer.due) await slicer.rest();
  }
  return parts;
}

/** Above every id in the records from an offset on, discarded takes included. Ids go up as things are made. */
async function firstIdUnusedFrom(file: TapeFile, offset: number): Promise<number> {
  const slicer = new TimeSlicer();
  let next = 0;
  for (const entry of file.contents.entries) {
    if (entry.offset < offset || entry.kind === "notes" || entry.empty) continue;
    const [{ tracks }] = await file.load([entry as TapePart]);
    next = Math.max(next, firstIdAfter(tracks));
    if (slicer.due) await slicer.rest();
  }
  return next;
}

/** Reads what a match carries on from a tick of its tape. */
export async function readContinuation(
  file: TapeFile,
  tick: number,
  settings: HistoryContext["settings"],
): Promise<Omit<Continuation, "tape" | "by">> {
  const timeline = file.timeline();
  const { parts } = timeline;
  const { entries, facts } = file.contents;
  const first = await worldAt(file, parts[0].fromTick);
  const takes = [...entries, ...facts].map((one) => ("take" in one ? one.take : 0));
  const markers = markersOf(file).filter((marker) => marker.tick <= tick);
  const barrierTicks = facts.flatMap((fact) =>
    fact.kind === "marker" && fact.barrier ? fact : [],
  );
  const barrier = barrierTicks.findLast((fact) => fact.tick <= tick);
  const windowParts = await windowPartsOf(file, tick, settings);
  const earliest =
    parts[timeline.keyframeBefore(timeline.locate(windowParts[0]?.fromTick ?? tick))];
  const { players, name } = summaryOf(file);
  return {
    take: takes.reduce((most, take) => Math.max(most, take)) + 1,
    tick,
    timeMs: await file.timeAt(tick),
    world: await worldAt(file, tick),
    firstFreeId: Math.max(firstIdAfter(first), await firstIdUnusedFrom(file, earliest.offset)),
    parts: windowParts,
    messages: await new MessageReader(file, file.lastTake).between(
      windowParts[0]?.fromTick ?? tick,
      tick,
    ),
    start: { first, beginsWithRoom: beginsWithRoom(file, file.lastTake, first) },
    markers,
    barrier: barrier && { label: barrier.label, tick: barrier.tick, timeMs: barrier.timeMs },
    players,
    name,
    rewindLimit: new RewindLimit(),
  };
}
