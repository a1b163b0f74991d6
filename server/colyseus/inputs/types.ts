/** What a room's tape holds for a replay. docs/tape-format.md describes each of these. */

/** A player as the room had them. `auth` only says that there was one: its contents are never kept. */
export interface Entrant {
  client: string;
  options?: unknown;
  auth?: boolean;
  userData?: unknown;
}

/** Someone who is in the room, or whose seat is being held since they dropped with `code`. */
export interface RecordedPlayer extends Entrant {
  held?: boolean;
  code?: number;
  /** Their place in `room.clients`. */
  index?: number;
}

/** What a commit or an arrival does with the seats of people who came back under another session id. */
export interface Seating {
  /** Each seat's session id, and that of the player who takes it over. */
  renames?: [from: string, to: string][];
  /** The world is first put back this many ticks, to just before a join or a leave. */
  ticksBack?: number;
  /** Those who are gone keep their seats, until a later note. */
  waits?: boolean;
}

/** Where a client's `defineInput` stream stands. */
export interface InputState {
  client: string;
  values: object;
  consumed: number;
  renderTime: number;
  reckonTime: number;
}

/** What one call of `external` gave. `asked` is there if it was a promise: take, tick and number. */
export interface Answer {
  name: string;
  value?: unknown;
  error?: { name: string; message: string; code?: unknown };
  asked?: [take: number, tick: number, nth: number];
  /** In a setup: the match time at which it came. */
  ms?: number;
}

export interface Inputs {
  message: {
    client: string;
    type: string | number;
    payload?: unknown;
    bytes?: Uint8Array;
    request?: number;
  };
  input: { client: string; values: object; renderTime?: number; reckonTime?: number; seq?: number };
  join: Entrant;
  drop: { client: string; code: number };
  leave: { client: string; code: number };
  reconnect: { client: string };
  expire: { client: string };
  roster: { present: RecordedPlayer[] } & Seating;
  ask: Required<Pick<Answer, "name" | "asked">>;
  answer: Answer;
  timers: object;
  beforePatch: object;
  lagSample: object;
  lagReset: object;
  resume: { inputs: InputState[] };
  reseed: { seed: number };
  catchUp: object;
  timeDropped: { droppedMs: number };
  lost: { what: string };
  tick: object;
}

/** What every input may also say: the match time since the last tick, what was left out, and where 0 is −0. */
export interface Circumstances {
  ms?: number;
  redacted?: string[];
  minusZeros?: string[][];
}

export type Input = {
  [Name in keyof Inputs]: { name: Name; data: Inputs[Name] & Circumstances };
}[keyof Inputs];

/** The header's `setup`. */
export type Setup = {
  seed: number;
  options: unknown;
  loop?: { fixed: boolean; pace?: number; subSteps?: number };
  patchRate: number | null;
  /** The room had already played, or been joined, when the recording began. */
  late: boolean;
  present: RecordedPlayer[];
  /** What `external` gave while the room was being created. */
  answers: Answer[];
  /** The match times at which timers fired while the room was being created. */
  timersMs?: number[];
  redacted: string[];
};
