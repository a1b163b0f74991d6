import { nodeOf, valueAt, type Value, type World } from "../../../shared/world/node.js";
import type { LivePlayer, Roster } from "./roster.js";

/** A seat at some tick. */
export interface SeatRecord {
  sessionId: string;
  identity: unknown;
  dropped: boolean;
}

export interface RecordedSeat extends SeatRecord {
  field(name: string): Value;
}

/** The seats of a recorded world, in order of joining. */
export function seatsIn(world: World): RecordedSeat[] {
  const node = nodeOf(world, valueAt(world, ["room", "seats"]));
  return (node?.keys ?? []).map((key, i) => {
    const field = (name: string): Value => valueAt(world, [name], node?.values[i]);
    return {
      sessionId: String(key),
      identity: field("identity"),
      dropped: field("dropped") === true,
      field,
    };
  });
}

/** Says who sits in each seat now, by its session id then. It serves a live match and a tape alike. */
export function matchSeats(seats: readonly SeatRecord[], roster: Roster): Map<string, LivePlayer> {
  const seated = new Set(seats.map(({ sessionId }) => sessionId));
  const isOwn = (seat: SeatRecord, { client }: LivePlayer): boolean =>
    client.sessionId === seat.sessionId;
  const isBack = (seat: SeatRecord, { client, identity }: LivePlayer): boolean =>
    identity === seat.identity && !seated.has(client.sessionId);
  // Best claim first. One who has reloaded the page has an abandoned seat too, and a seat held for it.
  const claims: (typeof isOwn)[] = [
    (seat, player) => isOwn(seat, player) && !player.held,
    (seat, player) => isBack(seat, player) && !seat.dropped,
    isBack,
    isOwn,
  ];
  const players = [...roster.values()];
  const unseated = [
    ...players.filter(({ held }) => !held),
    ...players.filter(({ held }) => held).reverse(),
  ];
  const matched = new Map<string, LivePlayer>();
  for (const claim of claims) {
    // Of several abandoned seats, the last is the one that they were playing.
    for (const seat of claim === isBack ? seats.toReversed() : seats) {
      const at = matched.has(seat.sessionId)
        ? -1
        : unseated.findIndex((player) => claim(seat, player));
      if (at >= 0) matched.set(seat.sessionId, unseated.splice(at, 1)[0]);
    }
  }
  return matched;
}

/** The seats that have passed to another session id. */
export const renamesIn = (matched: Map<string, LivePlayer>): [from: string, to: string][] =>
  [...matched]
    .map(([from, { client }]): [string, string] => [from, client.sessionId])
    .filter(([from, to]) => from !== to);
