import { readdirSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

export const percentile = (values: number[], share: number) =>
  values.toSorted((a, b) => a - b)[Math.min(values.length - 1, Math.floor(values.length * share))];

/** What is still held after a full collection, in MiB. Buffers, and what finalizers hold, take more passes. */
export async function heldMiB(passes = 1) {
  for (let left = passes; left > 0; left--) {
    globalThis.gc!();
    await sleep(20);
  }
  const { heapUsed, arrayBuffers } = process.memoryUsage();
  return (heapUsed + arrayBuffers) / 2 ** 20;
}

/** Open files and sockets. */
export const openHandles = () => readdirSync("/dev/fd").length;

/** Follows every timer from now on. Node's own list leaves out those that were `unref`ed. */
export function watchTimers() {
  const timers = new Set<any>();
  for (const name of ["setTimeout", "setInterval"] as const) {
    const set: any = globalThis[name];
    const watched = (...args: unknown[]) => {
      const timer = set(...args);
      timers.add(timer);
      return timer;
    };
    Reflect.set(globalThis, name, watched);
  }
  /** The callbacks of the timers that are pending. The others are let go. */
  const pending = () => {
    for (const timer of timers) if (timer._destroyed) timers.delete(timer);
    return [...timers].map((timer) => String(timer._onTimeout).slice(0, 80));
  };
  return pending;
}
