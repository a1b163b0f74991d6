import { DoOverError } from "../../../shared/errors.js";
import { symbolOf } from "../recognize.js";
import type { IdSource } from "./entity-ids.js";
import type { SparseSet } from "./world.js";

export interface EntityFunctions {
  createWorld(size: number): object;
  addEntity(world: object): number;
  removeEntity(world: object, id: number): void;
}

/** The key of one of a 0.3 world's fields. */
export const keyOf = (world: object, name: string): symbol => symbolOf(world, name) as symbol;

/** No entity has it. */
const PROBE = -1;

/**
 * The ids of one copy of bitECS 0.3: a counter, and two queues of removed ids. `addEntity` cannot be
 * replaced, so the way to choose an entity's id is to put it at the front of the queue.
 */
export class GlobalIds implements IdSource {
  /** Every component that a room's world has used. */
  readonly components = new Set<object>();
  private readonly scratch: object;
  private readonly removed: number[];
  /** Where the ids of worlds with manual recycling wait. */
  private readonly recycled: number[];
  private offered: number | undefined;

  constructor(private readonly library: EntityFunctions) {
    this.scratch = library.createWorld(0);
    this.recycled = this.findQueue(true);
    this.removed = this.findQueue(false);
  }

  take(): number {
    this.withdraw();
    Reflect.set(this.scratch, keyOf(this.scratch, "size"), Infinity);
    return this.library.addEntity(this.scratch);
  }

  takeUpTo(id: number): number[] {
    this.withdraw();
    const queue = [this.removed, this.recycled].find((ids) => ids.includes(id));
    if (queue) return queue.splice(queue.indexOf(id), 1);
    // With the queue empty, every id comes from the counter.
    const waiting = this.removed.splice(0);
    const taken = [this.take()];
    while ((taken.at(-1) as number) < id) taken.push(this.take());
    for (const one of waiting) this.removed.push(one);
    return taken;
  }

  /** Makes this the id of the next entity in a world that recycles manually. */
  offer(id: number): void {
    this.withdraw();
    this.removed.unshift((this.offered = id));
  }

  withdraw(): void {
    if (this.offered !== undefined && this.removed[0] === this.offered) this.removed.shift();
    this.offered = undefined;
  }

  /** Takes back an id that `removeEntity` has just put in a queue. */
  holdBack(id: number): void {
    this.withdraw();
    if (this.recycled.at(-1) === id) this.recycled.pop();
  }

  /** The library does not export its queues. It pushes to one when an entity is removed. */
  private findQueue(manual: boolean): number[] {
    const { scratch } = this;
    const { push } = Array.prototype;
    const pushedTo: number[][] = [];
    Reflect.set(scratch, keyOf(scratch, "manualEntityRecycling"), manual);
    (Reflect.get(scratch, keyOf(scratch, "entitySparseSet")) as SparseSet).add(PROBE);
    Array.prototype.push = function (this: number[], ...items: number[]): number {
      if (items[0] === PROBE) pushedTo[0] = this;
      return push.apply(this, items);
    };
    try {
      this.library.removeEntity(scratch, PROBE);
    } finally {
      Array.prototype.push = push;
    }
    if (pushedTo[0]?.pop() === PROBE) return pushedTo[0];
    throw new DoOverError("unsupported", "`bitecs` needs bitECS 0.3.40 or 0.4.");
  }
}
