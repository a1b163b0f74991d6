import type { TapeFile } from "../tape/file.js";
import type { Change } from "../world/diff.js";
import { decodeMessage, sentMessageOf, type TapeMessage } from "./messages.js";
import { keeper, notesIn, type TapeEvent } from "./notes.js";
import { boundsOf, type TickRange } from "./range.js";

/** What happened on the way to one tick. */
export interface TickReport {
  tick: number;
  /** Match time. */
  timeMs: number;
  /** Match time since the tick before; 0 at the first. */
  deltaMs: number;
  /** What was created (`add`), removed and changed. Empty at the first tick. */
  changes: Change[];
  events: TapeEvent[];
  inputs: TapeEvent[];
  /** What the room sent. Only a tape that was made with `recordMessages` has this. */
  messages?: TapeMessage[];
  /** How long the game's step ran. 0 when under 0.05 ms, or not recorded. */
  stepMs: number;
  /** Milliseconds in each named span. */
  spans: Record<string, number>;
}

export interface SpanStats {
  /** How many times it took long enough to be recorded. */
  count: number;
  totalMs: number;
  maxMs: number;
  /** Where it took longest. */
  maxTick: number;
}

/** Totals over some ticks of one take. */
export interface TapeStats {
  fromTick: number;
  toTick: number;
  durationMs: number;
  /** How many there were of each name. */
  events: Record<string, number>;
  inputs: Record<string, number>;
  /** By type. Only a tape that was made with `recordMessages` has this. */
  messages?: Record<string, number>;
  /** By name. The game's whole step is `step`. */
  spans: Record<string, SpanStats>;
}

const add = (totals: Map<string, number>, name: string, amount: number): unknown =>
  totals.set(name, (totals.get(name) ?? 0) + amount);

const millisecondsOf = (data: unknown): number => (typeof data === "number" ? data : 0);

export async function reportOn(
  file: TapeFile,
  tick: number,
  take: number | undefined,
  changesSince: (tick: number) => Promise<Change[]>,
): Promise<TickReport> {
  const timeline = file.timeline(take);
  const part = timeline.parts[timeline.locate(tick)];
  const follows = timeline.clamp(tick - 1) === tick - 1;
  const timeMs = await file.timeAt(tick, take);
  let deltaMs = 0;
  if (follows) {
    // A keyframe may share its tick with the segment before it, which knows the tick's length.
    const led = timeline.parts.findLast((p) => p.fromTick < tick && tick <= p.toTick) ?? part;
    deltaMs =
      led.kind === "segment"
        ? (await file.load([led]))[0].deltasMs[tick - led.fromTick]
        : timeMs - (await file.timeAt(tick - 1, take));
  }
  const events: TapeEvent[] = [];
  const inputs: TapeEvent[] = [];
  const messages: TapeMessage[] = [];
  const keep = keeper();
  const totals = new Map<string, number>();
  for await (const note of notesIn(file, { fromTick: tick, toTick: tick, take })) {
    if (note.kind === "span") add(totals, note.name, millisecondsOf(note.data));
    else if (note.kind === "message") messages.push(decodeMessage(sentMessageOf(note)));
    else (note.kind === "event" ? events : inputs).push(keep(note));
  }
  const { step: stepMs = 0, ...spans } = Object.fromEntries(totals);
  const changes = follows ? await changesSince(tick - 1) : [];
  const sent = file.contents.header.messages && { messages };
  return { tick, timeMs, deltaMs, changes, events, inputs, ...sent, stepMs, spans };
}

export async function statsOf(file: TapeFile, range: TickRange): Promise<TapeStats> {
  const timeline = file.timeline(range.take);
  const [fromTick, toTick] = boundsOf(timeline, range).map((tick) => timeline.clamp(tick));
  const counts = {
    event: new Map<string, number>(),
    input: new Map<string, number>(),
    message: new Map<string, number>(),
  };
  const spans = new Map<string, SpanStats>();
  for await (const { kind, name, data, tick } of notesIn(file, range)) {
    if (kind !== "span") {
      add(counts[kind], name, 1);
      continue;
    }
    const ms = millisecondsOf(data);
    const span = spans.get(name) ?? { count: 0, totalMs: 0, maxMs: ms, maxTick: tick };
    span.count++;
    span.totalMs += ms;
    if (ms > span.maxMs) [span.maxMs, span.maxTick] = [ms, tick];
    spans.set(name, span);
  }
  return {
    fromTick,
    toTick,
    durationMs: (await file.timeAt(toTick, range.take)) - (await file.timeAt(fromTick, range.take)),
    events: Object.fromEntries(counts.event),
    inputs: Object.fromEntries(counts.input),
    ...(file.contents.header.messages && { messages: Object.fromEntries(counts.message) }),
    spans: Object.fromEntries(spans),
  };
}
