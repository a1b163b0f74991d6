import { statSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { FileTapeStore, Recording } from "doover";
import { openTape } from "doover/tape";
import pino from "pino";

export { setImmediate as turn } from "node:timers/promises";

/** Microseconds that the process has run, on all of its threads. */
export function cpuUs() {
  const { user, system } = process.cpuUsage();
  return user + system;
}

export function percentile(values: number[], share: number) {
  return values.toSorted((a, b) => a - b)[Math.ceil(values.length * share) - 1];
}

export const median = (values: number[]) => percentile(values, 0.5);

/** Microseconds of CPU that `work` takes. */
export async function cpuOf(work: () => unknown) {
  const began = cpuUs();
  await work();
  return cpuUs() - began;
}

/** Adds each call's time to `samples`: the lesser of wall and CPU, so that no other process or thread counts. */
export function timed(work: (...args: any[]) => void, samples: number[]) {
  return (...args: any[]) => {
    const [cpu, wall] = [cpuUs(), performance.now()];
    work(...args);
    samples.push(Math.min((performance.now() - wall) * 1000, cpuUs() - cpu));
  };
}

/** Bytes in use after a full collection, buffers included. */
export async function memoryInUse() {
  for (let i = 0; i < 3; i++) {
    gc!();
    await new Promise((resolve) => setTimeout(resolve, 10));
  }
  const { heapUsed, arrayBuffers } = process.memoryUsage();
  return heapUsed + arrayBuffers;
}

export function seeded(seed: number) {
  return () => (seed = (seed * 48_271) % 2_147_483_647) / 2_147_483_647;
}

/** What users get by default: tapes in files. Only the log is turned down. */
export const optionsIn = (dir: string) => ({
  store: new FileTapeStore(dir),
  logger: pino({ level: "error" }, process.stderr),
});

export async function armed(
  world: object,
  dir: string,
  options = {},
  attach?: (recording: Recording) => void,
) {
  const recording = new Recording({ world, ...optionsIn(dir), ...options });
  attach?.(recording);
  await recording.arm();
  return recording;
}

export function mustEqual(actual: unknown, expected: unknown, what: string) {
  if (!isDeepStrictEqual(actual, expected)) throw new Error(`Not lossless: ${what} differs.`);
}

/** Ends a recording, and fails unless its file gives back each of the states, which are by tick. */
export async function saveAndProve(doover: any, dir: string, states: Iterable<[number, unknown]>) {
  await doover.stop();
  const path = join(dir, `${(await doover.save()).tapeId}.tape`);
  const tape = await openTape(path);
  let proved = 0;
  for (const [tick, state] of states) {
    mustEqual(await tape.stateAt(tick), state, `tick ${tick} of the tape`);
    proved++;
  }
  if (proved === 0) throw new Error("No tick of the tape was checked.");
  return { path, bytes: statSync(path).size };
}
