import { concatBytes } from "../bytes.js";
import { DoOverError } from "../errors.js";
import type { TapeFile } from "../tape/file.js";
import { markersOf } from "../tape/info.js";
import type { Part, Timeline } from "../timeline/timeline.js";
import { messagesIn } from "./messages.js";
import { writePublic } from "./public-copy.js";
import { boundsOf, ticksOf, type TickRange } from "./range.js";
import { RestorePoints } from "./restore-points.js";
import { walk } from "./walk.js";
import { WorldWriter } from "./world-writer.js";

export interface CopyOptions extends TickRange {
  /** Keep only what every client was sent. */
  public?: boolean;
  /** Keep only what the player with this identity was sent. */
  player?: string;
}

/** The first and last ticks that a timeline holds within a range. */
export function endsOf(timeline: Timeline<Part>, range: TickRange): [from: number, to: number] {
  const first = ticksOf(timeline, range).next();
  if (!first.done) return [first.value, timeline.clamp(boundsOf(timeline, range)[1])];
  const held = timeline.stretches().map(([from, to]) => `${from} to ${to}`);
  const wanted = `${range.fromTick ?? "the start"} to ${range.toTick ?? "the end"}`;
  throw new DoOverError("no_tick", `There are no ticks from ${wanted}. Ticks: ${held.join(", ")}.`);
}

async function* writeClip(
  file: TapeFile,
  [from, to]: [number, number],
  take = file.lastTake,
): AsyncGenerator<Uint8Array> {
  const { header, facts } = file.contents;
  const { parts, last } = file.timeline(take);
  const chunks: Uint8Array[] = [];
  const writer = new WorldWriter(
    { ...header, id: `${header.id}-clip-${from}-${to}`, parent: { id: header.id, tick: from } },
    (bytes) => chunks.push(bytes),
  );
  // What led up to the first tick is already in its world, and a replay would do it again.
  const since = from === parts[0].fromTick ? from : from + 1;
  const until = to === last.toTick ? to + 1 : to;
  const notes = file.notes(since, until, take);
  let note = await notes.next();
  for await (const moment of walk(file, { fromTick: from, toTick: to, take })) {
    await writer.add(moment);
    const through = moment.tick === to ? until : moment.tick;
    for (; !note.done && note.value.tick <= through; note = await notes.next()) {
      await writer.note(note.value);
    }
    if (chunks.length > 0) yield* chunks.splice(0);
  }
  for (const fact of facts) {
    if (["player", "member", "metadata"].includes(fact.kind)) writer.fact(fact);
    if (fact.kind !== "marker" && fact.kind !== "error") continue;
    const end = Math.min(fact.kind === "error" ? until : to, file.survivesUntil(fact.take, take));
    if (fact.tick >= from && fact.tick <= end) writer.fact({ ...fact, take: 1 });
  }
  await writer.end();
  yield* chunks;
}

/** Streams part of a tape, or what may be shown of it, as a tape of its own. */
export async function* copyOf(file: TapeFile, options: CopyOptions): AsyncGenerator<Uint8Array> {
  const { take, player } = options;
  // Naming a player who turns out to be missing must never give the whole tape away.
  if ("player" in options && typeof player !== "string") {
    throw new DoOverError("bad_argument", `A player is named by identity, not ${String(player)}.`);
  }
  const ends = endsOf(file.timeline(take), options);
  if (!options.public && player === undefined) {
    // A replay, or a match that goes on from the clip, needs its first tick whole.
    const from = await RestorePoints.of(file, take).before(ends[0]);
    return yield* writeClip(file, [Math.min(from, ends[0]), ends[1]], take);
  }
  const source = {
    header: file.contents.header,
    markers: markersOf(file, take),
    ends,
    moments: walk(file, options),
    messages: messagesIn(file, { fromTick: ends[0], toTick: ends[1], take }),
  };
  const chunks: Uint8Array[] = [];
  const steps = writePublic(source, [[{ identity: player, write: (bytes) => chunks.push(bytes) }]]);
  for (let isDone = false; !isDone; yield* chunks.splice(0))
    isDone = (await steps.next()).done === true;
}

export async function collect(chunks: AsyncIterable<Uint8Array>): Promise<Uint8Array> {
  const pieces: Uint8Array[] = [];
  for await (const chunk of chunks) pieces.push(chunk);
  return concatBytes(pieces);
}
