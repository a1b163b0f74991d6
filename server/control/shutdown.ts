import type { Machine } from "./control-state.js";
import { within } from "../scheduling/task.js";

const GRACE_MS = 10_000;

/** Every match of this process that has an open tape. */
const open = new Set<Machine>();

async function finishTape({ phase, audit }: Machine): Promise<void> {
  if (phase.state === "idle") return;
  const { recorder, tape } = phase.session;
  audit.flush(phase.session);
  recorder.flush();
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
export function watchShutdown(machine: Machine): void {
  machine.watchers.add(() => {
    const wasListening = open.size > 0;
    if (machine.phase.state !== "idle" && machine.phase.session.tape) open.add(machine);
    else open.delete(machine);
    // First in line, so that a `once` listener is still there to be counted.
    if (open.size > 0 && !wasListening) process.prependListener("SIGTERM", onSignal);
    if (open.size === 0 && wasListening) process.off("SIGTERM", onSignal);
  });
}
