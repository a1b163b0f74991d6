import { DoOverError, asDoOverError } from "../../shared/errors.js";
import { PlayerGrants } from "../../shared/playback/view-grants.js";
import { TapeFile } from "../../shared/tape/file.js";
import { everyoneIn, summaryOf } from "../../shared/tape/info.js";
import { toByteSource, type TapeSource } from "../../shared/tape/sources.js";
import { classesOf, type Classes } from "../../shared/watch/classes.js";
import { WatchedTape, checkWatchable } from "../../shared/watch/edge.js";
import { FRAME, dialectOf, type Dialect } from "../../shared/watch/frames.js";
import { handshakeOf, joinFrame } from "../../shared/watch/handshake.js";
import { Screening } from "../../shared/watch/screening.js";
import { firstSessionOf } from "../../shared/watch/session.js";
import { installedRoomClass, type SdkRoom, type SdkRoomClass } from "./sdk.js";

const FRAME_MS = 1000 / 60;
const CONSENTED = 4000;
const OPTIONS = ["player", "rootSchema", "Room"];

export interface WatchOptions {
  /** The identity of the player to watch as. Without it, the room has what every client was sent. */
  player?: string;
  /** The state's class, for a game that gives one to its join call. */
  rootSchema?: new () => object;
  /** The SDK's `Room` class. By default it is imported from `@colyseus/sdk`, or else `colyseus.js`. */
  Room?: new (...args: never[]) => object;
}

/** The members that every SDK's room has. For the rest, give its type: `watchTape<Room<State>>(…)`. */
export interface WatchedRoom<State = unknown> {
  readonly name: string;
  readonly roomId: string;
  readonly sessionId: string;
  readonly state: State;
  onStateChange(callback: (state: State) => void): unknown;
  onMessage<Payload>(type: string | number, callback: (payload: Payload) => void): () => void;
  onLeave(callback: (code: number) => void): unknown;
  send(type: string | number, payload?: unknown): void;
  leave(): Promise<number>;
}

function checkOptions(options: WatchOptions): void {
  const refuse = (message: string): never => {
    throw new DoOverError("bad_option", message);
  };
  if (typeof options !== "object" || !options)
    refuse('The options of watchTape are an object, such as { player: "ann" }.');
  for (const [name, value] of Object.entries(options)) {
    if (!OPTIONS.includes(name))
      refuse(`watchTape has no option "${name}". It has ${OPTIONS.join(", ")}.`);
    const [type, words] = name === "player" ? ["string", "an identity"] : ["function", "a class"];
    if (value !== undefined && typeof value !== type)
      refuse(`${name} is ${words}, not ${String(value)}.`);
  }
}

/** Whom the room stands for. A player's copy is that player's, and other public copies know nobody. */
async function chooseSeat(
  file: TapeFile,
  wanted?: string,
): Promise<{ player?: string; sessionId: string }> {
  const players = everyoneIn(summaryOf(file));
  const isPublic = file.contents.header.public;
  const player = wanted ?? (isPublic ? players[0] : undefined);
  if (player === undefined) return { sessionId: "spectator" };
  if (players.includes(player))
    return { player, sessionId: (await firstSessionOf(file, player)) ?? player };
  if (isPublic && players.length === 0) return { player, sessionId: player };
  const known =
    players.length > 0 ? `Players: ${players.slice(0, 12).join(", ")}.` : "It has none.";
  throw new DoOverError("bad_option", `This tape has no player "${player}". ${known}`);
}

function screeningOf(file: TapeFile, classes: Classes | undefined, dialect: Dialect): Screening {
  const edge = new WatchedTape(file).end();
  return new Screening({
    source: { isLive: false, edge: () => edge },
    classes,
    dialect,
    frameMs: FRAME_MS,
    statusMs: 0,
    everyTick: true,
    explain(error) {
      const { code, message } = asDoOverError(error, "internal", "The replay failed");
      return { code, message };
    },
  });
}

/** A fault in the game's own callback is uncaught, as it is on a socket, and does not stop the replay. */
function deliver(room: SdkRoom, data: Uint8Array): void {
  try {
    room.onMessageCallback({ data });
  } catch (error) {
    queueMicrotask(() => {
      throw error;
    });
  }
}

/**
 * A room of the SDK that is fed from a tape, with no server. It starts paused at the first tick, and
 * `connect(room)` drives it. What the game sends to it goes nowhere.
 */
export async function watchTape<Room = WatchedRoom>(
  source: TapeSource,
  options: WatchOptions = {},
): Promise<Room> {
  checkOptions(options);
  const file = await TapeFile.open(await toByteSource(source));
  const { header } = file.contents;
  checkWatchable(header);
  if (options.rootSchema && !header.wire) {
    const message =
      "This tape does not list its Schema classes, so it cannot fill yours. Leave rootSchema out.";
    throw new DoOverError("unsupported", message);
  }
  const RoomClass = (options.Room as SdkRoomClass | undefined) ?? (await installedRoomClass());
  const { player, sessionId } = await chooseSeat(file, options.player);
  const classes = await classesOf(file);
  const room = new RoomClass(header.roomName ?? "replay", options.rootSchema);
  const connection = {
    isOpen: true,
    send(frame: Uint8Array): void {
      // The SDK uses its buffer again, and expects no answer before its call has returned.
      const copy = new Uint8Array(frame);
      queueMicrotask(() => receive(copy));
    },
    sendUnreliable(): void {},
    close(): void {
      if (!connection.isOpen) return;
      connection.isOpen = false;
      seat.leave();
      room.onLeave.invoke(CONSENTED);
    },
  };
  const grants = new PlayerGrants(player);
  const send = (frame: Uint8Array): void => {
    const world = seat.world();
    if (world) grants.update(world);
    room.sessionId = grants.sessionId ?? room.sessionId;
    if (connection.isOpen) deliver(room, frame);
  };
  const receive = (frame: Uint8Array): void => {
    if (frame[0] === FRAME.leave) connection.close();
    else if (frame[0] === FRAME.ping) send(frame);
    else seat.receive(frame);
  };
  Object.assign(room, { roomId: header.roomId ?? header.id, sessionId, connection });
  const isNewest = "input" in RoomClass.prototype;
  room.onMessageCallback({ data: joinFrame("", handshakeOf(classes, isNewest)) });
  const screening = screeningOf(file, classes, dialectOf(isNewest, room.state));
  // A public copy was filtered when it was made.
  const seat = screening.admit(send, { access: { player, everything: header.public } });
  await seat.ready.catch((error: unknown) => {
    seat.leave();
    throw error;
  });
  // A game that waits for its first state with `onStateChange` has not been able to listen yet.
  if (classes) setTimeout(() => send(Uint8Array.of(FRAME.patch)));
  return room as Room;
}
