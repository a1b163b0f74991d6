/** Keeps each player's latest message of each type in `heldInputs`, to be delivered again when play goes on. */
export class HeldInputs {
  private readonly types: Set<string>;
  /** By identity, so that it outlasts a connection. */
  private readonly latest = new Map<string, Map<string, Uint8Array>>();

  constructor(types: readonly (string | number)[]) {
    this.types = new Set(types.map(String));
  }

  keep(identity: string, type: string | number, frame: Uint8Array): void {
    const key = String(type);
    if (!this.types.has(key)) return;
    const frames = this.latest.get(identity) ?? new Map<string, Uint8Array>();
    // Deleted first, so that "keydown" and "keyup" come again in the order in which they last came.
    frames.delete(key);
    // A transport may use its buffer again.
    this.latest.set(identity, frames.set(key, Buffer.from(frame)));
  }

  framesOf(identity: string): Uint8Array[] {
    return [...(this.latest.get(identity)?.values() ?? [])];
  }
}
