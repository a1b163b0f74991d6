// As a whole, because a name that an older Colyseus lacks would keep this module from loading.
import * as core from "@colyseus/core";
import type { Client } from "@colyseus/core";
import { RoomDriver, type Listing, type Members } from "../driver/room-driver.js";

interface Internals {
  _listing: Listing;
  _reservedSeats: Record<string, unknown[]>;
  _reservedSeatTimeouts: Record<string, NodeJS.Timeout>;
}

const MEMBERS: Members<Internals> = {
  _listing: true,
  _reservedSeats: true,
  _reservedSeatTimeouts: true,
};

/** `@colyseus/core` 0.17. */
export class Driver017 extends RoomDriver {
  readonly lateFields = [
    "presence",
    "messages",
    "_listing",
    "_simulationInterval",
    "_autoDisposeTimeout",
    "onAuth",
  ];
  readonly hasDropHooks = true;
  /** The client's field by which Colyseus tells whether a second has passed. */
  protected readonly secondField: string = "_lastMessageTime";
  private readonly own = this.room as unknown as Internals;

  get listing(): Listing {
    return this.own._listing;
  }

  set listing(listing: Listing) {
    this.own._listing = listing;
  }

  get reservedSeats(): Record<string, unknown[]> {
    return this.own._reservedSeats;
  }

  protected get reservationTimers(): Record<string, NodeJS.Timeout> {
    return this.own._reservedSeatTimeouts;
  }

  countMessage(client: Client, isNewSecond: boolean): boolean {
    Reflect.set(client, this.secondField, isNewSecond ? -Infinity : Infinity);
    const count = Number(Reflect.get(client, "_numMessagesLastSecond") ?? 0);
    return isNewSecond || count < this.room.maxMessagesPerSecond;
  }

  unlisted(): Listing {
    // An id of its own keeps it apart from any real room, should this process also be a server.
    return core.initializeRoomCache({
      roomId: `headless-${core.generateId()}`,
      unlisted: true,
    });
  }

  protected removeListing(): unknown {
    return core.matchMaker.driver.remove(this.room.roomId);
  }

  protected ownMembers(): string[] {
    return [
      ...Object.keys(MEMBERS),
      this.secondField,
      "_numMessagesLastSecond",
      "_enqueuedMessages",
    ];
  }
}
