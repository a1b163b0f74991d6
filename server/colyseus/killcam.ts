import type { Client } from "@colyseus/core";
import { DoOverError } from "../../shared/errors.js";
import { MESSAGE, type ClipMessage } from "../../shared/protocol.js";
import type { MatchPort } from "../control/match-port.js";
import { rosterOf } from "./players/roster.js";

export interface KillcamOptions {
  /** How much of the past to send, up to 60. Default 4. */
  seconds?: number;
  label?: string;
}

const LONGEST_SECONDS = 60;

/** Sends one client the last seconds as a tape of what that client was allowed to see. */
export async function sendKillcam(
  match: MatchPort,
  client: Client,
  { seconds = 4, label = "killcam" }: KillcamOptions,
): Promise<void> {
  const player = rosterOf(client)?.get(client.sessionId);
  if (!(seconds > 0 && seconds <= LONGEST_SECONDS)) {
    throw new DoOverError(
      "bad_argument",
      `A killcam cannot last ${seconds} s. Give more than 0, and at most ${LONGEST_SECONDS}.`,
    );
  }
  if (!player) throw new DoOverError("bad_argument", "That client is not in this room.");
  const bytes = await match.clip(seconds, {
    identity: player.identity,
    isConnected: () => player.peer !== undefined,
  });
  if (bytes) player.peer?.send(MESSAGE.clip, { label: String(label), bytes } satisfies ClipMessage);
}
