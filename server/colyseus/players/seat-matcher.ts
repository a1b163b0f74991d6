import { EventEmitter } from "node:events";
import { ClientState, Deferred, type Client } from "@colyseus/core";
import {
  Ref,
  nodeOf,
  valueAt,
  type NodeType,
  type Value,
  type World,
} from "../../../shared/world/node.js";
import { opaqueAdapter } from "../../graph/classify.js";
import type { StandIns } from "../../rebuild/rebuilder.js";
import type { LivePlayer, Roster } from "./roster.js";

/** Stands for a player of the tape who is not here, so that the game's `onLeave` can be run for them. */
export function absentClient(sessionId: string): Client {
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

interface TapedSeat {
  sessionId: string;
  field(name: string): Value;
  here?: Client;
}

/** Who gets a seat, best claim first: one who has refreshed the page has an abandoned seat too. */
const CLAIMS: ((seat: TapedSeat, player: LivePlayer) => boolean)[] = [
  ({ sessionId }, { client }) => client.sessionId === sessionId,
  ({ field }, { identity }) => identity === field("identity") && field("dropped") !== true,
  ({ field }, { identity }) => identity === field("identity"),
];

/** Gives the players who are here their own seats on a tape, by identity. */
export class SeatMatcher {
  /** By the recorded world's ids, or by session id, so only good for one tape. */
  private readonly made = new Map<number | string, object>();

  constructor(
    private readonly roster: Roster,
    private readonly newView: (iterable: boolean) => object,
  ) {}

  forget(): void {
    this.made.clear();
  }

  standInsFor(world: World, byName: Map<string, unknown>): StandIns {
    const seats = this.seatsIn(world);
    const clientOf = (sessionId: string): object =>
      seats.find((seat) => seat.sessionId === sessionId)?.here ??
      this.standIn(sessionId, () => absentClient(sessionId));
    // A game may keep the client of one who has left, or from before a reconnection.
    const byType = ({ name, session }: NodeType, id: number): unknown => {
      if (session !== undefined) return clientOf(session);
      return name === RECONNECTION.type.name ? this.standIn(id, spentReconnection) : undefined;
    };
    const standIns: StandIns = { renames: new Map(), byId: new Map(), byName, byType };
    for (const { sessionId, field, here } of seats) {
      if (here && here.sessionId !== sessionId) standIns.renames.set(sessionId, here.sessionId);
      const [client, view] = [field("client"), field("stateView")];
      if (client instanceof Ref) standIns.byId.set(client.id, clientOf(sessionId));
      const newView = (): object => this.newView(field("viewItems") !== undefined);
      if (view instanceof Ref) standIns.byId.set(view.id, this.standIn(view.id, newView));
    }
    return standIns;
  }

  private seatsIn(world: World): TapedSeat[] {
    const node = nodeOf(world, valueAt(world, ["room", "seats"]));
    const seats = (node?.keys ?? []).map((key, i): TapedSeat => ({
      sessionId: String(key),
      field: (name) => valueAt(world, [name], node?.values[i]),
    }));
    // One who is connected comes before a seat that is being held for them.
    const unseated = [...this.roster.values()].sort((a, b) => Number(a.held) - Number(b.held));
    for (const claims of CLAIMS) {
      for (const seat of seats) {
        const at = seat.here ? -1 : unseated.findIndex((player) => claims(seat, player));
        if (at >= 0) seat.here = unseated.splice(at, 1)[0].client;
      }
    }
    return seats;
  }

  private standIn(key: number | string, make: () => object): object {
    if (!this.made.has(key)) this.made.set(key, make());
    return this.made.get(key) as object;
  }
}
