/** Resolves once every promise that can go on without I/O or a timer has done so. */
export function flushMicrotasks(): Promise<void> {
  // A tick that is queued from a microtask runs only when no microtask is left.
  return new Promise((resolve) => queueMicrotask(() => process.nextTick(resolve)));
}
