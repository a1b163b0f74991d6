import { limits } from "../../../shared/limits.js";
import { TIME_SLACK_MS } from "../../../shared/timeline/timeline.js";
import type { Answer, Setup } from "../../colyseus/inputs/types.js";
import { flushMicrotasks } from "../../scheduling/flush-microtasks.js";
import { isPromise } from "../../scheduling/task.js";
import { within } from "../../scheduling/timeout.js";
import type { DrivenRoom } from "../headless/driven-room.js";
import { ignoringThrow } from "../headless/sandbox.js";
import type { RecordedExternals } from "./recorded-externals.js";

const IO_POLL_MS = 5;

/** Lets match time pass until `ms`, with the steps of a loop that `onCreate` has already set. */
function passTo(headless: DrivenRoom, ms: number): void {
  const { parts, runtime, time } = headless;
  const { clock } = parts.context;
  const steps = runtime.callbacks.stepping ? (ms - clock.elapsedMs) / time.stepMs : 0;
  for (let left = Math.min(Math.round(steps), limits.prepareMs); left > 0; left--) {
    const isVariable = !runtime.runtimeState.loop?.fixed;
    ignoringThrow(() => headless.advance(isVariable ? (ms - clock.elapsedMs) / left : time.stepMs));
  }
  const restMs = ms - clock.elapsedMs;
  if (restMs > TIME_SLACK_MS) ignoringThrow(() => runtime.loop.pass(restMs));
}

/**
 * Runs `onCreate`. If it awaits, its timers fire and its answers come at the match times at which
 * they did on the tape, and what follows its last `await` runs at `endMs`.
 */
export async function replayCreation(
  headless: DrivenRoom,
  { answers, timersMs = [] }: Pick<Setup, "answers" | "timersMs">,
  externals: RecordedExternals | undefined,
  endMs: number,
): Promise<void> {
  const { parts, room } = headless;
  const hasTimer = (): boolean =>
    parts.context.clock.state.timers.length > 0 || room.clock.delayed.some(({ active }) => active);
  const moments: { ms: number; answer?: Answer }[] = [
    ...timersMs.map((ms) => ({ ms: Number(ms) })),
    ...answers.filter(({ asked }) => asked).map((answer) => ({ ms: answer.ms ?? 0, answer })),
  ].sort((a, b) => a.ms - b.ms);

  await headless.start(async (creating) => {
    let isDone = !isPromise(creating);
    const done = Promise.resolve(creating).then(
      () => (isDone = true),
      () => (isDone = true),
    );
    const giveUpAt = performance.now() + limits.prepareMs;
    for (const { ms, answer } of moments) {
      const isAwaited = (): boolean => (answer ? externals?.awaits(answer) !== false : hasTimer());
      await flushMicrotasks();
      // Before it gets to that timer or question, it may be waiting for real I/O.
      while (!isDone && !isAwaited() && performance.now() < giveUpAt)
        await within(IO_POLL_MS, done);
      passTo(headless, Math.min(ms, endMs));
      if (answer) externals?.give(answer);
    }
    await flushMicrotasks();
    if (!isDone) passTo(headless, endMs);
  });
}
