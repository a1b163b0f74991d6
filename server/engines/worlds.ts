import { DoOverError } from "../../shared/errors.js";
import type { LibrarySlice } from "../graph/slices.js";
import type { Host } from "./host.js";

/**
 * A slice with an entry for each of a match's worlds. The list is rewound too, so a world that was made
 * for a later round is dropped with that round.
 */
export abstract class WorldsSlice<Entry extends { world: object }> implements LibrarySlice<
  Entry[]
> {
  protected entries: Entry[] = [];
  /** Every tick that this match records has the slice. */
  private readonly isFromStart: boolean;

  constructor(
    protected readonly host: Host,
    private readonly helper: string,
  ) {
    this.isFromStart = !host.parts.control.live;
  }

  has(world: object): boolean {
    return this.entries.some((entry) => entry.world === world);
  }

  capture(): Entry[] {
    const { entries } = this;
    for (let i = entries.length - 1; i >= 0; i--) if (!this.read(entries[i])) entries.splice(i, 1);
    return entries;
  }

  restore(entries: Entry[] | undefined): void {
    if (!entries && this.isFromStart) {
      const message = `This tape was recorded without \`${this.helper}\`, so it does not hold the library's world.`;
      throw new DoOverError("restore_failed", message);
    }
    this.entries = entries ?? [];
    for (const entry of this.entries) this.write(entry);
  }

  /** Brings an entry up to date, in place. False if the game has freed its world. */
  protected abstract read(entry: Entry): boolean;
  protected abstract write(entry: Entry): void;
}

/** Makes a list equal to `items` in place, so that only what differs counts as a change. */
export function fill<T>(list: T[], items: Iterable<T>): T[] {
  let length = 0;
  for (const item of items) list[length++] = item;
  if (list.length !== length) list.length = length;
  return list;
}
