import type { Client, Room } from "@colyseus/core";
import type { CommandRunner } from "../../control/command-runner.js";
import type { RoomSettings } from "../../control/config/options.js";
import { isPromise } from "../../scheduling/task.js";
import { onWallClock, releaseGlobals } from "../../time/globals.js";
import { RoomRuntime } from "../room-runtime.js";
import { wrap, wrapSetter, type Method } from "../wrap.js";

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
  for (const name of names) {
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
  for (const name of WALL_SETTERS)
    wrapSetter(room, name, (set) => (value) => onWallClock(() => set(value)));
}

/**
 * Wraps one room's methods. Colyseus's own plugin hooks are not used: depending on the room's class
 * and on which rooms ran before, they are called twice or not at all.
 */
export function install(
  room: Room,
  controller: CommandRunner,
  settings: RoomSettings<Client>,
): void {
  const { context, control } = controller;
  const runtime = (context.runtime = new RoomRuntime(room, controller, settings));
  const { callbacks, log } = runtime;
  const { logger } = context.reporter;
  context.reporter.logger = logger.child({ roomId: room.roomId });
  if (settings.captureGlobals) keepOnWallClock(room);

  const created = (): Promise<void> | undefined => {
    log.endCreating();
    context.clock.roomIsCreated = true;
    // A room may give itself another id while it is being created.
    context.reporter.logger = logger.child({ roomId: room.roomId, roomName: room.roomName });
    const held = [...runtime.world.noteFirstFields(), runtime.runtimeState.loop?.callback];
    if (controller.policies.armRefusal || !settings.autoArm || control.state !== "idle")
      return void context.functionIdentity.endCreating(held);
    const failed = (error: unknown): void => context.reporter.fault(error);
    return controller.execute({ name: "arm", args: [] }).then(() => undefined, failed);
  };
  wrap<Method | undefined>(room, "onCreate", (onCreate) => (...args) => {
    // Subscribers in other rooms are called from `publish`. The room has its presence only by now.
    if (settings.captureGlobals) runOutside(room.presence, ["publish", "setex", "expire"]);
    log.beginCreating(args[0]);
    const result = callbacks.runUntracked(() => onCreate?.(...args));
    return isPromise(result) ? result.then(created) : created();
  });

  wrap<Method | undefined>(room, "onDispose", (onDispose) => async () => {
    // The game's hook sees its own head, and the tape does not record the arena coming down.
    const stopping = controller.shutDown();
    if (stopping) await stopping;
    // Match time has ended, so the hook has the wall's.
    callbacks.globals = undefined;
    try {
      await callbacks.runUntracked(() => onDispose?.());
    } finally {
      await controller.lifecycle.dispose();
      releaseGlobals(context.clock);
    }
  });

  // A hook that is asleep on the frozen clock would keep the room from ever closing.
  wrap<Method>(room, "disconnect", (disconnect) => (...args) => {
    if (control.frozen) void controller.shutDown();
    return disconnect(...args);
  });

  if (room.onBeforePatch) {
    wrap<Method>(room, "onBeforePatch", (onBeforePatch) => (...args) => {
      if (control.frozen) return undefined;
      if (!callbacks.running && control.live) log.note("beforePatch");
      return callbacks.run(() => onBeforePatch(...args));
    });
  }
}
