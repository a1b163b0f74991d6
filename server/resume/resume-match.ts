import { matchMaker, type Client, type Room } from "@colyseus/core";
import { DoOverError } from "../../shared/errors.js";
import type { MatchParts } from "../api/assemble.js";
import { wrap } from "../colyseus/driver/wrap.js";
import { roomExtensions } from "../colyseus/plugin.js";
import {
  openResumePoint,
  recordedOptions,
  type ResumeOptions,
  type ResumePoint,
} from "./resume-point.js";
import { resumeRoom } from "./resume-room.js";

/** What `resumeMatch` wants of the room that the matchmaker is making at this moment. */
interface Order {
  readonly point: ResumePoint;
  done?: Promise<void>;
}

let order: Order | undefined;

function takeOrder(room: Room, parts: MatchParts<Client>): void {
  const own = order;
  order = undefined;
  if (!own) return;
  wrap<(options?: object) => unknown>(
    room,
    "onCreate",
    (create) => (options?: object) =>
      (own.done = resumeRoom(parts as MatchParts, own.point, create, options)),
  );
}

/**
 * Makes a room in this process that goes on with a tape's match. It is paused, and each seat waits for its
 * player to join by the room's id.
 */
export async function resumeMatch(
  roomName: string,
  options: ResumeOptions,
): Promise<{ roomId: string }> {
  const { store, tape, at, auth } = Object(options) as ResumeOptions;
  const point = await openResumePoint(roomName, { store, tape, at, auth });
  const own: Order = (order = { point });
  roomExtensions.add(takeOrder);
  // The matchmaker makes the room, and calls its `onCreate`, before it first waits.
  const creating = matchMaker.handleCreateRoom(roomName, recordedOptions(point));
  order = undefined;
  // Colyseus would put an error of its own in the place of ours.
  const { roomId } = await creating.catch(
    async (error: unknown) => (await own.done, Promise.reject(error)),
  );
  if (own.done) return { roomId };
  await matchMaker.getLocalRoomById(roomId)?.disconnect();
  throw new DoOverError("bad_argument", `resumeMatch: the room "${roomName}" has no DoOver.`);
}
