import type { Room } from "@colyseus/core";
import { parseCommand } from "../../../shared/commands.js";
import { asDoOverError, type ErrorCode } from "../../../shared/errors.js";
import type { ErrorMessage, Status, TapeSummary } from "../../../shared/protocol.js";
import type { DoOverApi } from "../../api/doover-api.js";
import { listRoom, track } from "../../api/recordings.js";
import { isPromise } from "../../scheduling/task.js";
import type { RoomRuntime } from "../room-runtime.js";
import { wrap, type Method } from "../wrap.js";

/** The method by which the matchmaker reaches a room's DoOver from any process. No client can call it. */
export const ADMIN_METHOD = "__doover";

/** A refusal is an answer too, because an error would lose its code on the way between processes. */
export type AdminAnswer = { status: Status; tapes?: TapeSummary[] } | { error: ErrorMessage };

/** A command for the room. One that was `refused` at the door only goes to the audit log. */
export interface AdminCall {
  /** Missing if the command could not be read. */
  text?: string;
  by: string;
  refused?: ErrorCode;
}

async function answer(controls: DoOverApi, call?: AdminCall): Promise<AdminAnswer> {
  if (!call) return { status: controls.status() };
  const { controller } = controls;
  const { text, by, refused } = call;
  try {
    if (refused) {
      const command = text === undefined ? undefined : parseCommand(text);
      controller.control.audit.refuse(command, { by }, refused);
      return { status: controls.status() };
    }
    const result = await controller.execute(parseCommand(text), { by });
    return Array.isArray(result)
      ? { status: controls.status(), tapes: result }
      : { status: result };
  } catch (error) {
    const { code, message } = asDoOverError(error, "internal", "The command failed");
    return { error: { code, message } };
  }
}

/** Makes a room known to the policies, to `recordings` and to the referee's door. */
export function openDoor(room: Room, controls: DoOverApi): void {
  const { context, policies } = controls.controller;
  const { roster } = (context.runtime as RoomRuntime).connections;
  track(controls);
  policies.members.seated = () => roster.values();
  // Not enumerable, so it is no field of the game's.
  Object.defineProperty(room, ADMIN_METHOD, { value: answer.bind(undefined, controls) });

  let unlist: (() => void) | undefined;
  // A room may give itself another id while it is being created.
  const list = (): void => void (unlist = listRoom(room.roomId, controls));
  wrap<Method>(room, "onCreate", (onCreate) => (...args) => {
    const result = onCreate(...args);
    return isPromise(result) ? result.then(list) : list();
  });
  wrap<Method>(room, "onDispose", (onDispose) => (...args) => {
    unlist?.();
    return onDispose(...args);
  });
}
