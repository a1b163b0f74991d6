import { asDoOverError } from "../../shared/errors.js";
import { limits } from "../../shared/limits.js";
import { outside } from "../time/globals.js";
import type { Lifecycle } from "./recording-lifecycle.js";
import type { Machine } from "./control-state.js";
import { isPromise } from "../scheduling/task.js";

/** `settle` reports any failure itself. */
function settleQuietly(machine: Machine): void {
  try {
    const result = machine.settle();
    if (isPromise(result)) result.then(undefined, () => undefined);
  } catch {
    return;
  }
}

/**
 * Keeps the head in the live world for game code that belongs to the present (C5): a hook, a message
 * that is allowed while frozen, an async handler in flight. Call the result when it has finished. A
 * seek waits up to `patienceMs` for that.
 */
export function visitHead(
  machine: Machine,
  lifecycle: Lifecycle,
  patienceMs: number = limits.prepareMs,
): () => void {
  const { stage, core } = machine;
  const wasAway = stage.away;
  let leave: (() => void) | undefined;
  try {
    leave = outside(() => stage.visitHead(patienceMs));
  } catch (error) {
    core.reporter.fault(asDoOverError(error, "restore_failed", "The head could not be restored"));
  }
  // The shown position is waiting to come back, and a visit that never ends must not keep it off.
  if (wasAway) outside(() => queueMicrotask(() => leave && settleQuietly(machine)));
  return () =>
    outside(() => {
      if (!leave) return;
      if (stage.reel) lifecycle.capture(false);
      leave();
      leave = undefined;
      if (stage.reel) settleQuietly(machine);
    });
}
