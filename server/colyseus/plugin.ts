import type { Client, Room, RoomPlugin } from "@colyseus/core";
import { DoOverError } from "../../shared/errors.js";
import type { MatchParts } from "../api/assemble.js";
import { DoOverApi } from "../api/doover-api.js";
import { listRoom, track } from "../api/recordings.js";
import {
  ROOM_SCHEMA,
  checkOptions,
  type CommonOptions,
  type RoomOnlyOptions,
  type RoomSettings,
} from "../control/config/options.js";
import type { RunMode } from "../control/run-mode.js";
import { sendKillcam, type KillcamOptions } from "./killcam.js";
import { RoomRuntime } from "./room-runtime.js";

export interface DoOverOptions extends CommonOptions<Client>, RoomOnlyOptions<Client> {}

/** `RoomPlugin` is only a type to Colyseus: it has no behaviour to inherit. */
const PluginApi = DoOverApi as unknown as new (settings: object) => DoOverApi & RoomPlugin;

const modes = new WeakMap<Room, RunMode>();

/** Has a room that is not set up yet run otherwise than live, as in a replay. */
export function setRunMode(room: Room, mode: RunMode): void {
  modes.set(room, mode);
}

/** Gives a Colyseus room a rewind: `plugins = definePlugins([new DoOver({ authorize: hostOnly() })])`. */
export class DoOver extends PluginApi {
  override readonly pluginName = "doover" as const;

  constructor(options: DoOverOptions = {}) {
    const settings = checkOptions<RoomSettings<Client>>(ROOM_SCHEMA, options, "DoOver");
    super(settings);
    let attached: Room | undefined;
    // Colyseus sets `room` exactly once for each room, before any of the game's hooks.
    Object.defineProperty(this, "room", {
      get: () => attached,
      set: (room: Room) => {
        if (attached === room) return;
        if (attached) {
          throw new DoOverError(
            "bad_option",
            "One DoOver cannot serve two rooms. Write `new DoOver(…)` in the room's `plugins` field.",
          );
        }
        attached = room;
        const { context, match, gateway } = this.parts as MatchParts<Client>;
        const list = (): (() => void) => listRoom(room.roomId, this);
        context.attach(
          modes.get(room) ?? {},
          () => new RoomRuntime(room, match, gateway, settings, list),
        );
        track(this);
      },
    });
  }

  /**
   * Asks the world outside the match, such as a database, and puts the answer on the tape. A replay
   * hands that back at the same tick, and does not call `work`. The answer must be plain data.
   */
  external<T>(name: string, work: () => T): T {
    if (typeof name !== "string" || name === "" || typeof work !== "function") {
      const message =
        '`external` takes a name and a function: external("coins", () => db.coins(id)).';
      throw new DoOverError("bad_argument", message);
    }
    const runtime = this.parts.context.runtime as RoomRuntime | undefined;
    if (runtime) return runtime.ask(name, work) as T;
    const message = "The plugin has no room yet. Call `external` from `onCreate` on.";
    throw new DoOverError("wrong_state", message);
  }

  /** Sends one client a clip of the last seconds, holding only what that client may see. The match goes on. */
  killcam(client: Client, options: KillcamOptions = {}): Promise<void> {
    const { match } = this.parts;
    const sent = sendKillcam(match, client, options);
    sent.catch((error: unknown) =>
      match.reporter.log("warn", { err: error }, "No killcam was sent"),
    );
    return sent;
  }
}
