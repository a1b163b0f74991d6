import { LocalDriver } from "@colyseus/core";
import { CLOSE } from "../driver/protocol.js";
import { RoomDriver, type Listing, type Members } from "../driver/room-driver.js";

interface Internals {
  listing: Listing;
  reservedSeats: Record<string, unknown[]>;
  reservedSeatTimeouts: Record<string, NodeJS.Timeout>;
  _afterNextPatchQueue: unknown[];
}

const MEMBERS: Members<Internals> = {
  listing: true,
  reservedSeats: true,
  reservedSeatTimeouts: true,
  _afterNextPatchQueue: true,
};

/** `@colyseus/core` 0.16. Its `onLeave` is told only whether the client meant to go. */
export class Driver016 extends RoomDriver {
  readonly lateFields = [
    "presence",
    "listing",
    "_simulationInterval",
    "_autoDisposeTimeout",
    "onAuth",
  ];
  readonly hasDropHooks = false;
  override readonly sdkWarns = true;
  private readonly own = this.room as unknown as Internals;

  get listing(): Listing {
    return this.own.listing;
  }

  set listing(listing: Listing) {
    this.own.listing = listing;
  }

  get reservedSeats(): Record<string, unknown[]> {
    return this.own.reservedSeats;
  }

  protected get reservationTimers(): Record<string, NodeJS.Timeout> {
    return this.own.reservedSeatTimeouts;
  }

  override handlerIndexIn(): number {
    return 1;
  }

  override closeCodeOf(consented: unknown): number {
    return consented ? CLOSE.consented : CLOSE.lost;
  }

  override leaveArgumentOf(code: number | undefined): boolean {
    return code === CLOSE.consented;
  }

  /** This version has no limit on messages. */
  countMessage(): boolean {
    return true;
  }

  unlisted(): Listing {
    const driver = new LocalDriver() as unknown as { createInstance(): Listing };
    return driver.createInstance();
  }

  protected removeListing(): unknown {
    return (this.own.listing as { remove(): unknown }).remove();
  }

  protected ownMembers(): string[] {
    return [...Object.keys(MEMBERS), "_enqueuedMessages"];
  }
}
