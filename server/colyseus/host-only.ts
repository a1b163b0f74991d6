import type { Client } from "@colyseus/core";
import type { Authorize } from "../control/config/options.js";
import { lettingHost } from "../control/policies/authorize.js";
import { membersOf } from "../control/policies/members.js";
import { rosterOf } from "./players/roster.js";

/** Lets only the host command: the first to join, for as long as their seat is held, then the next. */
export function hostOnly(): Authorize<Client> {
  return lettingHost(
    () => true,
    (client) => {
      const members = membersOf(client);
      // Until its `onJoin` has finished, a client is known only to the roster.
      if (!members) return rosterOf(client)?.keys().next().value === client.sessionId;
      return members.roleOf(client) === "host";
    },
  );
}
