export type Awaitable<T> = T | PromiseLike<T>;

/**
 * Work written like an async function, which runs synchronously for as long as nothing makes it
 * wait. It lets `pause()` freeze the match before it returns, while a restore may still take time.
 */
export type Task<T> = Generator<PromiseLike<unknown>, T, unknown>;

export function isPromise<T>(value: Awaitable<T>): value is PromiseLike<T> {
  return typeof (value as PromiseLike<T> | undefined)?.then === "function";
}

/** `yield* wait(x)` is a task's `await x`. */
export function* wait<T>(value: Awaitable<T>): Task<T> {
  return isPromise(value) ? ((yield value) as T) : value;
}

export function start<T>(task: Task<T>): T | Promise<T> {
  const proceed = (step: IteratorResult<PromiseLike<unknown>, T>): T | Promise<T> =>
    step.done
      ? step.value
      : Promise.resolve(step.value).then(
          (value) => proceed(task.next(value)),
          (error: unknown) => proceed(task.throw(error)),
        );
  return proceed(task.next());
}
