import type { Room } from "@colyseus/core";
import { pino } from "pino";
import { wrap, type Method } from "../../colyseus/driver/wrap.js";
import type { RunMode } from "../../control/run-mode.js";
import { isPromise } from "../../scheduling/task.js";
import { MemoryTapeStore } from "../../stores/memory.js";
import { HeadlessRoom, type HeadlessOptions } from "./room.js";

export type RoomClass<R extends Room = Room> = new () => R;

/**
 * A headless room that leaves no trace: no tape and no log, with `replaying` set throughout. What its
 * game throws goes to the mode's `onCrash`, and never ends the process.
 */
export function createSandboxRoom<R extends Room>(
  Class: RoomClass<R>,
  options: HeadlessOptions,
  mode: RunMode,
): HeadlessRoom<R> {
  const doover: HeadlessOptions["doover"] = {
    store: new MemoryTapeStore(),
    save: "never",
    logger: pino({ enabled: false }),
    autoArm: false,
    random: "restore",
    resumeCountdownMs: 0,
    // These policies wait for people, on the real clock.
    pauseOnDropSeconds: false,
    resumeWhenReady: false,
    ...options.doover,
  };
  const headless = new HeadlessRoom(Class, {
    ...options,
    doover,
    mode: { ...mode, replaying: true, containsErrors: true },
  });
  containLeaveErrors(headless.room, () => true);
  return headless;
}

/** After a held seat has expired, Colyseus calls `onLeave` where nothing would catch what it throws. */
export function containLeaveErrors(room: Room, isOn: () => boolean): void {
  wrap<Method>(room, "onLeave", (onLeave) => (...args) => {
    if (!isOn()) return onLeave(...args);
    const result = ignoringThrow(() => onLeave(...args));
    return isPromise(result) ? result.then(undefined, () => undefined) : result;
  });
}

/** Runs game code whose exceptions have gone to `onCrash` by the time they get here. */
export function ignoringThrow(work: () => unknown): unknown {
  try {
    return work();
  } catch {
    return undefined;
  }
}
