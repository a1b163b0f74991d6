import assert from "node:assert/strict";
import { install } from "@sinonjs/fake-timers";
import { seeded } from "../support/random.js";
import { ACTIONS, REWINDS, command, tick, type Kind } from "./actions.js";
import { crash, finishRecording } from "./endings.js";
import { Match } from "./match.js";

/** Each step has a seed of its own, so that taking one out leaves the others much as they were. */
export type Step = [kind: Kind, seed: number];

export function stepsOf(seed: number, control = false): Step[] {
  const random = seeded(seed);
  const kinds = (Object.keys(ACTIONS) as Kind[])
    .filter((kind) => !(control && REWINDS.includes(kind)))
    .flatMap((kind) => Array<Kind>(Math.round(ACTIONS[kind][0] * 20)).fill(kind));
  const length = 20 + random.below(500);
  return Array.from({ length }, () => [random.pick(kinds), random.below(1e6)]);
}

async function play(match: Match, steps: Step[], progress: { step: number }) {
  await match.open();
  match.begin();
  for (const [kind, seed] of steps) {
    const random = seeded(seed);
    const { headTick, take } = match.model;
    await ACTIONS[kind][1](match, random);
    const ticked = kind === "tick" && match.model.headTick > headTick && match.model.take === take;
    await match.check(random, ticked);
    progress.step++;
  }
  const random = seeded(match.seed);
  const ending = random.pick(["resume", "crash", "dispose"]);
  if (ending === "crash") return crash(match, random);
  if (ending === "resume") {
    // Runs stop in every state, and from each the match must be able to go on.
    for (let tries = 0; match.model.state !== "recording"; tries++) {
      assert(tries < 50, "The match cannot be resumed.");
      await command(match, random, match.model.state === "paused" ? "resume" : "cancel");
      await match.pass(match.rules.countdownMs);
    }
    await tick(match, random);
    await match.check(random, false);
  }
  await finishRecording(match, random, "dispose");
}

/** Plays one match. Gives what went wrong, and after how many steps, if anything did. */
export async function simulate(seed: number, steps: Step[], tapes: Uint8Array[] = []) {
  const clock = install({
    now: 1.8e12,
    toFake: ["setTimeout", "clearTimeout", "setInterval", "clearInterval", "Date", "performance"],
  });
  const match = new Match(seed, clock);
  const progress = { step: 0 };
  // Schema's decoder only complains when a patch makes no sense.
  const { warn, error } = console;
  console.warn = console.error = (...words) => match.failures.push(new Error(words.join(" ")));
  try {
    await play(match, steps, progress);
    if (match.failures.length > 0) throw match.failures[0];
    tapes.push(...match.tapes);
    return undefined;
  } catch (cause) {
    return { error: (match.failures[0] ?? cause) as Error, ...progress };
  } finally {
    match.store.heal();
    match.rig.aroundHook = (change) => change();
    await match.finish(match.headless.dispose()).catch(() => undefined);
    Object.assign(console, { warn, error });
    clock.uninstall();
  }
}

/** Plays a seed. If it fails, this gives a report with the fewest steps found that still do. */
export async function findFault(seed: number, steps: Step[]) {
  let failure = await simulate(seed, steps);
  if (!failure) return undefined;
  const found = `Seed ${seed} fails at step ${failure.step + 1}`;
  let least = steps.slice(0, failure.step + 1);
  for (let size = least.length >> 1; size > 0; size >>= 1) {
    for (let at = least.length - size; at >= 0; at -= size) {
      const fewer = least.toSpliced(at, size);
      const again = await simulate(seed, fewer);
      if (again) [least, failure] = [fewer, again];
    }
  }
  const control = least.filter(([kind]) => !REWINDS.includes(kind));
  const verdict = (await simulate(seed, control))
    ? "They fail with no rewind too. If a client differs, Schema itself may be at fault."
    : "They pass with no rewind.";
  const listed = least.map((step) => step.join(":")).join(" ");
  return [
    `${found}, and shrinks to ${least.length} steps. ${verdict}`,
    `npm run simulate -- --seed ${seed} --only "${listed}"`,
    failure.error.stack,
  ].join("\n");
}
