import type { Client, Room } from "@colyseus/core";
import type { Clean } from "../inputs/log.js";
import type { Entrant, RecordedPlayer } from "../inputs/types.js";
import type { Roster } from "./roster.js";

/** A player who is joining, as the tape keeps them. */
export function entrantOf(client: Client, options: unknown, clean: Clean): Entrant {
  return {
    client: client.sessionId,
    options: clean(options, "options"),
    ...(client.auth !== undefined && { auth: true }),
    ...(client.userData !== undefined && { userData: clean(client.userData, "userData") }),
  };
}

/** Everyone in a room, as the tape keeps them. */
export function presentIn(room: Room, roster: Roster, clean: Clean): RecordedPlayer[] {
  return [...roster.values()].map(({ client, options, held, dropCode }) => ({
    ...entrantOf(client, options, clean),
    ...(held ? { held, code: dropCode } : { index: room.clients.indexOf(client) }),
  }));
}
