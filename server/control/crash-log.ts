import { messageOf } from "../../shared/errors.js";
import type { LiveHistory } from "../history/live-history.js";
import { onWallClock } from "../time/globals.js";
import type { ControlState } from "./control-state.js";
import type { RecordingLifecycle } from "./recording-lifecycle.js";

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

/** Puts the exceptions of a game's code on its tape, and saves the tape. */
export function recordCrashes(
  control: ControlState,
  lifecycle: RecordingLifecycle,
): (error: unknown) => void {
  const { context } = control;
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
