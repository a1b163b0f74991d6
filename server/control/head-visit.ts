import { asDoOverError } from "../../shared/errors.js";
import { limits } from "../../shared/limits.js";
import { isPromise } from "../scheduling/task.js";
import { onWallClock } from "../time/globals.js";
import type { ControlState } from "./control-state.js";
import type { RecordingLifecycle } from "./recording-lifecycle.js";

/** `showPending` reports any failure itself. */
function showQuietly(control: ControlState): void {
  try {
    const result = control.showPending();
    if (isPromise(result)) result.then(undefined, () => undefined);
  } catch {
    return;
  }
}

/**
 * Keeps the head in the live world for game code that a rewind must not undo (C5): a hook, a message
 * that is allowed while frozen, an async handler in flight. Call the result when it has finished. A
 * seek waits up to `patienceMs` for that.
 */
export function visitHead(
  control: ControlState,
  lifecycle: RecordingLifecycle,
  patienceMs: number = limits.prepareMs,
): () => void {
  const { scrubber, context } = control;
  const wasAway = scrubber.isOffHead;
  let leave: (() => void) | undefined;
  try {
    leave = onWallClock(() => scrubber.visitHead(patienceMs));
  } catch (error) {
    context.reporter.fault(
      asDoOverError(error, "restore_failed", "The head could not be restored"),
    );
  }
  // The shown position is waiting to come back, and a visit that never ends must not keep it off.
  if (wasAway) onWallClock(() => queueMicrotask(() => leave && showQuietly(control)));
  return () =>
    onWallClock(() => {
      if (!leave) return;
      if (scrubber.history) lifecycle.capture("change");
      leave();
      leave = undefined;
      if (scrubber.history) showQuietly(control);
    });
}
