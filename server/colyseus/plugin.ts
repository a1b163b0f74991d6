import type * as Colyseus from "@colyseus/core";
import type { Client, Room } from "@colyseus/core";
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
import { driverFor } from "./choose-driver.js";
import { alreadyAttached } from "./driver/room-driver.js";
import { sendKillcam, type KillcamOptions } from "./killcam.js";
import { RoomRuntime } from "./room-runtime.js";

export interface DoOverOptions extends CommonOptions<Client>, RoomOnlyOptions<Client> {}

/** Only Colyseus 0.18 has this class. It is only a type to Colyseus, with no behaviour to inherit. */
type RoomPlugin = typeof Colyseus extends { RoomPlugin: { prototype: infer Plugin } }
  ? Plugin
  : unknown;

const PluginApi = DoOverApi as unknown as new (settings: object) => DoOverApi & RoomPlugin;

const modes = new WeakMap<Room, RunMode>();

/** Has a room that is not set up yet run otherwise than live, as in a replay. */
export function setRunMode(room: Room, mode: RunMode): void {
  modes.set(room, mode);
}

/** What the layers above this one do to each live room, once DoOver has wrapped it and before its `onCreate`. */
export const roomExtensions = new Set<(room: Room, parts: MatchParts<Client>) => void>();

const attachedTo = new WeakMap<Room, DoOver>();

/** What `DoOver.attach` gave a room. */
export const attachedPlugin = (room: Room): DoOver | undefined => attachedTo.get(room);

/** Gives a Colyseus room a rewind: `doover = DoOver.attach(this, { authorize: hostOnly() })`. */
export class DoOver extends PluginApi {
  override readonly pluginName = "doover" as const;

  /** Call it in a field of the room, or in its constructor. It works on Colyseus 0.16, 0.17 and 0.18. */
  static attach(room: Pick<Room, "broadcastPatch">, options: DoOverOptions = {}): DoOver {
    const advice = "Write `doover = DoOver.attach(this)` as a field of the room's class.";
    if (typeof room?.broadcastPatch !== "function")
      throw new DoOverError("bad_argument", `DoOver.attach needs a room. ${advice}`);
    const driver = driverFor(room as Room);
    if (attachedTo.has(driver.room)) throw alreadyAttached();
    // Colyseus turns `state` into an accessor when it sets the room up.
    if (Object.getOwnPropertyDescriptor(room, "state")?.set)
      throw new DoOverError(
        "wrong_state",
        `DoOver.attach came too late, as in \`onCreate\`. ${advice}`,
      );
    const plugin = new DoOver(options);
    attachedTo.set(driver.room, plugin);
    driver.attach(plugin, () => Reflect.set(plugin, "room", room));
    return plugin;
  }

  /** On Colyseus 0.18 it may also be a plugin: `plugins = definePlugins([new DoOver(options)])`. */
  constructor(options: DoOverOptions = {}) {
    const settings = checkOptions<RoomSettings<Client>>(ROOM_SCHEMA, options, "DoOver");
    super(settings);
    let attached: Room | undefined;
    // `room` is set exactly once for each room, before any of the game's hooks.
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
          () => new RoomRuntime(driverFor(room), match, gateway, settings, list),
        );
        track(this);
        if (!modes.has(room))
          for (const extend of roomExtensions) extend(room, this.parts as MatchParts<Client>);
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
