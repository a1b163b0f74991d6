import type { Client } from "@colyseus/core";
import type { Authorize } from "../control/options.js";
import { rosterOf } from "./seats.js";

/** Lets only the host command: the first to join, for as long as their seat is held, then the next. */
export function hostOnly(): Authorize<Client> {
  return (client) => rosterOf(client)?.keys().next().value === client.sessionId;
}
