import { matchMaker, type Room } from "@colyseus/core";
import { wrap, wrapSetter } from "../colyseus/driver/wrap.js";
import type { RoomRuntime } from "../colyseus/room-runtime.js";
import { setListing, type ListingState } from "../colyseus/room/room-listing.js";
import type { MatchPort } from "../control/match-port.js";
import { onWallClock } from "../time/globals.js";

/** After this long, a resumed room with nobody in it may be disposed like any other. */
const LONGEST_WAIT_MS = 60 * 60_000;

const waits = new WeakMap<Room, () => void>();

/** Keeps a room from being disposed for being empty, until the result is called. The game's own choice then applies. */
export function holdOpen({ timerOwner: room }: RoomRuntime): () => void {
  let wanted = room.autoDispose;
  let isHeld = true;
  room.autoDispose = false;
  wrapSetter<boolean>(
    room,
    "autoDispose",
    (set) => (value) => (isHeld ? void (wanted = value) : set(value)),
  );
  const release = (): void => {
    clearTimeout(timer);
    if (!isHeld) return;
    isHeld = false;
    room.autoDispose = wanted;
  };
  const timer = onWallClock(() => setTimeout(release, LONGEST_WAIT_MS).unref());
  return release;
}

/** A returning player's `onJoin` sees one player too many, and may lock the rest out. Such hooks are taken back. */
function keepListingWhileWaiting(room: Room): void {
  const isKept = (): boolean =>
    waits.has(room) && matchMaker.state !== matchMaker.MatchMakerState.SHUTTING_DOWN;
  type Change = (...args: unknown[]) => Promise<void>;
  const unless = (name: string, isRefused: (args: unknown[]) => boolean): void =>
    wrap<Change>(
      room,
      name,
      (change) =>
        (...args: unknown[]) =>
          isKept() && isRefused(args) ? Promise.resolve() : change(...args),
    );
  // Colyseus gives an argument when it locks a room that is full.
  unless("lock", (args) => args.length === 0);
  unless("setPrivate", ([isPrivate]) => isPrivate === false);
  if ("setMatchmaking" in room)
    wrap<Change>(room, "setMatchmaking", (set) => (updates: object) => {
      const { locked: _locked, private: _private, ...others } = updates as Partial<ListingState>;
      return set(isKept() ? others : updates);
    });
}

/** Until play goes on, the room can be joined by its id, and matchmaking sends nobody to it. Then it gets `listing`. */
export function admitByIdOnly(
  runtime: RoomRuntime,
  match: MatchPort,
  listing: ListingState,
  onEnd: () => void,
): void {
  const { driver } = runtime;
  const show = (state: ListingState): void =>
    void setListing(driver, state).catch((error: unknown) => match.reporter.fault(error));
  if (runtime.listing) runtime.listing.isSuspended = true;
  show({ ...listing, private: true, locked: false });
  const end = (): void => {
    stopListening();
    waits.delete(driver.room);
    if (runtime.listing) runtime.listing.isSuspended = false;
    // A do-over during the wait may have gone back to another.
    if (!match.closing) show(runtime.listing?.lastCommitted ?? listing);
    onEnd();
  };
  const stopListening = match.reporter.on("resumed", end);
  waits.set(driver.room, end);
  keepListingWhileWaiting(driver.room);
}

/** Gives a resumed room its own listing now, and lets it be disposed when it is empty. */
export const stopWaiting = (room: Room): void => waits.get(room)?.();
