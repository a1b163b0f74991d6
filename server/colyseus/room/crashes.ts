import { ServerError, type Room } from "@colyseus/core";
import { messageOf } from "../../../shared/errors.js";
import type { CommandRunner } from "../../control/command-runner.js";
import type { LiveHistory } from "../../history/live-history.js";
import { isPromise } from "../../scheduling/task.js";
import { onWallClock } from "../../time/globals.js";
import { wrap, type Method } from "../wrap.js";

/** An exception in a game's code, on the way to `tick`. */
export interface Crash {
  tick: number;
  name: string;
  message: string;
  stack?: string;
}

/** A step that throws at every tick must not fill the tape, nor keep the store busy. */
const MOST_CRASHES = 20;
const LONGEST_TEXT = 8000;

export function crashOf(error: unknown, tick: number): Crash {
  const isError = error instanceof Error;
  const text = (value: unknown): string => String(value).slice(0, LONGEST_TEXT);
  const message = isError || typeof error !== "object" ? messageOf(error) : "(not an Error)";
  const stack = isError && error.stack !== undefined && { stack: text(error.stack) };
  return { tick, name: isError ? text(error.name) : "Error", message: text(message), ...stack };
}

/** A `ServerError` is how a game refuses, and `false` is a seat's hold running out. */
export const isCrash = (error: unknown): boolean =>
  error !== false && !(error instanceof ServerError);

/** Puts the exceptions of a game's code on its tape, and saves the tape. */
export function recordCrashes({
  control,
  lifecycle,
  context,
}: CommandRunner): (error: unknown) => void {
  const seen = new WeakMap<LiveHistory, Set<string>>();
  return (error) => {
    const { live } = control;
    if (!live?.tape || lifecycle.disposing) return;
    const crash = crashOf(error, live.headTick + 1);
    const known = seen.get(live) ?? new Set();
    const key = `${live.take}/${crash.name}/${crash.message}`;
    if (known.has(key) || known.size === MOST_CRASHES) return;
    seen.set(live, known.add(key));
    live.wanted = true;
    const timeMs = live.headMs + context.clock.pendingMs;
    onWallClock(() => {
      live.segmenter.fact({ kind: "error", take: live.take, timeMs, ...crash });
      // By then the tick that threw has been captured.
      queueMicrotask(() => {
        if (control.live !== live) return;
        live.segmenter.flush();
        live.tape?.writeIndex();
        lifecycle.save(live).catch((failure: unknown) => context.reporter.fault(failure));
      });
    });
  };
}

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
