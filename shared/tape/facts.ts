import { malformed } from "../bytes.js";
import type { ErrorCode } from "../errors.js";
import type { Warning } from "../protocol.js";
import { unpack } from "./pack.js";
import type { TapeWire } from "./wire.js";

/** The first record of a tape. */
export interface TapeHeader {
  id: string;
  /** A Colyseus room, any other world, or only the inputs of a simulation. */
  kind: "room" | "world" | "inputs";
  /** Milliseconds since 1970. */
  createdAt: number;
  roomId?: string;
  roomName?: string;
  metadata?: unknown;
  /** The tape and tick that this match went on from, or that this copy was cut from. `take` is set for a discarded one. */
  parent?: { id: string; tick: number; take?: number };
  /** The tape whose records this one begins with a copy of, the tick at which its match was resumed, and the room in which it began. */
  continues?: { id: string; tick: number; roomId?: string };
  /** Set on a copy that holds only what a player may see. */
  public?: boolean;
  /** Set if the world was compared whole only this often. It makes the tape one of version 2. */
  restorePointMs?: number;
  /** Set if what the room sent is among the notes. */
  messages?: true;
  /** What a replay starts from: the seed, the room's options and so on. */
  setup?: Record<string, unknown>;
  /** For a room whose state is a Schema. Older tapes lack it. */
  wire?: TapeWire;
}

interface Placed {
  take: number;
  tick: number;
  timeMs: number;
}

/** One command, accepted or refused, or a summary of several refusals. */
export interface AuditEntry {
  /** Milliseconds since 1970. */
  at: number;
  by: string;
  command: string;
  fromTick: number;
  toTick: number;
  /** Why it was refused. */
  refused?: ErrorCode;
  /** How many refusals this entry stands for, when more than one. */
  count?: number;
  /** For a commit: what it did not put back. */
  warnings?: Warning[];
}

/** Something small about the whole match. Facts are repeated in the index. */
export type Fact =
  | ({ kind: "marker"; label: string; barrier?: boolean } & Placed)
  /** `redoes` is the discarded take whose records this one begins with a copy of. */
  | ({ kind: "take"; by: string; at: number; seed?: number; redoes?: number } & Placed)
  | ({ kind: "error"; name: string; message: string; stack?: string } & Placed)
  | { kind: "name"; name: string }
  /** The recording ended, in this take. */
  | { kind: "end"; take: number; at: number }
  /** A side has used one pause of its quota. */
  | { kind: "pause"; side: string }
  /** What the `role` and `team` options last said of someone. */
  | { kind: "member"; identity: string; role: string; side: string }
  /** A copy for one player also has their first `sessionId` in it. */
  | { kind: "player"; identity: string; sessionId?: string }
  /** Keys that replace those of the header's `metadata`, or add to them. */
  | { kind: "metadata"; data: Record<string, unknown> }
  | ({ kind: "audit" } & AuditEntry);

const PLACED = { take: "number", tick: "number", timeMs: "number" };
const FIELDS: Record<string, Record<string, string>> = {
  marker: { label: "string", ...PLACED },
  take: { by: "string", at: "number", ...PLACED },
  error: { name: "string", message: "string", ...PLACED },
  name: { name: "string" },
  end: { take: "number", at: "number" },
  pause: { side: "string" },
  member: { identity: "string", role: "string", side: "string" },
  player: { identity: "string" },
  metadata: { data: "object" },
  audit: { at: "number", by: "string", command: "string", fromTick: "number", toTick: "number" },
};

function checkFields(value: unknown, fields: Record<string, string>, what: string): void {
  for (const [name, type] of Object.entries(fields)) {
    const field = (value as Record<string, unknown> | null)?.[name];
    if (typeof field !== type.replace("?", "") && !(type.endsWith("?") && field === undefined)) {
      throw malformed(`the ${name} of ${what} is not a ${type.replace("?", "")}`);
    }
  }
}

/** A fact of a kind that a later release added is kept as it is: none changes a recorded world. */
export function checkFact(value: unknown): Fact {
  checkFields(value, { kind: "string" }, "a fact");
  const { kind } = value as Fact;
  if (Object.hasOwn(FIELDS, kind)) checkFields(value, FIELDS[kind], `a ${kind}`);
  return value as Fact;
}

export function readHeader(payload: Uint8Array): TapeHeader {
  const header = unpack(payload);
  const names = { roomId: "string?", roomName: "string?", restorePointMs: "number?" };
  checkFields(
    header,
    { id: "string", kind: "string", createdAt: "number", ...names },
    "the header",
  );
  return header as TapeHeader;
}
