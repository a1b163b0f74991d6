import { malformed } from "../bytes.js";
import type { TapeFile } from "../tape/file.js";
import type { Note } from "../tape/notes.js";
import { unpack } from "../tape/pack.js";
import { memoryMeter, notesIn } from "./notes.js";
import type { TickRange } from "./range.js";

/** Something that the room broadcast or sent on the way to `tick`. */
export interface TapeMessage {
  tick: number;
  type: string | number;
  /** What the SDK's `onMessage` was given. */
  data: unknown;
  /** The identities of the players that it was sent to. Absent if it was sent to everyone. */
  to?: string[];
}

export interface MessageQuery extends TickRange {
  /** Only those of this type. */
  type?: string | number;
  /** Stop after this many. */
  limit?: number;
}

/** A message as it went over the wire. */
export interface SentMessage {
  tick: number;
  type: string | number;
  /** What follows the type in its frame: MessagePack, or nothing if it had no data. */
  payload: Uint8Array;
  /** It was sent as bytes, and `payload` is those. */
  raw?: boolean;
  to?: string[];
  /** It was sent after its tick's patch. Any other message reaches a client before that. */
  afterPatch?: boolean;
  /** In a room with no step loop, where the next tick may be far off: the match time since the last. */
  ms?: number;
}

export function noteOf({ tick, type, ...body }: SentMessage): Note {
  const data = typeof type === "number" ? { ...body, numeric: true } : body;
  return { kind: "message", tick, name: String(type), data };
}

export function sentMessageOf({
  tick,
  name,
  data,
  isLate,
}: Note & { isLate?: boolean }): SentMessage {
  const { payload, numeric, raw, to, afterPatch, ms } = Object(data) as Record<string, unknown>;
  const isAudience = Array.isArray(to) && to.every((one) => typeof one === "string");
  if (!(payload instanceof Uint8Array) || !(to === undefined || isAudience))
    throw malformed(`a message at tick ${tick} has no payload, or a bad audience`);
  return {
    tick,
    type: numeric === true ? Number(name) : name,
    payload,
    ...(raw === true && { raw }),
    ...(isAudience && { to }),
    ...(afterPatch === true && { afterPatch }),
    ...(typeof ms === "number" && !isLate && { ms }),
  };
}

/** `spend` is told about how much memory the data will take. */
export function decodeMessage(sent: SentMessage, spend?: (bytes: number) => void): TapeMessage {
  const { tick, type, payload, raw, to } = sent;
  const data = raw
    ? new Uint8Array(payload)
    : payload.length > 0
      ? unpack(payload, spend)
      : undefined;
  return { tick, type, data, ...(to && { to }) };
}

/** About how much memory it takes. */
const bytesOf = ({ payload, to = [] }: SentMessage): number =>
  256 + payload.length + to.length * 64;

/** Whether a player was sent a message. With no identity, whether everyone was. */
export const isFor = ({ to }: Pick<SentMessage, "to">, identity: string | undefined): boolean =>
  !to || (identity !== undefined && to.includes(identity));

/** The messages of a range, in the order that they were sent. */
export async function* messagesIn(file: TapeFile, range: TickRange): AsyncGenerator<SentMessage> {
  if (!file.contents.header.messages) return;
  for await (const note of notesIn(file, range)) {
    if (note.kind === "message") yield sentMessageOf(note);
  }
}

/** Reads a take's messages a stretch at a time, for one who asks for a few ticks after another. */
export class MessageReader {
  private held = { fromTick: 0, toTick: -1, messages: [] as SentMessage[] };

  constructor(
    private readonly file: TapeFile,
    private readonly take = file.lastTake,
  ) {}

  /** Gives them at once if they are at hand. */
  between(fromTick: number, toTick: number): SentMessage[] | Promise<SentMessage[]> {
    if (!this.file.contents.header.messages || fromTick > toTick) return [];
    const among = ({ messages }: typeof this.held): SentMessage[] =>
      messages.filter(({ tick }) => tick >= fromTick && tick <= toTick);
    if (fromTick >= this.held.fromTick && toTick <= this.held.toTick) return among(this.held);
    return this.fetch(fromTick, toTick).then(among);
  }

  private async fetch(fromTick: number, wanted: number): Promise<typeof this.held> {
    const { file, take } = this;
    const timeline = file.timeline(take);
    const toTick = Math.max(wanted, timeline.parts[timeline.locate(timeline.clamp(wanted))].toTick);
    const messages: SentMessage[] = [];
    const spend = memoryMeter();
    for await (const sent of messagesIn(file, { fromTick, toTick, take })) {
      spend(bytesOf(sent), "message", sent.tick);
      messages.push(sent);
    }
    return (this.held = { fromTick, toTick, messages });
  }
}

export async function listMessages(file: TapeFile, query: MessageQuery): Promise<TapeMessage[]> {
  const { type, limit = Infinity } = query;
  const found: TapeMessage[] = [];
  const spend = memoryMeter();
  for await (const sent of messagesIn(file, query)) {
    if (found.length >= limit) break;
    if (type !== undefined && String(sent.type) !== String(type)) continue;
    const counted = (bytes: number): void => spend(bytes, "message", sent.tick);
    counted(bytesOf(sent));
    found.push(decodeMessage(sent, counted));
  }
  return found;
}
