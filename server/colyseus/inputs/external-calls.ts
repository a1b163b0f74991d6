import { messageOf } from "../../../shared/errors.js";
import type { CommandRunner } from "../../control/command-runner.js";
import { flushMicrotasks } from "../../scheduling/flush-microtasks.js";
import { isPromise } from "../../scheduling/task.js";
import { onWallClock } from "../../time/globals.js";
import type { InputLog } from "./log.js";
import type { Answer } from "./types.js";
import type { CallbackRunner } from "../../control/callback-runner.js";

/** What `external` does: asks the outside world or, in a replay, the tape. */
export type Ask = (name: string, work: () => unknown) => unknown;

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
export function recordingAsk(
  controller: CommandRunner,
  callbacks: CallbackRunner,
  log: InputLog,
): Ask {
  const calls = new CallCounter();
  return (name, work) => {
    const { live } = controller.control;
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
    // Like a join, an answer is a fact of the present, whatever position is being shown (C5).
    const atHead =
      (tell: (outcome: unknown, later: object) => unknown) =>
      (outcome: unknown): unknown => {
        const leave = controller.visitHead();
        void flushMicrotasks().then(() => (callbacks.finish(), leave()));
        return tell(outcome, { asked });
      };
    return Promise.resolve(result).then(atHead(gave), atHead(failed));
  };
}
