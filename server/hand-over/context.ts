import type { Client } from "@colyseus/core";
import type { TicketMessage } from "../../shared/protocol.js";
import type { MatchParts } from "../api/assemble.js";
import type { HandOverSettings } from "../control/config/options.js";
import type { RoomDriver } from "../colyseus/driver/room-driver.js";
import type { Roster } from "../colyseus/players/roster.js";
import { writeTicket, type Secrets } from "./tickets.js";

/** Why the audit log says that a hand-over gave a command. */
export const REASON = "a hand-over";

/** What both ends of a hand-over know of their room. */
export interface HandOverContext extends MatchParts<Client> {
  readonly driver: RoomDriver;
  readonly roster: Roster;
  readonly settings: HandOverSettings;
  /** The game has said who is who, so a player can get their seat back without a ticket. */
  readonly knowsPeople: boolean;
  /** The session ids whose clients have been given a ticket. */
  readonly followers: Set<string>;
  secrets: Secrets;
  /** What the room was created with, less what `define` adds. */
  options: Record<string, unknown>;
}

export const ticketFor = (
  { driver, secrets, settings }: HandOverContext,
  sessionId: string,
): TicketMessage => ({
  roomName: driver.room.roomName,
  ticket: writeTicket(secrets, sessionId),
  waitMs: settings.restartSeconds * 1000,
});
