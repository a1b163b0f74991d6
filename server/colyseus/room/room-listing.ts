import type { RoomDriver } from "../driver/room-driver.js";

/** What the matchmaker shows of a room, as far as the game decides it. */
export interface ListingState {
  /** Locked by the game. Colyseus also locks a room for as long as it is full. */
  locked: boolean;
  private: boolean;
  /** A copy, so that a scrub does not show in the matchmaker's lists. */
  metadata: unknown;
}

/** For `rewindListing`: journals a room's lock, privacy and metadata, and puts them back after a commit. */
export class RoomListing {
  /** The listing is not the game's for now, as while a resumed match waits for its players. */
  isSuspended = false;
  lastCommitted: ListingState | undefined;
  private metadataText: string | undefined;
  /** As the last restore left it. Going on from a tape captures the room before `committed` is called. */
  private restored: ListingState | undefined;

  constructor(
    private readonly driver: RoomDriver,
    private readonly runtimeState: { listing?: ListingState },
  ) {}

  beforeCapture(): void {
    const { room, listing, internals } = this.driver;
    if (this.isSuspended && this.runtimeState.listing) return;
    const state = (this.runtimeState.listing ??= {
      locked: false,
      private: false,
      metadata: undefined,
    });
    state.locked = room.locked && internals._lockedExplicitly;
    state.private = listing.private === true;
    const text = JSON.stringify(listing.metadata);
    this.metadataText ??= JSON.stringify(state.metadata);
    if (text !== this.metadataText) state.metadata = text && JSON.parse(text);
    this.metadataText = text;
  }

  afterRestore(): void {
    const { listing } = this.runtimeState;
    this.restored = listing && { ...listing };
    this.metadataText = undefined;
  }

  /** The room changes at once. The promise is of the matchmaker's being told. */
  committed(): Promise<unknown> {
    const { restored, driver, isSuspended } = this;
    this.lastCommitted = restored;
    return restored && !isSuspended ? setListing(driver, restored) : Promise.resolve();
  }
}

export const listingOf = ({ room, listing, internals }: RoomDriver): ListingState => ({
  locked: room.locked && internals._lockedExplicitly,
  private: listing.private === true,
  metadata: listing.metadata,
});

export function setListing(driver: RoomDriver, state: ListingState): Promise<unknown> {
  const { room, listing, internals } = driver;
  const changes: unknown[] = [];
  if (JSON.stringify(state.metadata) !== JSON.stringify(listing.metadata))
    changes.push(driver.replaceMetadata(structuredClone(state.metadata)));
  if (state.private !== (listing.private === true)) changes.push(room.setPrivate(state.private));
  if (state.locked) changes.push(room.lock());
  // A full room stays locked, until someone leaves.
  else if (room.hasReachedMaxClients()) internals._lockedExplicitly = false;
  else if (internals._lockedExplicitly) changes.push(room.unlock());
  return Promise.all(changes);
}
