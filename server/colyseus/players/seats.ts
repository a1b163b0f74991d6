import type { Client, Deferred } from "@colyseus/core";
import type { Peer } from "../../gateway/gateway.js";
import type { View } from "../../schema/v5/internals.js";

/** A player's place in the world, which is rewound with it. */
export interface Seat {
  identity: string;
  client: Client;
  userData: unknown;
  /** Its connection had dropped, and the seat was being held. */
  dropped: boolean;
  /** The game's `onJoin` had not finished. */
  joining: boolean;
  /** The client's `StateView`: its number in `grants`, itself, and its list if it is iterable. */
  view: number | undefined;
  stateView: View | undefined;
  viewItems: unknown[] | undefined;
}

/** A player who is here now, or whose seat is being held. Never rewound (C5). */
export interface LivePlayer {
  client: Client;
  identity: string;
  readonly options: unknown;
  peer?: Peer<Client>;
  /** `allowReconnection` is waiting for them. */
  held: boolean;
  /** What it last returned. */
  reconnection?: Deferred<Client>;
  /** The one repeated drop hook that goes on when that settles. */
  repeatedWait?: Promise<Client>;
  /** The game's `onJoin` has let them in. */
  welcomed?: boolean;
  dropCode?: number;
  /** In a replay, where the first call of the drop hook was in a discarded take: what that call waited for. */
  comeback?: Promise<Client>;
  /** The game's drop or leave hook, while it is running. */
  hook?: { leaveEarly(): void; result?: unknown };
}

/** Who is in a room, in order of joining. */
export type Roster = Map<string, LivePlayer>;

const rosters = new WeakMap<Client, Roster>();

export function enrol(roster: Roster, client: Client): void {
  rosters.set(client, roster);
}

/** The client that a player has now, given one that they had before a reconnection. */
export function currentClient(client: object): Client | undefined {
  return rosters.get(client as Client)?.get((client as Client).sessionId)?.client;
}

/** Everyone in the room that a client is in. */
export function rosterOf(client: Client): Roster | undefined {
  return rosters.get(client);
}

export function newSeat({ client, identity }: LivePlayer): Seat {
  const noView = { view: undefined, stateView: undefined, viewItems: undefined };
  return { identity, client, userData: client.userData, dropped: false, joining: false, ...noView };
}

/** Waits with the real reconnection. An earlier such wait belongs to a discarded take, and never ends. */
export function waitAgain(player: LivePlayer): Promise<Client> {
  const wait: Promise<Client> = new Promise((resolve, reject) => {
    player.reconnection?.promise.then(
      (client) => player.repeatedWait === wait && resolve(client),
      (reason) => player.repeatedWait === wait && reject(reason),
    );
  });
  return (player.repeatedWait = wait);
}

export const viewOf = (client: Client): View | undefined => client.view as View | undefined;

/** Brings the seats up to date with what the game has put on its clients. */
export function readClients(seats: Map<string, Seat>, roster: Roster): void {
  seats.forEach((seat, sessionId) => {
    const client = roster.get(sessionId)?.client;
    if (!client) return;
    seat.userData = client.userData;
    const view = viewOf(client);
    if (view === seat.stateView) return;
    const others = [...seats.values()].filter((other) => other !== seat);
    const unused = (): number => Math.max(-1, ...others.map((other) => other.view ?? -1)) + 1;
    seat.view = view && (others.find((other) => other.stateView === view)?.view ?? unused());
    seat.stateView = view;
    seat.viewItems = view?.items;
  });
}

/** Puts what the seats hold back on the clients. One who was absent then sees only what is public. */
export function writeClients(seats: Map<string, Seat>, roster: Roster): void {
  for (const [sessionId, { client }] of roster) {
    const seat = seats.get(sessionId);
    if (seat) client.userData = seat.userData;
    if (seat?.stateView) seat.stateView.items = seat.viewItems;
    client.view = seat?.stateView as Client["view"];
  }
}
