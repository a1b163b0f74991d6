/** How many of those who have left are remembered, in case they join again. */
const MOST_ABSENT = 32;

/** Keeps each player's latest message of each type in `heldInputs`, to be delivered again when play goes on. */
export class HeldInputs {
  private readonly types: Set<string>;
  /** By identity, so that it outlasts a connection. Whoever sent last is last. */
  private readonly latest = new Map<string, Map<string, Uint8Array>>();

  /** `present` gives the identities of those who are here, or whose seats are held. */
  constructor(
    types: readonly (string | number)[],
    private readonly present: () => string[],
  ) {
    this.types = new Set(types.map(String));
  }

  keep(identity: string, type: string | number, frame: Uint8Array): void {
    const key = String(type);
    if (!this.types.has(key)) return;
    if (!this.latest.has(identity)) this.forgetAbsent();
    const frames = this.latest.get(identity) ?? new Map<string, Uint8Array>();
    // Deleted first, so that "keydown" and "keyup" come again in the order in which they last came.
    frames.delete(key);
    // A transport may use its buffer again. A copy from Node's pool would hold on to 8 kB of that.
    const copy = Buffer.from(Uint8Array.from(frame).buffer);
    this.latest.delete(identity);
    this.latest.set(identity, frames.set(key, copy));
  }

  framesOf(identity: string): Uint8Array[] {
    return [...(this.latest.get(identity)?.values() ?? [])];
  }

  private forgetAbsent(): void {
    const present = new Set(this.present());
    const absent = [...this.latest.keys()].filter((identity) => !present.has(identity));
    for (const identity of absent.slice(0, -MOST_ABSENT)) this.latest.delete(identity);
  }
}
