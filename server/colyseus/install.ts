import type { Client, Room } from "@colyseus/core";
import type { Controller } from "../control/controller.js";
import type { RoomSettings } from "../control/options.js";
import { isPromise } from "../control/task.js";
import { outside, releaseGlobals } from "../match/globals.js";
import { RoomHost } from "./room-host.js";
import { wrap, wrapSetter, type Method } from "./wrap.js";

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

function keepOnWallClock(room: Room): void {
  for (const name of WALL_METHODS) {
    wrap<Method>(
      room,
      name,
      (original) =>
        (...args) =>
          outside(() => original(...args)),
    );
  }
  for (const name of WALL_SETTERS)
    wrapSetter(room, name, (set) => (value) => outside(() => set(value)));
}

/**
 * Wraps one room's methods. Colyseus's own plugin hooks are not used: depending on the room's class
 * and on which rooms ran before, they are called twice or not at all.
 */
export function install(room: Room, controller: Controller, settings: RoomSettings<Client>): void {
  const { core, machine } = controller;
  const host = (core.host = new RoomHost(room, controller, settings));
  const { turns, log } = host;
  const { logger } = core.reporter;
  core.reporter.logger = logger.child({ roomId: room.roomId });
  if (settings.captureGlobals) keepOnWallClock(room);

  const created = (): Promise<void> | undefined => {
    log.endCreating();
    // A room may give itself another id while it is being created.
    core.reporter.logger = logger.child({ roomId: room.roomId, roomName: room.roomName });
    if (controller.policies.armRefusal) return undefined;
    if (!settings.autoArm || machine.phase.state !== "idle") return undefined;
    const failed = (error: unknown): void => core.reporter.fault(error);
    return controller.execute({ name: "arm", args: [] }).then(() => undefined, failed);
  };
  wrap<Method | undefined>(room, "onCreate", (onCreate) => (...args) => {
    log.beginCreating(args[0]);
    const result = turns.run(() => onCreate?.(...args));
    return isPromise(result) ? result.then(created) : created();
  });

  wrap<Method | undefined>(room, "onDispose", (onDispose) => async () => {
    // The game's hook sees its own head, and the tape does not record the arena coming down.
    const saved = controller.dispose();
    const stopping = machine.queue.turn();
    if (stopping) await stopping;
    try {
      await turns.run(() => onDispose?.());
    } finally {
      await saved;
      releaseGlobals(core.clock);
    }
  });

  if (room.onBeforePatch) {
    wrap<Method>(room, "onBeforePatch", (onBeforePatch) => (...args) => {
      if (machine.frozen) return undefined;
      if (!turns.running && machine.session) log.note("beforePatch");
      return turns.run(() => onBeforePatch(...args));
    });
  }
}
