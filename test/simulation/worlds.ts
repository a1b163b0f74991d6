import assert from "node:assert/strict";

import { seeded } from "../support/random.js";
import { ACTIONS, REWINDS, command, tick } from "./actions.js";
import { crash, finishRecording } from "./endings.js";
import { Match } from "./match.js";
import type { Scenario, Step } from "./run.js";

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

/** Everything that is meant to rewind, against a model that keeps a deep copy of every tick. */
export const worlds: Scenario = {
  name: "worlds",
  weights: Object.fromEntries(Object.entries(ACTIONS).map(([kind, [weight]]) => [kind, weight])),
  rewinds: REWINDS,
  async play(seed, steps, { clock, progress, failures, tapes }) {
    const match = new Match(seed, clock, failures);
    try {
      await play(match, steps, progress);
      tapes.push(...match.tapes);
    } finally {
      match.store.heal();
      match.rig.aroundHook = (change) => change();
      await match.finish(match.headless.dispose()).catch(() => undefined);
    }
  },
};
