import "../../platform.js";
import { ClientState, Room, ServerError, type Client } from "@colyseus/core";
import { Reflection } from "@colyseus/schema";
import { DoOverError, type ErrorCode } from "../../../shared/errors.js";
import { limits } from "../../../shared/limits.js";
import type { TapeSummary } from "../../../shared/protocol.js";
import type { Access } from "../../../shared/watch/feed.js";
import { FRAME, dialectOf } from "../../../shared/watch/frames.js";
import { defaultLogger } from "../../control/reporter.js";
import type { TapeStore } from "../../stores/store.js";
import { wrap } from "../driver/wrap.js";
import { Shows, type Target } from "./shows.js";
import { Visitor } from "./visitor.js";

/** Refused; what every client was sent; what one player was; or every synced field, of any view. */
export type WatchAccess = boolean | { player: string } | "full";

export interface WatchRequest {
  /** The room that was asked for. Access to it holds for its later matches too. */
  roomId?: string;
  /** The tape that was asked for, or that room's current one. Missing if there is none. */
  tape?: TapeSummary;
  /** All that the client joined with. */
  options: Record<string, unknown>;
}

export interface WatchRoomOptions {
  /** The store that the matches write to. */
  store: TapeStore;
  /** What a client may see. Anything but a grant is a refusal. */
  authorize(client: Client, request: WatchRequest): WatchAccess | Promise<WatchAccess>;
  /** Nobody is sent a tick that was played less than this long ago. */
  delaySeconds?: number;
  /** Told of failures of the store or of `authorize`, whose details no spectator sees. */
  onError?(error: unknown): void;
}

const OPTIONS = ["store", "authorize", "delaySeconds", "onError"];
const LONGEST_DELAY_SECONDS = 86_400;
const STATUS: Partial<Record<ErrorCode, number>> = {
  bad_argument: 400,
  unauthorized: 403,
  unsupported: 403,
  no_tape: 404,
  no_room: 404,
};
/** The frames that Colyseus itself must see. */
const ROOMS_OWN: number[] = [FRAME.join, FRAME.leave, FRAME.ping];

function checkOptions(options: WatchRoomOptions): void {
  const refuse = (message: string): never => {
    throw new DoOverError("bad_option", message);
  };
  if (typeof options?.authorize !== "function")
    refuse(
      "watchRoom needs authorize(client, request). To show anyone what is public: () => true.",
    );
  if (typeof options.store?.open !== "function")
    refuse(
      'watchRoom needs the store that the matches write to, such as new FileTapeStore("tapes").',
    );
  const { delaySeconds = 0, onError = refuse } = options;
  if (
    typeof delaySeconds !== "number" ||
    !(delaySeconds >= 0 && delaySeconds <= LONGEST_DELAY_SECONDS)
  )
    refuse(
      `delaySeconds is a number from 0 to ${LONGEST_DELAY_SECONDS}, not ${JSON.stringify(delaySeconds)}.`,
    );
  if (typeof onError !== "function") refuse(`onError is a function, not ${String(onError)}.`);
  const stray = Object.keys(options).find((name) => !OPTIONS.includes(name));
  if (stray) refuse(`watchRoom has no option "${stray}". It has ${OPTIONS.join(", ")}.`);
}

function targetOf({ tape, roomId }: Record<string, unknown>): Target {
  const isId = (id: unknown): id is string =>
    typeof id === "string" && id !== "" && id.length <= limits.commandLength;
  if (isId(tape) && roomId == null) return { tape };
  if (isId(roomId) && tape == null) return { roomId };
  throw new DoOverError("bad_argument", "Join with either { tape: ID } or { roomId: ID }.");
}

function accessOf(granted: unknown): Access {
  if (granted === true) return {};
  if (granted === "full") return { everything: true };
  const player = (granted as { player?: unknown } | null)?.player;
  if (typeof player === "string") return { player };
  throw new DoOverError("unauthorized", "You may not watch this.");
}

/**
 * A room class for spectators, which runs none of the game's code. Join it with `{ tape }` to watch a
 * saved match, or with `{ roomId }` to follow a live one. One room serves any number of either.
 */
export function watchRoom(options: WatchRoomOptions): new () => Room {
  checkOptions(options);
  const { store, delaySeconds = 0 } = options;
  const onError =
    options.onError ??
    ((err: unknown) => defaultLogger().error({ err }, "A match could not be shown"));
  const dialect = dialectOf("setFixedTimestep" in Room.prototype, new Reflection());
  const shows = new Shows({ store, delaySeconds, dialect, onError });
  const visitors = new WeakMap<Client, Visitor>();

  async function admit(client: Client, joinOptions: Record<string, unknown>): Promise<void> {
    const target = targetOf(joinOptions);
    const roomId = "roomId" in target ? target.roomId : undefined;
    const allow = async (tape?: TapeSummary): Promise<Access> =>
      accessOf(await options.authorize(client, { roomId, tape, options: joinOptions }));
    const { show: opening, release } = shows.acquire(target);
    try {
      const show = await opening.catch(async (error: unknown) => {
        // A stranger is not told which matches exist.
        await allow();
        throw error;
      });
      const access = await allow(show.summary());
      const showing = await show.showing();
      if (client.state === ClientState.LEAVING) return release();
      const follows = roomId !== undefined;
      visitors.set(
        client,
        new Visitor(client, showing, { access, follows, release, explain: shows.explain }),
      );
    } catch (error) {
      release();
      throw error;
    }
  }

  return class WatchRoom extends Room {
    constructor() {
      super();
      type Receive = (client: Client, frame: Uint8Array) => void;
      wrap<Receive>(this, "_onMessage", (receive) => (client, frame) => {
        if (ROOMS_OWN.includes(frame?.[0])) receive(client, frame);
        if (frame) visitors.get(client)?.receive(frame);
      });
    }

    override async onJoin(client: Client, joinOptions: unknown): Promise<void> {
      try {
        await admit(client, Object(joinOptions));
      } catch (error) {
        const { code, message } = shows.explain(error);
        throw new ServerError(STATUS[code] ?? 500, message);
      }
    }

    override onLeave(client: Client): void {
      visitors.get(client)?.leave();
      visitors.delete(client);
    }
  };
}
