import type { WireNode } from "../wire/nodes.js";

const FEWEST_TO_SWEEP = 1024;

/** What clients know one Schema object by. */
export class Identity {
  /** For an instance: its collections, by field. A client cannot follow a collection that moves. */
  collections: Map<number, Identity> | undefined;
  /** For a map or a set: the index of each entry. */
  indexes: Map<unknown, number> | undefined;
  nextIndex = 0;

  constructor(readonly id: number) {}
}

/**
 * Numbers the objects that one audience is shown, in the order that they are first shown: a tape's own
 * ids would tell of what is hidden. Spectators who reach a tick by different ways have the same numbers
 * for it, and so can be sent the same bytes from then on.
 */
export class WireIds {
  readonly root = new Identity(0);
  private readonly instances = new Map<string, Identity>();
  private nextId = 1;
  private untilSweep = FEWEST_TO_SWEEP;

  instance(key: string): Identity {
    let identity = this.instances.get(key);
    if (!identity) this.instances.set(key, (identity = this.make()));
    return identity;
  }

  collection(owner: Identity, fieldIndex: number): Identity {
    let identity = (owner.collections ??= new Map()).get(fieldIndex);
    if (!identity) owner.collections.set(fieldIndex, (identity = this.make()));
    return identity;
  }

  indexIn(collection: Identity, key: unknown): number {
    let index = (collection.indexes ??= new Map()).get(key);
    if (index !== undefined) return index;
    this.untilSweep--;
    collection.indexes.set(key, (index = collection.nextIndex++));
    return index;
  }

  get wantsSweep(): boolean {
    return this.untilSweep <= 0;
  }

  /** Forgets all that is not among `held`, the nodes that some client has. */
  sweep(held: Iterable<WireNode & { identity: Identity }>): void {
    const indexesOf = new Map<Identity, Set<number>>();
    let kept = 0;
    for (const { identity, slots } of held) {
      const indexes = indexesOf.get(identity) ?? new Set();
      indexesOf.set(identity, indexes);
      if (identity.indexes) for (const { index } of slots) indexes.add(index);
      kept += 1 + indexes.size;
    }
    for (const [key, identity] of this.instances)
      if (!indexesOf.has(identity)) this.instances.delete(key);
    for (const [{ indexes }, used] of indexesOf)
      indexes?.forEach((index, key) => used.has(index) || indexes.delete(key));
    this.untilSweep = FEWEST_TO_SWEEP + kept;
  }

  private make(): Identity {
    this.untilSweep--;
    return new Identity(this.nextId++);
  }
}
