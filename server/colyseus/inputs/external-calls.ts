import { messageOf } from "../../../shared/errors.js";
import type { CallbackRunner } from "../../control/callback-runner.js";
import type { MatchPort } from "../../control/match-port.js";
import type { Ask } from "../../control/run-mode.js";
import { flushMicrotasks } from "../../scheduling/flush-microtasks.js";
import { isPromise } from "../../scheduling/task.js";
import { onWallClock } from "../../time/globals.js";
import type { InputLog } from "./log.js";
import type { Answer } from "./types.js";

/** Numbers the calls of each name on the way to one tick. */
export class CallCounter {
  private tick = "";
  private readonly counts = new Map<string, number>();

  next(name: string, take: number, tick: number): number {
    if (this.tick !== `${take}/${tick}`) this.counts.clear();
    this.tick = `${take}/${tick}`;
    const nth = this.counts.get(name) ?? 0;
    this.counts.set(name, nth + 1);
    return nth;
  }
}

function describeError(error: unknown): Answer["error"] {
  const { name = "Error", code } = Object(error) as { name?: string; code?: unknown };
  return { name: String(name), message: messageOf(error), code };
}

/** Asks the outside world, and puts each answer on the tape at the tick at which it came. */
export function recordingAsk(match: MatchPort, callbacks: CallbackRunner, log: InputLog): Ask {
  const calls = new CallCounter();
  const ask: Ask = (name, work) => {
    const live = match.recording;
    const [take, tick] = live ? [live.take, live.headTick + 1] : [1, 0];
    const asked: Answer["asked"] = [take, tick, calls.next(name, take, tick)];
    const gave = (value: unknown, later?: object): unknown => {
      log.answer((clean) => ({ name, value: clean(value, "external", name), ...later }));
      return value;
    };
    const failed = (error: unknown, later?: object): never => {
      log.answer(() => ({ name, error: describeError(error), ...later }));
      throw error;
    };
    let result: unknown;
    try {
      result = onWallClock(work);
    } catch (error) {
      failed(error);
    }
    if (!isPromise(result)) return gave(result);
    // The tape may end before the answer comes.
    if (live) log.note("ask", () => ({ name, asked }));
    // Like a join, an answer reaches the head, whatever position is being shown (C5).
    const atHead =
      (tell: (outcome: unknown, later: object) => unknown) =>
      (outcome: unknown): unknown => {
        const leave = match.visitHead();
        void flushMicrotasks().then(() => (callbacks.finish(), leave()));
        return tell(outcome, { asked });
      };
    return Promise.resolve(result).then(atHead(gave), atHead(failed));
  };
  match.clock.ask = (name, work) =>
    match.mode.ask ? match.mode.ask(name, work, ask) : ask(name, work);
  return ask;
}
