import type { Write } from "../graph/restore.js";
import type { LibrarySlice } from "../graph/slices.js";
import type { Host } from "./host.js";

/** The rooms that use one copy of a library. */
export class Rooms<Room extends { host: Host }> {
  private rooms: Room[] = [];

  add(room: Room): Room {
    this.rooms = [...this.rooms.filter(({ host }) => !host.ended), room];
    return room;
  }

  /** The one whose code is running, if any. */
  get running(): Room | undefined {
    const { rooms } = this;
    return (
      rooms.find(({ host }) => host.inCallback) ?? rooms.find(({ host }) => host.inContinuation)
    );
  }
}

/**
 * A library's `owner[key]++`, which every room in the process draws on. It is never moved back. A room's
 * draws go on its tape, so that a replay or a check is given the same ids whatever other rooms have taken.
 */
export class SharedCounter {
  private value: number;

  constructor(
    owner: object,
    key: string,
    readonly name: string,
    rooms: { readonly running: CountersSlice | undefined },
    readonly step: 1 | -1 = 1,
  ) {
    this.value = Reflect.get(owner, key) as number;
    Object.defineProperty(owner, key, {
      configurable: true,
      enumerable: true,
      get: () => rooms.running?.peek(this) ?? this.value,
      set: (value: number) => {
        if (!rooms.running?.advance(this, value)) this.value = value;
      },
    });
  }

  /** Takes `count` ids, and gives the first. */
  reserve(count: number): number {
    return (this.value += count * this.step) - count * this.step;
  }

  movePast(id: unknown): void {
    if (Number.isSafeInteger(id) && ((id as number) - this.value) * this.step >= 0)
      this.value = (id as number) + this.step;
  }
}

/** By name, the last value that a room was given. */
export type Drawn = Record<string, number>;

/** One room's use of a library's counters. */
export abstract class CountersSlice implements LibrarySlice<Drawn> {
  drawn: Drawn = {};
  /** Ids that the room has taken, and not yet used. They last until the end of the tick. */
  private readonly blocks = new Map<SharedCounter, { next: number; left: number }>();
  private used = 0;

  constructor(
    readonly host: Host,
    private readonly counters: readonly SharedCounter[],
  ) {}

  peek(counter: SharedCounter): number {
    const block = this.blocks.get(counter);
    if (block?.left) return block.next;
    const { name, step } = counter;
    const size = this.host.blockSize(this.used);
    const [next, left] = this.host.recorded(
      name,
      () => [counter.reserve(size), size],
      ([first]) => !(name in this.drawn) || (first - this.drawn[name]) * step > 0,
    );
    counter.movePast(next + (left - 1) * step);
    this.blocks.set(counter, { next, left });
    return next;
  }

  /** False if `value` does not follow the id just read, so that the game is setting the counter itself. */
  advance(counter: SharedCounter, value: number): boolean {
    const block = this.blocks.get(counter);
    if (!block?.left || value !== block.next + counter.step) {
      this.blocks.delete(counter);
      delete this.drawn[counter.name];
      return false;
    }
    this.drawn[counter.name] = block.next;
    block.next = value;
    block.left--;
    this.used++;
    return true;
  }

  capture(): Drawn {
    if (this.blocks.size > 0) this.blocks.clear();
    return this.drawn;
  }

  restore(drawn: Drawn | undefined, writes: readonly Write[]): void {
    this.drawn = drawn ?? {};
    this.blocks.clear();
    for (const counter of this.counters) counter.movePast(this.drawn[counter.name]);
    // A loaded world may also hold ids that were drawn outside the room's callbacks.
    for (const { binding } of writes) this.movePastIdsOf(binding.object as object);
  }

  /** Gives objects that were made before the helper was called the values that they had on the tape. */
  adopt(fields: [object: object, key: string][]): void {
    const values = this.host.recorded(
      "existing",
      () => fields.map(([object, key]): unknown => Reflect.get(object, key)),
      ({ length }) => length === fields.length,
    );
    fields.forEach(([object, key], i) => {
      if (Reflect.get(object, key) !== values[i]) Reflect.set(object, key, values[i]);
      this.movePastIdsOf(object);
    });
  }

  protected abstract movePastIdsOf(object: object): void;
}
