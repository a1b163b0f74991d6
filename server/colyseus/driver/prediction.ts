import type { Client } from "@colyseus/core";
import type { CallbackRunner } from "../../control/callback-runner.js";
import type { MatchPort } from "../../control/match-port.js";
import type { InputLog } from "../inputs/log.js";
import type { InputState } from "../inputs/types.js";

/** The players of a room, by session id. */
export type Players = ReadonlyMap<string, { client: Client }>;

/** A room's `defineInput` streams and lag compensation. */
export interface Prediction {
  /** From now on, puts inputs and the samples of lag compensation on the tape. */
  record(match: MatchPort, callbacks: CallbackRunner, players: Players, log: InputLog): void;
  /** Why an object must not be rewound, if it belongs to the input streams. */
  reasonToSkip(object: object): string | undefined;
  /** Some client has inputs that no step has taken yet. */
  readonly hasWaitingInputs: boolean;
  discardInputs(): void;
  /** Where each player's stream stands. */
  readStates(players: Players): InputState[];
  /** Puts the streams back as they stood, with nothing waiting in them. */
  writeStates(players: Players, states: InputState[]): void;
  /** Forgets where entities were, and says whether the room compensates for lag at all. */
  resetLag(): boolean;
  sampleLag(): void;
  /** Feeds in one input of a headless client. False if the room defines none. */
  feed(
    client: Client,
    values: object,
    renderTime?: number,
    reckonTime?: number,
    seq?: number,
  ): boolean;
  /** Gives a headless client the stream that a join would have. */
  admit(client: Client): void;
  release(sessionId: string): void;
}
