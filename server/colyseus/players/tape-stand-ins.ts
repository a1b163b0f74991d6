import { EventEmitter } from "node:events";
import { ClientState, Deferred, type Client } from "@colyseus/core";
import { Ref, type NodeType, type World } from "../../../shared/world/node.js";
import { opaqueAdapter } from "../../graph/classify.js";
import type { StandIns } from "../../rebuild/stand-ins.js";
import { enrol, type Roster } from "./roster.js";
import { matchSeats, renamesIn, seatsIn } from "./seat-matcher.js";

/** Stands for a player of the tape who is not here, so that the game's `onLeave` can be run for them. */
function absentClient(sessionId: string): Client {
  const nothing = (): void => undefined;
  const methods = ["raw", "enqueueRaw", "send", "sendBytes", "leave", "close", "error"];
  const client = {
    sessionId,
    state: ClientState.LEAVING,
    reconnectionToken: "",
    ref: new EventEmitter(),
  };
  return Object.assign(
    Object.create(Object.fromEntries(methods.map((name) => [name, nothing]))),
    client,
  ) as Client;
}

/** How a tape holds what `allowReconnection` gave. */
export const RECONNECTION = opaqueAdapter("(reconnection)", "Reconnection");

/** Stands for what `allowReconnection` gave in another room. Nothing waits for it. */
function spentReconnection(): object {
  const spent = new Deferred<Client>();
  spent.catch(() => undefined);
  return spent;
}

/** Finds or makes the clients, views and reconnections that a tape from another room could only name. */
export class TapeStandIns {
  /** By the recorded world's ids, or by session id, so only good for one tape. */
  private readonly made = new Map<number | string, object>();

  constructor(
    private readonly roster: Roster,
    private readonly newView: (iterable: boolean) => object,
  ) {}

  forget(): void {
    this.made.clear();
  }

  standInsFor(world: World, byName: Map<string, unknown>, keepsSessions: boolean): StandIns {
    const seats = seatsIn(world);
    const matched = matchSeats(keepsSessions ? [] : seats, this.roster);
    const clientOf = (sessionId: string): object =>
      matched.get(sessionId)?.client ??
      this.standIn(sessionId, () => enrol(this.roster, absentClient(sessionId)));
    // A game may keep the client of one who has left, or from before a reconnection.
    const byType = ({ name, session }: NodeType, id: number): unknown => {
      if (session !== undefined) return clientOf(session);
      return name === RECONNECTION.type.name ? this.standIn(id, spentReconnection) : undefined;
    };
    const byId = new Map<number, unknown>();
    for (const { sessionId, field } of seats) {
      const [client, view] = [field("client"), field("stateView")];
      if (client instanceof Ref) byId.set(client.id, clientOf(sessionId));
      const newView = (): object => this.newView(field("viewItems") !== undefined);
      if (view instanceof Ref) byId.set(view.id, this.standIn(view.id, newView));
    }
    return { renames: new Map(renamesIn(matched)), byId, byName, byType };
  }

  private standIn(key: number | string, make: () => object): object {
    if (!this.made.has(key)) this.made.set(key, make());
    return this.made.get(key) as object;
  }
}
