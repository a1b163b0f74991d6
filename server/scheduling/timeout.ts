export const TIMED_OUT = Symbol("timed out");

/** Waits for `work`, but gives `TIMED_OUT` once `limitMs` have passed. */
export async function within<T>(
  limitMs: number,
  work: PromiseLike<T>,
): Promise<T | typeof TIMED_OUT> {
  let timer: NodeJS.Timeout | undefined;
  const limit = new Promise<typeof TIMED_OUT>(
    (resolve) => (timer = setTimeout(resolve, limitMs, TIMED_OUT)),
  );
  try {
    return await Promise.race([work, limit]);
  } finally {
    clearTimeout(timer);
  }
}
