import { ServerError, type Room } from "@colyseus/core";
import { isPromise } from "../../scheduling/task.js";
import { wrap, type Method } from "../driver/wrap.js";

/** A `ServerError` is how a game refuses, and `false` means that a held seat has expired. */
export const isCrash = (error: unknown): boolean =>
  error !== false && !(error instanceof ServerError);

/** With `onUncaughtException`, Colyseus catches what a timer throws before anything else can see it. */
export function watchTimers(room: Room, onThrow: (error: unknown) => void): void {
  if (!room.onUncaughtException) return;
  const rethrow = (error: unknown): never => {
    onThrow(error);
    throw error;
  };
  const watched =
    (callback: Method): Method =>
    (...args) => {
      try {
        const result = callback(...args);
        return isPromise(result) ? result.then(undefined, rethrow) : result;
      } catch (error) {
        return rethrow(error);
      }
    };
  type Set = (callback: Method, ...rest: unknown[]) => unknown;
  for (const name of ["setTimeout", "setInterval"]) {
    wrap<Set>(
      room.clock,
      name,
      (set) =>
        (callback: Method, ...rest: unknown[]) =>
          set(watched(callback), ...rest),
    );
  }
}
