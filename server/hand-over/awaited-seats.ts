import { Room, type Client } from "@colyseus/core";
import { wrap, type Method } from "../colyseus/driver/wrap.js";
import { onWallClock } from "../time/globals.js";
import type { HandOverContext } from "./context.js";
import type { CarriedSeat } from "./manifest.js";
import { SEAT_METHOD } from "./matchmaking.js";
import { proves } from "./tickets.js";

/** The players who have yet to come to a match's new room. It lets each in under their old session id, and nobody else. */
export class AwaitedSeats {
  private readonly seats = new Map<string, CarriedSeat>();
  private readonly carriedIds: Set<string>;
  /** Colyseus's entries for the seats that were reserved here. */
  private readonly reservations = new WeakMap<object, CarriedSeat>();

  constructor(
    private readonly room: HandOverContext,
    carried: CarriedSeat[],
    private readonly onAllHere: () => void,
  ) {
    this.carriedIds = new Set(carried.map(({ sessionId }) => sessionId));
    // Without a ticket or `identify`, there is no telling a player from a newcomer.
    for (const seat of carried)
      if (seat.follows || room.knowsPeople) this.seats.set(seat.sessionId, seat);
    this.wrapRoom();
  }

  get all(): CarriedSeat[] {
    return [...this.seats.values()];
  }

  /** Keeps newcomers from filling the room first. */
  reserveAll(): Promise<unknown> {
    return Promise.all(this.all.filter(({ follows }) => follows).map((seat) => this.reserve(seat)));
  }

  /** Their seats are gone, and so their tickets are void. */
  clear(): void {
    this.seats.clear();
  }

  /** Strikes off those who are here: by their ticket, or by `identify` under a new session id. */
  count(): void {
    for (const { client, identity } of this.room.gateway.members()) {
      // The match may move again before their hello comes.
      if (this.seats.get(client.sessionId)?.follows) this.room.followers.add(client.sessionId);
      this.seats.delete(client.sessionId);
      if (this.carriedIds.has(client.sessionId)) continue;
      for (const seat of this.all)
        if (seat.identity === identity) this.seats.delete(seat.sessionId);
    }
    if (this.seats.size === 0) this.onAllHere();
  }

  private wrapRoom(): void {
    const { driver, control, secrets } = this.room;
    const { room } = driver;
    const reservedFor = (sessionId: string): CarriedSeat | undefined =>
      this.reservations.get(driver.reservedSeats[sessionId]);
    const mayTake = (sessionId: string, proof: unknown): boolean =>
      this.seats.has(sessionId) && proves(secrets, sessionId, proof);

    wrap<(sessionId: string, token?: string) => boolean>(
      room,
      "hasReservedSeat",
      (has) => (sessionId: string, token?: string) =>
        (!reservedFor(sessionId) || mayTake(sessionId, token)) && has(sessionId, token),
    );
    wrap(room, SEAT_METHOD, () => async (sessionId: string, proof: string) => {
      if (!mayTake(sessionId, proof)) return false;
      if (control.handOver === "moving") throw new Error("The match is moving again.");
      await this.reserve(this.seats.get(sessionId) as CarriedSeat);
      return true;
    });
    // As after a reconnection, they are who they were. A token may have expired since, or the game have closed its doors.
    if (room.onAuth !== Room.prototype.onAuth)
      wrap<(client: Client, ...rest: never[]) => unknown>(
        room,
        "onAuth",
        (onAuth) =>
          (client: Client, ...rest: never[]) =>
            reservedFor(client.sessionId)?.auth ?? onAuth(client, ...rest),
      );
    wrap<Method>(room, "onJoin", (onJoin) => (...args) => {
      const result = onJoin(...args);
      const count = (): void => onWallClock(() => this.count());
      if (this.seats.size > 0) Promise.resolve(result).then(count, count);
      return result;
    });
  }

  private async reserve(seat: CarriedSeat): Promise<void> {
    const { driver, settings } = this.room;
    const { reservedSeats, internals, room } = driver;
    const { sessionId, options, auth } = seat;
    if (reservedSeats[sessionId]) return;
    const reserving = internals._reserveSeat(sessionId, options, auth, settings.joinSeconds);
    if (reservedSeats[sessionId]) this.reservations.set(reservedSeats[sessionId], seat);
    if (!(await reserving)) throw new Error(`Room ${room.roomId} is full.`);
  }
}
