import { ErrorCode, ServerError, matchMaker, type Room } from "@colyseus/core";
import { messageOf } from "../../shared/errors.js";
import { TICKET_OPTION, TICKET_REFUSED } from "../../shared/protocol.js";
import { wrap } from "../colyseus/driver/wrap.js";
import { DoOver, attachedPlugin } from "../colyseus/plugin.js";
import type { RoomSettings } from "../control/config/options.js";
import { defaultLogger } from "../control/reporter.js";
import type { TapeStore } from "../stores/store.js";
import { pendingArrival } from "./arrival-queue.js";
import { StoredManifest } from "./manifest.js";
import {
  SEAT_METHOD,
  announcedRoom,
  isRefusal,
  optionsFor,
  reservationOf,
  type Address,
} from "./matchmaking.js";
import { proves, readTicket, type Ticket } from "./tickets.js";

const stores = new WeakMap<object, TapeStore | undefined>();

/** A store is one of a room's options, so a process that has had no room yet makes one, and never starts it. */
function storeOf(roomName: string): TapeStore | undefined {
  const handler = matchMaker.getHandler(roomName);
  if (!stores.has(handler)) {
    const room = new handler.klass() as Room;
    const plugins: unknown[] = [attachedPlugin(room), ...Object.values(room.plugins ?? {})];
    const context = plugins.find((one) => one instanceof DoOver)?.parts.context;
    const handsOver = (context?.settings as RoomSettings<never> | undefined)?.handOver;
    stores.set(handler, handsOver ? context?.store : undefined);
  }
  return stores.get(handler);
}

/** Makes the room of a match that is waiting in the store, if the ticket is one of that match's. */
async function createFor(
  roomName: string,
  { key, sessionId, proof }: Ticket,
): Promise<Address | undefined> {
  const store = storeOf(roomName);
  const stored = store && new StoredManifest(store, key);
  const manifest = await stored?.read();
  if (!manifest || !proves({ key, signer: manifest.signer }, sessionId, proof)) return undefined;
  if (
    manifest.roomName !== roomName ||
    !manifest.seats.some((seat) => seat.sessionId === sessionId)
  )
    return undefined;
  if (Date.now() >= manifest.expiresAt) return void (await stored?.remove());
  const isTaken = await stored?.isTaken();
  const pending = pendingArrival(key);
  // In this process, because `createRoom` gives another too little time to read a long tape.
  if (!pending && !isTaken) return matchMaker.handleCreateRoom(roomName, optionsFor(manifest, key));
  await pending;
  const address = await announcedRoomOf(key);
  if (address) return address;
  throw new Error("No room has opened yet.");
}

async function announcedRoomOf(key: string): Promise<Address | undefined> {
  const roomId = await announcedRoom(key);
  if (roomId === undefined) return undefined;
  const address = await matchMaker.driver.findOne({ roomId });
  if (address) return address;
  throw new Error("The match is moving again.");
}

/** A seat reservation. Nothing, if there will never be one. It throws if there may be one later. */
async function redeem(roomName: string, ticket: Ticket): Promise<object | undefined> {
  const { key, sessionId, proof } = ticket;
  // A new room is announced before its manifest is removed, so the second look misses none.
  const address =
    (await announcedRoomOf(key)) ??
    (await createFor(roomName, ticket)) ??
    (await announcedRoomOf(key));
  const isReserved =
    address &&
    (await matchMaker.remoteRoomCall(address.roomId, SEAT_METHOD as never, [sessionId, proof]));
  return isReserved ? reservationOf(address, sessionId, proof) : undefined;
}

/** Answers a matchmaking request that has a ticket among its options. No room may exist yet that could. */
export function redeemTickets(): void {
  if (!matchMaker?.controller) return;
  type Invoke = (
    method: string,
    roomName: string,
    options: unknown,
    auth: unknown,
  ) => Promise<unknown>;
  wrap<Invoke>(
    matchMaker.controller,
    "invokeMethod",
    (invoke): Invoke =>
      async (method, roomName, options, auth) => {
        if (!(TICKET_OPTION in Object(options))) return invoke(method, roomName, options, auth);
        const ticket = readTicket(Reflect.get(options as object, TICKET_OPTION));
        try {
          const reservation = ticket && (await redeem(roomName, ticket));
          if (reservation) return reservation;
        } catch (error) {
          const isFinal = isRefusal(error);
          // The reason may name the game's fields or the server's files.
          defaultLogger()[isFinal ? "error" : "debug"](
            { roomName },
            `A ticket got no seat: ${messageOf(error)}`,
          );
          if (!isFinal)
            throw new ServerError(
              ErrorCode.MATCHMAKE_UNHANDLED,
              "The match is not ready. Try again.",
            );
        }
        throw new ServerError(TICKET_REFUSED, "No match is waiting for this ticket.");
      },
  );
}
