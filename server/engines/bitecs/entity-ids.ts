import { DoOverError } from "../../../shared/errors.js";
import type { Host } from "../host.js";

/** Where bitECS keeps the ids that no world has. */
export interface IdSource {
  take(): number;
  /** Takes this id, and gives it with any that had to be taken on the way. Nothing if a world has it. */
  takeUpTo(id: number): number[];
}

/** The part of a world's state that says which ids it has. */
export interface IdState {
  /** Every id that the world has used, in the order of first use. */
  ids: number[];
  /** Those that it will use next. */
  reserved: number[];
}

/** The ids of one source, and which world has each. */
class IdPool {
  readonly owners = new Map<number, WeakRef<EntityIds>>();
  /** Taken from the source, and no world's. */
  readonly vacant = new Set<number>();

  constructor(readonly source: IdSource) {}

  take(): number {
    const [id = this.source.take()] = this.vacant;
    this.vacant.delete(id);
    return id;
  }

  claim(id: number): boolean {
    const owner = this.owners.get(id);
    if (owner) return owner.deref()?.hasEnded() ?? true;
    if (!this.vacant.has(id)) for (const one of this.source.takeUpTo(id)) this.vacant.add(one);
    return this.vacant.delete(id);
  }

  /** Frees the ids of rooms that have ended, but not of entities that their last hooks may still read. */
  sweep(): void {
    for (const [id, held] of this.owners) {
      const owner = held.deref();
      if (owner && (!owner.hasEnded() || owner.world.isAlive(id))) continue;
      this.owners.delete(id);
      this.vacant.add(id);
    }
  }
}

const pools = new WeakMap<object, IdPool>();

interface IdUser {
  readonly isDeleted: boolean;
  isAlive(id: number): boolean;
  /** Clears what an earlier owner left in the components. */
  clear(id: number): void;
}

/**
 * One world's ids. An id is a row of the component arrays that all rooms share, so a world keeps each
 * one until its room ends: a rewind may bring the entity back.
 */
export class EntityIds {
  private readonly pool: IdPool;
  private readonly self = new WeakRef(this);
  /** Those that only a discarded future used. They are used first, so that a do-over has the same ids. */
  private spare: number[] = [];
  /** Those that are used or reserved. */
  private held = new Set<number>();

  /** Worlds that draw on the same `origin` share its ids. */
  constructor(
    private readonly host: Host,
    readonly world: IdUser,
    origin: object,
    makeSource: () => IdSource,
  ) {
    this.pool = pools.get(origin) ?? new IdPool(makeSource());
    pools.set(origin, this.pool);
    this.pool.sweep();
  }

  hasEnded(): boolean {
    return this.host.ended || this.world.isDeleted;
  }

  /** Takes over ids that the world had before its helper was called. */
  adopt(ids: number[]): void {
    for (const id of ids) this.held.add(this.own(id));
  }

  /** Makes sure that an id is reserved, and gives it. */
  peek({ ids, reserved }: IdState): number {
    if (reserved.length > 0) return reserved[0];
    const length = this.host.blockSize(ids.length);
    const block = this.host.recorded(
      "ids",
      () => Array.from({ length }, () => this.spare.shift() ?? this.own(this.pool.take())),
      (answer) => answer.every((id) => !this.held.has(id)),
    );
    for (const id of block) {
      this.claim(id);
      this.held.add(id);
    }
    if (this.spare.length > 0) this.spare = this.spare.filter((id) => !this.held.has(id));
    reserved.push(...block);
    return block[0];
  }

  draw(state: IdState): number {
    const id = this.peek(state);
    state.ids.push(state.reserved.shift() as number);
    this.world.clear(id);
    return id;
  }

  /** Throws, with no entity touched, if another room has one of the state's ids. */
  restore({ ids, reserved }: IdState): void {
    const held = new Set([...ids, ...reserved]);
    for (const id of held) if (this.claim(id)) this.spare.push(id);
    const dropped = [...this.held].filter((id) => !held.has(id));
    for (const id of dropped) this.world.clear(id);
    this.spare = [...dropped, ...this.spare.filter((id) => !held.has(id))];
    this.held = held;
  }

  /** Says whether the id is new to this world. */
  private claim(id: number): boolean {
    if (this.pool.owners.get(id) === this.self) return false;
    if (!this.pool.claim(id)) {
      const message = `The tape's bitECS entity ${id} is in use by another world in this process, and all worlds share one set of component arrays. Close that room first, or use another process.`;
      throw new DoOverError("restore_failed", message);
    }
    this.own(id);
    return true;
  }

  private own(id: number): number {
    this.pool.owners.set(id, this.self);
    return id;
  }
}
