type Listener = (payload: never) => unknown;

/** Typed listeners by name. One that throws or rejects does not keep the others from being called. */
export class Emitter<Events> {
  private readonly byName = new Map<keyof Events, Set<Listener>>();

  constructor(private readonly failed: (error: unknown, name: keyof Events) => void) {}

  on<Name extends keyof Events>(
    name: Name,
    listener: (payload: Events[Name]) => unknown,
  ): () => void {
    const listeners = this.byName.get(name) ?? new Set();
    this.byName.set(name, listeners.add(listener));
    return () => void listeners.delete(listener);
  }

  has(name: keyof Events): boolean {
    return (this.byName.get(name)?.size ?? 0) > 0;
  }

  clear(): void {
    for (const listeners of this.byName.values()) listeners.clear();
  }

  emit<Name extends keyof Events>(name: Name, payload: Events[Name]): void {
    const listeners = this.byName.get(name);
    for (const listener of [...(listeners ?? [])]) {
      try {
        const result = listeners?.has(listener) && listener(payload as never);
        if (result instanceof Promise) result.catch((error: unknown) => this.failed(error, name));
      } catch (error) {
        this.failed(error, name);
      }
    }
  }
}
