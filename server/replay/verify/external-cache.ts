import { limits } from "../../../shared/limits.js";
import { flushMicrotasks } from "../../scheduling/flush-microtasks.js";
import { isPromise, within } from "../../scheduling/task.js";
import { CallCounter } from "../../colyseus/inputs/external-calls.js";
import type { HeadlessRoom } from "../headless/room.js";

/** Runs `work`, and gives `keep` a function that has the same outcome, in a copy of its own. */
function remember(work: () => unknown, keep: (again: () => unknown) => void): unknown {
  const copier = (value: unknown): (() => unknown) => {
    const copy = structuredClone(value);
    return () => structuredClone(copy);
  };
  try {
    const result = work();
    const later = isPromise(result) && Promise.resolve(result).then(copier);
    const again = later ? (): unknown => later.then((copy) => copy()) : copier(result);
    keep(again);
    return again();
  } catch (error) {
    keep(() => {
      throw error;
    });
    throw error;
  }
}

/** Has `external` ask once for each call, and give the same answer whenever its tick is run again. */
export class ExternalCache {
  private readonly asking = new Set<PromiseLike<unknown>>();

  constructor({ runtime, controller }: HeadlessRoom, tick: () => number) {
    const { ask } = runtime;
    const answers = new Map<string, () => unknown>();
    const calls = new CallCounter();
    runtime.ask = (name, work) => {
      const nth = calls.next(name, controller.control.live?.take ?? 1, tick());
      const key = `${tick()}/${nth}/${name}`;
      const first = (): unknown => remember(work, (again) => answers.set(key, again));
      const result = ask(name, answers.get(key) ?? first);
      if (isPromise(result)) this.asking.add(result);
      return result;
    };
  }

  /** Waits for every answer and what follows from it, so that both land in the same tick each time. */
  async settled(): Promise<void> {
    for (await flushMicrotasks(); this.asking.size > 0; await flushMicrotasks()) {
      const asking = [...this.asking];
      this.asking.clear();
      await within(limits.prepareMs, Promise.allSettled(asking));
    }
  }
}
