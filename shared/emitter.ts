type Listener = (payload: never) => void;

/** Typed listeners by name. One that throws does not keep the others from being called. */
export class Emitter<Events> {
  private readonly byName = new Map<keyof Events, Set<Listener>>();

  constructor(private readonly failed: (error: unknown, name: keyof Events) => void) {}

  on<Name extends keyof Events>(name: Name, listener: (payload: Events[Name]) => void): () => void {
    const listeners = this.byName.get(name) ?? new Set();
    this.byName.set(name, listeners.add(listener));
    return () => void listeners.delete(listener);
  }

  has(name: keyof Events): boolean {
    return (this.byName.get(name)?.size ?? 0) > 0;
  }

  emit<Name extends keyof Events>(name: Name, payload: Events[Name]): void {
    for (const listener of [...(this.byName.get(name) ?? [])]) {
      try {
        listener(payload as never);
      } catch (error) {
        this.failed(error, name);
      }
    }
  }
}
