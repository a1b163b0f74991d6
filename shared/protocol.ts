import type { ErrorCode } from "./errors.js";

export type State = "idle" | "recording" | "paused" | "scrubbing" | "ended" | "reviewing";

/** A labelled position. */
export interface Marker {
  label: string;
  tick: number;
  timeMs: number;
  /** The client who set it, in a live match. Markers from server code have none. */
  by?: string;
}

/** Something that a commit at the shown position would not put back. */
export interface Warning {
  /**
   * `not_covered`: a handle to memory outside JavaScript. `shared`: an object that rooms share.
   * `await`: code that has gone on. `session`: a player who is back under a new session id.
   */
  code: "not_covered" | "shared" | "await" | "session" | (string & {});
  message: string;
  /** The field in which it lies, without any of its keys that could be secret. */
  path?: string;
}

/** The moves on either side of the shown position, as ticks to seek to. */
export interface Moves {
  /** Where `undo` would land. Null if no move is left. */
  previousTick: number | null;
  /** Just after the next move. Null if there is none. */
  nextTick: number | null;
}

/** A do-over that is being voted on. */
export interface Vote {
  by: string;
  tick: number;
  timeMs: number;
  yes: string[];
  no: string[];
  /** How many must say yes, and how many may vote. */
  needed: number;
  voters: number;
  endsInMs: number;
}

/**
 * How far a match has got on its way to another server. The server says `moving`, and then `gathering` while the
 * new room waits for its players. A `Remote` adds `waiting`, while no server has the match, and `failed`.
 */
export type HandOverStage = "moving" | "waiting" | "gathering" | "failed";

/** A player's call for a referee. */
export interface Call {
  /** What `dismiss` takes. */
  id: number;
  by: string;
  /** Empty if none was given. */
  reason: string;
  /** Milliseconds since 1970. */
  at: number;
  /** The moment that it marks. */
  tapeId: string | null;
  take: number;
  tick: number;
  timeMs: number;
}

/** What a spectator of a live match is told of it. All of it is as old as the delay. */
export interface LiveStatus {
  delaySeconds: number;
  /** The shown position keeps up with the match. Otherwise `cancel` makes it do so again. */
  following: boolean;
  /** The match itself is paused. */
  paused: boolean;
  /** The last do-over: the take that it began, and where. */
  doOver?: { take: number; tick: number; timeMs: number };
}

/** Where a match stands. Every client is sent the same, apart from `warnings`. */
export interface Status {
  state: State;
  /** The shown position. */
  tick: number;
  headTick: number;
  /** The furthest back that a seek can go. */
  oldestTick: number;
  timeMs: number;
  headTimeMs: number;
  oldestTimeMs: number;
  markers: Marker[];
  nearestMarker: string | null;
  /** 1, and one more with each commit. */
  take: number;
  pausedBy: string | null;
  /** Who gave the last command. Server code is `"server"`. */
  by: string | null;
  playing: boolean;
  speed: number;
  /** The tape is safe up to here; -1 until its first tick is. */
  durableTick: number;
  /** Set during the countdown before play goes on. */
  resumeInMs: number | null;
  /** A restore is waiting for a slice, a tape or a join. */
  loading: boolean;
  tapeId: string | null;
  /** No commit may go to before this position. */
  barrier?: Marker;
  /** The pause ends by itself after this long. */
  pauseEndsInMs?: number;
  vote?: Vote;
  /** The calls for a referee that are still open, oldest first. */
  calls?: Call[];
  /** The sides that have, and have not, said that they are ready. */
  ready?: { ready: string[]; waiting: string[] };
  /** While a position is shown. Only clients who may commit are sent it. */
  warnings?: Warning[];
  /** Only in a live match with no step loop, where a position is best chosen by moves. */
  moves?: Moves;
  /** Set while `redo` would work: the head that it would bring back. */
  redo?: { tick: number; timeMs: number };
  /** Who began this scrub or review, if a referee did. Only a referee can move or end it. */
  referee?: string;
  /** The last match's tape, which was saved before anyone named it. A client's `save NAME` names this one. */
  unnamedTapeId?: string;
  /** Set from a server's shutdown until the players are in the match's new room. */
  handOver?: HandOverStage;
  /** Only from `watchRoom`, while the match goes on. */
  live?: LiveStatus;
  /** Only in the answer to a command that could be read two ways: which was taken. */
  note?: string;
}

/** A saved tape, as `list` shows it. */
export interface TapeSummary {
  id: string;
  name: string | null;
  /** When recording began, in milliseconds since 1970. */
  createdAt: number;
  headTick: number;
  durationMs: number;
  /** False while it is being written, and after a crash. */
  complete: boolean;
  bytes: number;
  roomId: string | null;
  roomName: string | null;
  /** The identity of everyone who joined, other than as a spectator. */
  players: string[];
  /** Those who only watched, if any did. */
  spectators?: string[];
  /** The `metadata` option, with what `annotate` added. */
  metadata: unknown;
  /** Set if its store exempts it from retention. */
  kept?: true;
  /** How many takes it has, if more than one. All but the last were discarded. */
  takeCount?: number;
}

