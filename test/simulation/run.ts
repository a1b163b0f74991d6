import { install, type Clock } from "@sinonjs/fake-timers";
import { seeded } from "../support/random.js";
import { worlds } from "./worlds.js";

/** Each step has a seed of its own, so that taking one out leaves the others much as they were. */
export type Step = [kind: string, seed: number];

/** A game, the kinds of step that it is played with, and what must hold after each. */
export interface Scenario {
  name: string;
  weights: Record<string, number>;
  /** The kinds that restore a tick. A run without them is the control. */
  rewinds: string[];
  /** It throws, or adds to `failures` from where a throw would be caught. */
  play(
    seed: number,
    steps: Step[],
    run: { clock: Clock; progress: { step: number }; failures: unknown[]; tapes: Uint8Array[] },
  ): Promise<void>;
}

export function stepsOf(seed: number, control = false, { weights, rewinds } = worlds): Step[] {
  const random = seeded(seed);
  const kinds = Object.keys(weights)
    .filter((kind) => !(control && rewinds.includes(kind)))
    .flatMap((kind) => Array<string>(Math.round(weights[kind] * 20)).fill(kind));
  const length = 20 + random.below(500);
  return Array.from({ length }, () => [random.pick(kinds), random.below(1e6)]);
}

/** Plays one match. Gives what went wrong, and after how many steps, if anything did. */
export async function simulate(
  seed: number,
  steps: Step[],
  tapes: Uint8Array[] = [],
  scenario = worlds,
) {
  const clock = install({
    now: 1.8e12,
    toFake: ["setTimeout", "clearTimeout", "setInterval", "clearInterval", "Date", "performance"],
  });
  const progress = { step: 0 };
  const failures: unknown[] = [];
  // Schema's decoder only complains when a patch makes no sense.
  const { warn, error } = console;
  console.warn = console.error = (...words) => failures.push(new Error(words.join(" ")));
  try {
    await scenario.play(seed, steps, { clock, progress, failures, tapes });
    if (failures.length > 0) throw failures[0];
    return undefined;
  } catch (cause) {
    return { error: (failures[0] ?? cause) as Error, ...progress };
  } finally {
    Object.assign(console, { warn, error });
    clock.uninstall();
  }
}

/** Plays a seed. If it fails, this gives a report with the fewest steps found that still do. */
export async function findFault(seed: number, steps: Step[], scenario = worlds) {
  let failure = await simulate(seed, steps, [], scenario);
  if (!failure) return undefined;
  const found = `Seed ${seed} fails at step ${failure.step + 1}`;
  let least = steps.slice(0, failure.step + 1);
  for (let size = least.length >> 1; size > 0; size >>= 1) {
    for (let at = least.length - size; at >= 0; at -= size) {
      const fewer = least.toSpliced(at, size);
      const again = await simulate(seed, fewer, [], scenario);
      if (again) [least, failure] = [fewer, again];
    }
  }
  const control = least.filter(([kind]) => !scenario.rewinds.includes(kind));
  const verdict = (await simulate(seed, control, [], scenario))
    ? "They fail with no rewind too. If a client differs, Schema itself may be at fault."
    : "They pass with no rewind.";
  const listed = least.map((step) => step.join(":")).join(" ");
  const set = process.env.DOOVER_TEST_COLYSEUS;
  return [
    `${found}, and shrinks to ${least.length} steps. ${verdict}`,
    `npm run simulate --${set ? ` --colyseus ${set}` : ""} --scenario ${scenario.name} --seed ${seed} --only "${listed}"`,
    failure.error.stack,
  ].join("\n");
}
