import { register } from "node:module";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { installSet } from "../system/colyseus/install.js";
import type { Step } from "./run.js";

process.env.DOOVER_LOG_LEVEL ??= "silent";
const text = { type: "string" } as const;
const { values } = parseArgs({
  options: {
    steps: text,
    minutes: text,
    seed: text,
    faults: text,
    only: text,
    colyseus: text,
    scenario: { ...text, default: "worlds" },
    control: { type: "boolean" },
  },
});
const mostSteps = Number(values.steps ?? (values.minutes ? Infinity : 100_000));
const minutes = Number(values.minutes ?? Infinity);
const mostFaults = Number(values.faults ?? 1);
const firstSeed = Number(values.seed ?? Math.floor(Math.random() * 1e6));
if (!(mostSteps > 0 && minutes > 0 && mostFaults > 0 && Number.isInteger(firstSeed))) {
  console.error("Give numbers: npm run simulate -- --steps 100000 --minutes 5 --seed 1 --faults 1");
  process.exit(2);
}

if (values.colyseus) {
  installSet(fileURLToPath(new URL(`../system/colyseus/${values.colyseus}`, import.meta.url)));
  process.env.DOOVER_TEST_COLYSEUS = values.colyseus;
  register("../system/colyseus/redirect.mjs", import.meta.url, { data: values.colyseus });
}
const { findFault, stepsOf } = await import("./run.js");
const scenarios = { ...(await import("./worlds.js")), ...(await import("./people/people.js")) };
const scenario = scenarios[values.scenario];
if (!scenario) throw new Error(`Give --scenario ${Object.keys(scenarios).join(" or ")}.`);

const only = values.only?.match(/\S+/g)?.map((step) => {
  const [kind, seed] = step.split(":");
  return [kind, Number(seed)] as Step;
});
const began = performance.now();
const kinds: Record<string, number> = {};
let [seed, done, faults] = [firstSeed, 0, 0];
const summary = () =>
  `${done} steps, seeds ${firstSeed} to ${seed - 1}, ${faults} failed, in ${Math.round((performance.now() - began) / 1000)} s (${Math.round(process.cpuUsage().user / 1e6)} s of CPU)`;
do {
  const steps = only ?? stepsOf(seed, values.control, scenario);
  const report = await findFault(seed++, steps, scenario);
  if (report) console.log(`${++faults}. ${report}\n`);
  else for (const [kind] of steps) kinds[kind] = (kinds[kind] ?? 0) + 1;
  if (!report) done += steps.length;
  if ((seed - firstSeed) % 50 === 0) console.log(summary());
} while (
  !only &&
  done < mostSteps &&
  faults < mostFaults &&
  performance.now() - began < minutes * 60_000
);
console.log(summary(), kinds);
process.exitCode = faults > 0 ? 1 : 0;