/** The arguments of each command. Times are in seconds. */
export interface CommandArgs {
  arm: [];
  stop: [];
  pause: [];
  resume: [];
  back: [seconds: number];
  step: [ticks: number];
  to: [markerOrSeconds: string | number];
  seek: [tick: number];
  commit: [];
  cancel: [];
  mark: [label: string];
  status: [];
  save: [name?: string];
  discard: [];
  list: [];
  load: [id: string, options?: { take?: number }];
  play: [];
  speed: [times: number];
  /** Puts a do-over to the vote: a marker, seconds back, `"undo"`, or else the shown position. */
  propose: [markerOrSecondsBack?: string | number];
  vote: [yes: boolean];
  ready: [];
  undo: [moves?: number];
  redo: [];
  name: [id: string, name: string];
  /** Asks for a referee, and marks the tick. */
  call: [reason?: string];
  /** Closes one call, or else all. */
  dismiss: [id?: number];
}

export type CommandName = keyof CommandArgs;

export type Command = {
  [Name in CommandName]: {
    name: Name;
    args: CommandArgs[Name];
    /** Where a seek, a proposal or a commit would land. */
    targetTick?: number;
    /** True when DoOver only asks what to offer this client, and nothing will run. */
    probe?: boolean;
    /** `undo` is also asked about as a `seek`, `redo` as a `commit` and `name` as a `save`. This is the one that was given. */
    via?: CommandName;
  };
}[CommandName];

/** The room messages. Colyseus's SDK ignores unhandled types that start with two underscores. */
export const MESSAGE = {
  /** Client to server: asks for a status message. */
  hello: "__doover:hello",
  command: "__doover:command",
  reply: "__doover:reply",
  status: "__doover:status",
  error: "__doover:error",
  clip: "__doover:clip",
  jump: "__doover:jump",
  markers: "__doover:markers",
  ticket: "__doover:ticket",
  move: "__doover:move",
} as const;

export interface HelloMessage {
  /** Asks for `markers` messages. Statuses and replies then come with an empty `markers`. */
  markersOnce?: boolean;
  /** Asks for a `ticket` message, and for a `move` message if the match is handed over. */
  follows?: boolean;
}

/** The markers are now `old.slice(from, to)`, then `added`, then the last `tail` of the old ones. */
export interface MarkersMessage {
  from: number;
  to: number;
  added: Marker[];
  tail: number;
}

/** The patch just before this message moved the state by a seek, a commit or a cancel, and not by play. */
export interface JumpMessage {
  tick: number;
  timeMs: number;
}

export interface CommandMessage {
  /** Comes back in the reply. */
  id: number;
  /** The command as a host would type it. */
  text: string;
}

/** In a refusal, and sent by itself to hosts when something fails in the background. */
export interface ErrorMessage {
  code: ErrorCode;
  message: string;
}

export type ReplyMessage =
  { id: number; status: Status; tapes?: TapeSummary[] } | { id: number; error: ErrorMessage };

export interface StatusMessage {
  status: Status;
  /** This client's identity, as `pausedBy` and `by` would give it. */
  you: string;
  /** The commands that this client is permitted, whatever the state. */
  can: CommandName[];
  /** The match's `Date.now()` at the shown position. */
  nowMs: number;
  /** Timed pauses that this client's side has left, under a quota. */
  pausesLeft?: number;
  role?: string;
}

/** A killcam: a short public tape for one client. */
export interface ClipMessage {
  label: string;
  bytes: Uint8Array;
}

/** With `handOver`, the answer to a hello: how this client finds its seat if the match moves. It is a secret. */
export interface TicketMessage {
  roomName: string;
  ticket: string;
  /** How long to go on asking for the match. */
  waitMs: number;
}

/** The last message of a room that is handed over. Without a `reservation`, no server has the match yet. */
export type MoveMessage = (TicketMessage & { reservation?: object }) | { error: ErrorMessage };

/** What a room that is handed over closes its sockets with. It is Colyseus's code for a shutdown, after which no SDK reconnects. */
export const SHUTDOWN_CODE = 4001;

/** The join option that holds a ticket: `client.joinById(roomName, { [TICKET_OPTION]: ticket })`. */
export const TICKET_OPTION = "__dooverTicket";

/** The code of the one matchmaking error after which it is no use asking again with that ticket. */
export const TICKET_REFUSED = 410;

export const HAND_OVER_FAILED: ErrorMessage = {
  code: "no_room",
  message: "The server has restarted, and the match could not go on. Its tape is kept.",
};
