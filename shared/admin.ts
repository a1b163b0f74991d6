import type { ErrorCode } from "./errors.js";
import type { ErrorMessage, Marker, Status, TapeSummary } from "./protocol.js";
import type { AuditEntry } from "./tape/facts.js";

// What `adminRoutes` and `<doover-console>` say to each other. docs/console.md lists the routes.

/** Someone in a live match. */
export interface Participant {
  identity: string;
  role: string;
  /** Their team, if the match has teams. */
  side?: string;
  /** False while their seat is held, or the match waits for them. */
  connected: boolean;
  /** Timed pauses that their side has left, under a quota. */
  pausesLeft?: number;
}

/** What a room says of its match, besides the status. */
export interface MatchDetails {
  /** Names the line of play. A do-over or a new recording changes it. Null while idle. */
  takeId: string | null;
  /** The first tick that can still be looked at. */
  firstTick: number;
  players: Participant[];
  /** What goes on its tape. */
  metadata: unknown;
  /** The latest entries, oldest first. Only when the one room is asked for. */
  audit?: AuditEntry[];
}

/** A room with DoOver, as the list shows it. If its process did not answer, `status` is null and the details are missing. */
export interface LiveMatch extends Partial<MatchDetails> {
  roomId: string;
  roomName: string;
  processId: string;
  clients: number;
  /** The room's matchmaking metadata. That of a private or unlisted room is a secret. */
  listing?: unknown;
  status: Status | null;
  /** The caller's name, as the status and the audit log give it. Only when the one room is asked for. */
  you?: string;
}

/** The match as a referee saw it. If it is no longer so, their request is refused with `stale`. */
export interface Seen {
  takeId?: string | null;
  /** The shown position. */
  tick?: number;
}

export interface CommandRequest extends Seen {
  command: string;
  /** For the audit log. */
  reason?: string;
}

/** A refusal is an answer too, because an error would lose its code on the way between processes. */
export type Refusal = { error: ErrorMessage };

/** The status that goes with a refusal. Any other is 409. */
export const HTTP_STATUS: Partial<Record<ErrorCode, number>> = {
  unknown_command: 400,
  bad_argument: 400,
  unauthorized: 403,
  no_room: 404,
  no_tape: 404,
  unsupported: 405,
  too_long: 413,
  internal: 500,
  store_failed: 502,
  disconnected: 502,
  timeout: 504,
};

export type CommandAnswer = { status: Status; takeId?: string | null; tapes?: TapeSummary[] };

/** What a referee may see beyond the public view: what one player was sent, or everything. */
export type Secrets = "full" | { player: string };

/** A stored tape, as a referee is told of it. */
export interface TapeDetails extends TapeSummary {
  takes: {
    take: number;
    firstTick: number;
    headTick: number;

    discarded: boolean;
    markers: Marker[];
  }[];
  /** `take` is the one that was being played. */
  audit: (AuditEntry & { take: number })[];
}

/** What the page of `doover admin console` sends with each request. A page of another origin cannot. */
export const CONSOLE_HEADER = "x-doover-console";
