import { ByteReader, ByteWriter, malformed } from "../bytes.js";
import { limits } from "../limits.js";
import type { Steps } from "../steps.js";
import { readStreams, writeBlocks } from "../timeline/blocks.js";
import { repaired, simplified } from "./pack-exact.js";
import { packMade, unpack } from "./pack.js";

/**
 * Something that happened on the way to a tick, after the tick before it:
 * - `event`: the game's `event(name, data)`;
 * - `input`: something that reached the room from outside;
 * - `span`: how many milliseconds the step, or a named part of it, took;
 * - `message`: something that the room sent to its clients.
 */
export interface Note {
  kind: (typeof NOTE_KINDS)[number];
  tick: number;
  name: string;
  data: unknown;
}

const NOTE_KINDS = ["event", "input", "span", "message"] as const;

const MOST_STEP_BODIES = 1024;
/** A busy room has a `step` span in every tick, of only a few lengths, so each is encoded once. */
const stepBodies = new Map<unknown, Uint8Array>();

function bodyOf({ kind, name, data }: Note): Uint8Array {
  const isStep = kind === "span" && name === "step" && typeof data === "number";
  const known = isStep ? stepBodies.get(data) : undefined;
  if (known) return known;
  // These hold the game's own values. Any other input came as MessagePack in the first place.
  const isExact = kind === "event" || (kind === "input" && name === "answer");
  const body = packMade(() => {
    const { value, repairs } = isExact ? simplified(data) : { value: data, repairs: [] };
    return repairs.length > 0 ? [name, value, repairs] : [name, value];
  }, `The ${kind} "${name}"`);
  if (isStep && stepBodies.size < MOST_STEP_BODIES) stepBodies.set(data, body);
  return body;
}

const dataOf = (body: unknown[]): unknown =>
  body.length > 2 ? repaired(body[1], body[2]) : body[1];

/** An event's data as a tape would give it back. It throws for what no tape can hold. */
export const asRecorded = (name: string, data: unknown): unknown =>
  dataOf(unpack(bodyOf({ kind: "event", tick: 0, name, data })) as unknown[]);

/** Collects notes in order of tick. Each is encoded at once, so later changes do not reach it. */
export class NotesBuilder {
  fromTick = 0;
  toTick = 0;
  private readonly out = new ByteWriter();

  get byteLength(): number {
    return this.out.length;
  }

  add(note: Note): void {
    const { kind, tick } = note;
    const bytes = bodyOf(note);
    if (this.out.length === 0) this.fromTick = this.toTick = tick;
    this.out.byte(NOTE_KINDS.indexOf(kind));
    this.out.uint(tick - this.toTick);
    this.out.sized(bytes);
    this.toTick = tick;
  }

  *seal(): Steps<Uint8Array> {
    const out = new ByteWriter();
    yield* writeBlocks(out, this.out.bytes());
    return out.bytes();
  }
}

/** A note as it was read, with about how much memory it takes. */
export type ReadNote = Note & { memoryBytes: number };

export async function readNotes(body: Uint8Array, fromTick: number): Promise<ReadNote[]> {
  return parseNotes((await readStreams(body, 1))[0], fromTick);
}

/** Reads the inflated stream of a record of notes. */
export function parseNotes(stream: Uint8Array, fromTick: number): ReadNote[] {
  const input = new ByteReader(stream);
  if (input.remaining > limits.notesBytes) throw malformed("its notes are too long");
  const notes: ReadNote[] = [];
  let memoryBytes = 0;
  let total = 0;
  const spend = (bytes: number): void => {
    total += memoryBytes = bytes;
    if (total > limits.readingBytes) throw malformed("its notes hold too many values");
  };
  for (let tick = fromTick, count = 0; input.remaining > 0; count++) {
    if (count === limits.entries) throw malformed("it holds too many notes");
    const kind = NOTE_KINDS[input.byte()];
    tick += input.uint();
    const pair = unpack(input.sized(), spend);
    if (!Array.isArray(pair) || typeof pair[0] !== "string") throw malformed("a note has no name");
    // A kind that a later release added is passed over: no note changes a recorded world.
    if (kind) notes.push({ kind, tick, name: pair[0], data: dataOf(pair), memoryBytes });
  }
  return notes;
}
