import { hidesMemory } from "./object-sizes.js";
import { Tracker, type Adapter } from "./tracker.js";

/** An object that has left the world, and that a rewind could bring back. It is far smaller than a tracker. */
export class Grave {
  readonly id: number;
  readonly bornAt: number;
  readonly isUnsized: boolean;
  private readonly object: unknown;
  private readonly adapter: Adapter;
  private readonly firstKeys: Tracker["firstKeys"];
  private made: Tracker | undefined;

  /** `place` is noted for a sample of graves. */
  constructor(
    tracker: Tracker,
    public goneAt: number,
    readonly bytes: number,
    readonly place?: string,
  ) {
    this.id = tracker.id;
    this.bornAt = tracker.bornAt;
    this.isUnsized = hidesMemory(tracker);
    this.object = tracker.object;
    this.adapter = tracker.adapter;
    this.firstKeys = tracker.firstKeys;
    this.made = isOrdinary(tracker) ? undefined : tracker;
  }

  /** The same one every time. */
  get tracker(): Tracker {
    if (!this.made) {
      this.made = new Tracker(this.id, this.object, this.adapter);
      this.made.bornAt = this.bornAt;
      this.made.firstKeys = this.firstKeys;
    }
    this.made.goneAt = this.goneAt;
    return this.made;
  }
}

/** Nothing is lost if it is made anew from its grave. */
export const isOrdinary = ({ bornAt, rules, kept, secret, succession }: Tracker): boolean =>
  bornAt > 0 && !rules && !kept && !secret && !succession;
