import { within } from "../scheduling/timeout.js";
import type { ControlState } from "./control-state.js";

const GRACE_MS = 10_000;
const SIGNALS = ["SIGTERM", "SIGINT"] as const;

/** Every match of this process that has an open tape. */
const open = new Set<ControlState>();
let isEnding = false;

async function finishTape({ stateData, audit }: ControlState): Promise<void> {
  if (stateData.state === "idle") return;
  const { segmenter, tape } = stateData.live;
  audit.flush(stateData.live);
  segmenter.flush();
  tape?.writeIndex();
  await tape?.flushed();
}

/**
 * How many listeners `signal-exit` has on each signal, by its versions 4 and 3. It ends the process only
 * once no other listener is left, so waiting for it to do so would be waiting for ever.
 */
function signalExitListeners(): number {
  const emitters = [
    Reflect.get(globalThis, Symbol.for("signal-exit emitter")),
    Reflect.get(process, "__signal_exit_emitter__"),
  ] as ({ count?: number } | undefined)[];
  return emitters.reduce((sum, emitter) => sum + (emitter?.count ?? 0), 0);
}

/**
 * Makes every open tape complete. If nothing else handles the signal, the process then ends as it
 * would have. If something does, such as Colyseus's graceful shutdown, ending it is left to that.
 */
function onSignal(signal: NodeJS.Signals): void {
  const alone = process.listenerCount(signal) - signalExitListeners() === 1;
  const finished = within(GRACE_MS, Promise.allSettled([...open].map(finishTape)));
  if (!alone) return;
  const end = (): void => {
    for (const name of SIGNALS) process.off(name, onSignal);
    process.kill(process.pid, signal);
  };
  // A second Ctrl-C does not wait for a slow store.
  if (isEnding && signal === "SIGINT") end();
  else void finished.then(end);
  isEnding = true;
}

/** Listens for those signals for as long as any tape is open. */
export function watchShutdown(control: ControlState): void {
  control.watchers.add(() => {
    const wasListening = open.size > 0;
    if (control.stateData.state !== "idle" && control.stateData.live.tape) open.add(control);
    else open.delete(control);
    if (wasListening === open.size > 0) return;
    for (const signal of SIGNALS) {
      // First in line, so that a `once` listener is still there to be counted.
      if (wasListening) process.off(signal, onSignal);
      else process.prependListener(signal, onSignal);
    }
  });
}
