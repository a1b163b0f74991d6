import { limits } from "../../../shared/limits.js";
import { CallCounter } from "../../colyseus/inputs/external-calls.js";
import type { Ask } from "../../control/run-mode.js";
import { flushMicrotasks } from "../../scheduling/flush-microtasks.js";
import { isPromise } from "../../scheduling/task.js";
import { within } from "../../scheduling/timeout.js";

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

  private readonly answers = new Map<string, () => unknown>();
  private readonly calls = new CallCounter();

  /** `live` asks as a live room does. */
  ask(name: string, work: () => unknown, live: Ask, take: number, tick: number): unknown {
    const key = `${tick}/${this.calls.next(name, take, tick)}/${name}`;
    const first = (): unknown => remember(work, (again) => this.answers.set(key, again));
    const result = live(name, this.answers.get(key) ?? first);
    if (isPromise(result)) this.asking.add(result);
    return result;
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
