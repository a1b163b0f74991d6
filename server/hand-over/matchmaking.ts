import { matchMaker, requestFromIPC, type Room } from "@colyseus/core";
import { TICKET_OPTION } from "../../shared/protocol.js";
import { TIMED_OUT, within } from "../scheduling/timeout.js";
import type { Manifest } from "./manifest.js";
import { nameOf } from "./tickets.js";

/** Where the matchmaker has a room. */
export interface Address {
  name: string;
  roomId: string;
  processId: string;
  publicAddress?: string;
}

/** The method by which any process has a new room reserve a seat. No client can call it. */
export const SEAT_METHOD = "__dooverSeat";

/** Only an error's message reaches another process. One that starts with this says that no room will ever go on. */
export const REFUSED = "The match cannot go on: ";

export const isRefusal = (error: unknown): boolean =>
  String(Object(error).message).startsWith(REFUSED);

export const isShuttingDown = (): boolean =>
  matchMaker.state === matchMaker.MatchMakerState.SHUTTING_DOWN;

const listedCallbacks = new WeakMap<object, () => void>();
const onListed = (room: object): void => listedCallbacks.get(room)?.();

/** Calls back when the matchmaker has listed a room that it is creating, before it answers whoever asked for it. */
export function whenListed(room: Room, callback: () => void): void {
  listedCallbacks.set(room, callback);
  matchMaker.getHandler(room.roomName).off("create", onListed).on("create", onListed);
}

/** A process that has not answered by then may be dead, so the next is asked as well. */
const NEXT_PROCESS_MS = 2000;

/** The presence hash that has the room of each match which is waiting for a player. */
const ROOMS = "doover:gathering";

export const announceRoom = async (key: string, roomId: string): Promise<unknown> =>
  matchMaker.presence.hset(ROOMS, nameOf(key), roomId);

export const withdrawRoom = async (key: string): Promise<unknown> =>
  matchMaker.presence.hdel(ROOMS, nameOf(key));

export const announcedRoom = async (key: string): Promise<string | undefined> =>
  (await matchMaker.presence.hget(ROOMS, nameOf(key))) ?? undefined;

/** What to create a room with, for it to take a match over. */
export const optionsFor = ({ options }: Manifest, key: string): object => ({
  ...options,
  [TICKET_OPTION]: key,
});

/**
 * What any SDK's `consumeSeatReservation` takes: that of 0.16 reads `room`. The other players know the
 * session id, so the room lets it in only with the proof, which an SDK sends as a reconnection's token.
 */
export function reservationOf(
  { name, roomId, processId, publicAddress }: Address,
  sessionId: string,
  proof: string,
): object {
  const room = { name, roomId, processId, ...(publicAddress && { publicAddress }) };
  return { ...room, room, sessionId, reconnectionToken: proof };
}

/** The other processes: the server's own choice first, and then the emptiest. */
async function otherProcesses(roomName: string, options: object): Promise<string[]> {
  const running = (await matchMaker.stats.fetchAll()).sort((a, b) => a.roomCount - b.roomCount);
  const others = running
    .map(({ processId }) => processId)
    .filter((id) => id !== matchMaker.processId);
  if (others.length < 2) return others;
  const chosen = await matchMaker.selectProcessIdToCreateRoom(roomName, options);
  return others.sort((a, b) => Number(b === chosen) - Number(a === chosen));
}

/**
 * Has another process create a room. During a shutdown `createRoom` would always choose this one, so this sends
 * the request that it sends at other times. Nothing, if there is no other. It rejects if none of them could.
 */
export async function createElsewhere(
  roomName: string,
  options: object,
  limitMs: number,
): Promise<Address | undefined> {
  const asked: Promise<Address>[] = [];
  const answer = (): Promise<Address> =>
    Promise.any(asked).catch(({ errors }: AggregateError) =>
      Promise.reject(errors.find(isRefusal) ?? errors[0]),
    );
  for (const processId of await otherProcesses(roomName, options)) {
    asked.push(
      requestFromIPC(
        matchMaker.presence,
        `p:${processId}`,
        undefined,
        [roomName, options],
        limitMs,
      ),
    );
    const early = await within(NEXT_PROCESS_MS, answer()).catch((error: unknown) => {
      if (isRefusal(error)) throw error;
    });
    if (early && early !== TIMED_OUT) return early;
  }
  return asked.length > 0 ? answer() : undefined;
}
