import { within } from "../scheduling/timeout.js";
import type { ControlState } from "./control-state.js";

const GRACE_MS = 10_000;

/** Every match of this process that has an open tape. */
const open = new Set<ControlState>();

async function finishTape({ stateData, audit }: ControlState): Promise<void> {
  if (stateData.state === "idle") return;
  const { segmenter, tape } = stateData.live;
  audit.flush(stateData.live);
  segmenter.flush();
  tape?.writeIndex();
  await tape?.flushed();
}

/**
 * Makes every open tape complete. If nothing else handles the signal, the process then ends as it
 * would have. If something does, such as Colyseus's graceful shutdown, ending it is left to that.
 */
function onSignal(): void {
  const alone = process.listenerCount("SIGTERM") === 1;
  void within(GRACE_MS, Promise.allSettled([...open].map(finishTape))).then(() => {
    if (!alone) return;
    process.off("SIGTERM", onSignal);
    process.kill(process.pid, "SIGTERM");
  });
}

/** Listens for SIGTERM for as long as any tape is open. */
export function watchShutdown(control: ControlState): void {
  control.watchers.add(() => {
    const wasListening = open.size > 0;
    if (control.stateData.state !== "idle" && control.stateData.live.tape) open.add(control);
    else open.delete(control);
    // First in line, so that a `once` listener is still there to be counted.
    if (open.size > 0 && !wasListening) process.prependListener("SIGTERM", onSignal);
    if (open.size === 0 && wasListening) process.off("SIGTERM", onSignal);
  });
}
