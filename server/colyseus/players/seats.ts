import type { Client } from "@colyseus/core";
import { itemsOf, setItems, type View } from "../../schema/views.js";
import type { LivePlayer, Roster } from "./roster.js";

/** A player's place in the world, which is rewound with it. */
export interface Seat {
  identity: string;
  client: Client;
  userData: unknown;
  /** With `identify`: whatever else the game's `onJoin` puts on a client. */
  fields?: Record<string, unknown>;
  /** Its connection had dropped, and the seat was being held. */
  dropped: boolean;
  /** The game's `onJoin` had not finished. */
  joining: boolean;
  /** The client's `StateView`: its number in `grants`, itself, and its list if it is iterable. */
  view: number | undefined;
  stateView: View | undefined;
  viewItems: unknown[] | undefined;
  /** The session ids that it had before it passed to this one. It is frozen, and so never renamed. */
  formerIds?: readonly string[];
}

export function newSeat({ client, identity }: LivePlayer): Seat {
  const noView = { view: undefined, stateView: undefined, viewItems: undefined };
  return { identity, client, userData: client.userData, dropped: false, joining: false, ...noView };
}

/** Has a player's seat say how they are connected now. */
export function markSeat(seats: Map<string, Seat>, { client, held }: LivePlayer): void {
  const seat = seats.get(client.sessionId);
  if (seat) Object.assign(seat, { client, dropped: held });
}

export const viewOf = (client: Client): View | undefined => client.view;

/** Brings the seats up to date with what the game has put on its clients. */
export function readClients(
  seats: Map<string, Seat>,
  roster: Roster,
  fieldNames: Set<string>,
): void {
  seats.forEach((seat, sessionId) => {
    const client = roster.get(sessionId)?.client;
    if (!client) return;
    seat.userData = client.userData;
    if (fieldNames.size > 0)
      for (const name of fieldNames) (seat.fields ??= {})[name] = Reflect.get(client, name);
    const view = viewOf(client);
    if (view === seat.stateView) return;
    const others = [...seats.values()].filter((other) => other !== seat);
    const unused = (): number => Math.max(-1, ...others.map((other) => other.view ?? -1)) + 1;
    seat.view = view && (others.find((other) => other.stateView === view)?.view ?? unused());
    seat.stateView = view;
    seat.viewItems = itemsOf(view);
  });
}

/** Puts what the seats hold back on the clients. One who was absent then sees only what is public. */
export function writeClients(seats: Map<string, Seat>, roster: Roster): void {
  for (const [sessionId, { client }] of roster) {
    const seat = seats.get(sessionId);
    if (seat) Object.assign(client, seat.fields, { userData: seat.userData });
    if (seat?.stateView) setItems(seat.stateView, seat.viewItems);
    client.view = seat?.stateView as Client["view"];
  }
}
