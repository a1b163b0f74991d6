import { Deferred, matchMaker, type Client, type Room } from "@colyseus/core";
import { DoOverError } from "../../shared/errors.js";
import type { MatchParts } from "../api/assemble.js";
import { wrap, type Method } from "../colyseus/driver/wrap.js";
import { roomExtensions } from "../colyseus/plugin.js";
import type { RoomRuntime } from "../colyseus/room-runtime.js";
import { recordedOptions } from "./recorded-options.js";
import { openResumePoint, type ResumeOptions, type ResumePoint } from "./resume-point.js";
import { resumeRoom } from "./resume-room.js";

/** What `resumeMatch` wants of the room that the matchmaker is making at this moment. */
interface Order {
  readonly point: ResumePoint;
  room?: Room;
  done?: Promise<void>;
  /** Disposes of a room that the matchmaker has not listed after all, and removes its tape. */
  undo?(): Promise<void>;
}

let order: Order | undefined;

function takeOrder(room: Room, parts: MatchParts<Client>): void {
  const own = order;
  order = undefined;
  if (!own) return;
  const disposed = new Deferred<void>();
  const resume = async (create: (options: object) => unknown, options?: object): Promise<void> => {
    await resumeRoom(parts as MatchParts, own.point, create, options);
    const tapeId = parts.match.recording?.tapeId;
    own.undo = async () => {
      // Colyseus has done this already, unless its driver failed.
      (parts.context.runtime as RoomRuntime).driver.internals._events.emit("dispose");
      await disposed;
      if (tapeId) await parts.context.store.remove(tapeId);
    };
  };
  own.room = room;
  wrap<(options?: object) => unknown>(
    room,
    "onCreate",
    (create) => (options?: object) => (own.done = resume(create, options)),
  );
  wrap<Method>(
    room,
    "onDispose",
    (onDispose) => () => Promise.resolve(onDispose()).finally(() => disposed.resolve()),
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
  const { store, tape, at, auth, options: overrides } = Object(options) as ResumeOptions;
  const point = await openResumePoint(roomName, { store, tape, at, auth, overrides });
  const own: Order = (order = { point });
  roomExtensions.add(takeOrder);
  // The matchmaker makes the room, and calls its `onCreate`, before it first waits.
  const creating = matchMaker.handleCreateRoom(roomName, recordedOptions(point));
  order = undefined;
  const isLive = (): boolean =>
    own.room !== undefined && matchMaker.getLocalRoomById(own.room.roomId) === own.room;
  const { roomId } = await creating.catch(async (error: unknown) => {
    // Colyseus would put an error of its own in the place of ours.
    await own.done;
    if (!isLive()) await own.undo?.();
    throw error;
  });
  if (isLive()) return { roomId };
  if (own.done) {
    await own.undo?.();
    const message = `resumeMatch: \`onCreate\` chose the id "${roomId}", which another room still has.`;
    throw new DoOverError("wrong_state", message);
  }
  await matchMaker.getLocalRoomById(roomId)?.disconnect();
  throw new DoOverError("bad_argument", `resumeMatch: the room "${roomName}" has no DoOver.`);
}
