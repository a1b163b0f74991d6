import type { Client, Deferred } from "@colyseus/core";
import type { Peer } from "../../gateway/gateway.js";

/** A player who is here now, or whose seat is being held. Never rewound (C5). */
export interface LivePlayer {
  client: Client;
  identity: string;
  readonly options: unknown;
  peer?: Peer<Client>;
  /** The client has sent one of DoOver's own messages, and so handles them. */
  listens?: boolean;
  /** `allowReconnection` is waiting for them. */
  held: boolean;
  /** What it last returned. */
  reconnection?: Deferred<Client>;
  /** The one repeated drop hook that goes on when that settles. */
  repeatedWait?: Promise<Client>;
  /** The game's `onJoin` has let them in. */
  welcomed?: boolean;
  dropCode?: number;
  /** Tells the `Reseater` that the hooks for their lost connection have finished, or are holding the seat. */
  endLeave?(): unknown;
  /** The game's drop or leave hook, while it is running. */
  hook?: { leaveEarly(): void; abandon(): void; result?: unknown };
}

/** Who is in a room, in order of joining. */
export type Roster = Map<string, LivePlayer>;

const rosters = new WeakMap<Client, Roster>();

const earlier = new WeakMap<Client, Client>();

/** The client that a session had before this one reconnected. */
export const clientBefore = (client: Client): Client | undefined => earlier.get(client);

export function enrol(roster: Roster, client: Client, before?: Client): Client {
  if (before) earlier.set(client, before);
  rosters.set(client, roster);
  return client;
}

/** Everyone in the room that a client is in. */
export function rosterOf(client: Client): Roster | undefined {
  return rosters.get(client);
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
