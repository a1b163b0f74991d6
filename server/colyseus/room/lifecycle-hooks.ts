import type { Client, Room } from "@colyseus/core";
import type { CallbackRunner } from "../../control/callback-runner.js";
import type { RoomSettings } from "../../control/config/options.js";
import type { MatchPort } from "../../control/match-port.js";
import { isPromise } from "../../scheduling/task.js";
import { onWallClock, releaseGlobals } from "../../time/globals.js";
import { wrap, wrapSetter, type Method } from "../driver/wrap.js";
import type { InputLog } from "../inputs/log.js";
import { runRemoteCallsAtHead } from "./remote-calls.js";
import { wrapShutdown } from "./shutdown-hooks.js";

/** What Colyseus does on a game's behalf stays on the wall clock, even in a bundled server (T3). */
const WALL_METHODS = [
  "disconnect",
  "kickClient",
  "lock",
  "unlock",
  "setMetadata",
  "setPrivate",
  "setMatchmaking",
];
const WALL_SETTERS = ["patchRate", "unreliablePatchRate", "autoDispose", "maxClients"];

function runOutside(owner: object, names: string[]): void {
  for (const name of names.filter((one) => one in owner)) {
    wrap<Method>(
      owner,
      name,
      (original) =>
        (...args) =>
          onWallClock(() => original(...args)),
    );
  }
}

function keepOnWallClock(room: Room): void {
  runOutside(room, WALL_METHODS);
  // Subscribers in other rooms are called from `publish`.
  runOutside(room.presence, ["publish", "setex", "expire"]);
  for (const name of WALL_SETTERS)
    wrapSetter(room, name, (set) => (value) => onWallClock(() => set(value)));
}

export interface LifecycleParts {
  match: MatchPort;
  callbacks: CallbackRunner;
  log: InputLog;
  settings: RoomSettings<Client>;
  /** Called when the game's `onCreate` has finished. */
  onCreated(): void;
  /** Lists the room in `recordings`, and returns what takes it off. */
  list(): () => void;
}

/**
 * Wraps one room's `onCreate`, `onDispose` and the like. Colyseus's own plugin hooks are not used:
 * depending on the room's class and on which rooms ran before, they are called twice or not at all.
 */
export function wrapLifecycle(room: Room, parts: LifecycleParts): void {
  const { match, callbacks, log, settings } = parts;
  const { reporter } = match;
  const { logger } = reporter;
  reporter.logger = logger.child({ roomId: room.roomId });

  let unlist: (() => void) | undefined;
  const list = (): void => void (unlist = parts.list());
  const created = (): Promise<void> | void => {
    log.endCreating();
    // A room may give itself another id while it is being created.
    reporter.logger = logger.child({ roomId: room.roomId, roomName: room.roomName });
    parts.onCreated();
    const arming = match.created(settings.autoArm);
    return arming ? arming.then(list) : list();
  };
  wrap<Method | undefined>(room, "onCreate", (onCreate) => (...args) => {
    // The room has its presence and its setters only by now.
    if (settings.captureGlobals) keepOnWallClock(room);
    log.beginCreating(args[0]);
    const result = callbacks.runUntracked(() => onCreate?.(...args));
    return isPromise(result) ? result.then(created) : created();
  });

  wrap<Method | undefined>(room, "onDispose", (onDispose) => async () => {
    unlist?.();
    // The game's hook sees its own head, and the tape does not record the arena coming down.
    const stopping = match.shutDown();
    if (stopping) await stopping;
    // Match time has ended, so the hook has the wall's.
    callbacks.globals = undefined;
    try {
      await callbacks.runUntracked(() => onDispose?.());
    } finally {
      await match.dispose();
      releaseGlobals(match.clock);
    }
  });

  wrapShutdown(room, match, callbacks);
  runRemoteCallsAtHead(room, match, callbacks);

  if (room.onBeforePatch) {
    wrap<Method>(room, "onBeforePatch", (onBeforePatch) => (...args) => {
      if (match.frozen) return undefined;
      if (!callbacks.running && match.recording) log.note("beforePatch");
      return callbacks.run(() => onBeforePatch(...args));
    });
  }
}
