import type { World, WorldNode } from "../../shared/world/node.js";
import { REDACTED_VALUE } from "./linker.js";
import type { TrackerTable } from "./tracker-table.js";
import type { Tracker } from "./tracker.js";

/** The still and frozen objects that have been as they are now since a scan, which made a tick. By id. */
export function settledSince(
  { live }: TrackerTable,
  scan: number,
  tick: number,
): Map<number, Tracker> {
  const settled = new Map<number, Tracker>();
  for (const tracker of live) {
    if (tracker.pins === 0 && tracker.pinned === undefined) continue;
    if (tracker.changedIn > scan || tracker.bornAt > tick) continue;
    if (tracker.adapter !== REDACTED_VALUE && !tracker.adapter.drifts)
      settled.set(tracker.id, tracker);
  }
  return settled;
}

/**
 * A past tick, of which only part was decoded. The rest is `settled`, and is read from the shadows when it
 * is asked for. It is good until the journal's next scan.
 */
export class SettledWorld implements World {
  constructor(
    readonly decoded: World,
    readonly settled: ReadonlyMap<number, Tracker>,
  ) {}

  get size(): number {
    return this.decoded.size + this.settled.size;
  }

  has(id: number): boolean {
    return this.decoded.has(id) || this.settled.has(id);
  }

  get(id: number): WorldNode | undefined {
    return this.decoded.get(id) ?? this.settled.get(id)?.node();
  }

  *keys(): MapIterator<number> {
    yield* this.decoded.keys();
    yield* this.settled.keys();
  }

  *values(): MapIterator<WorldNode> {
    for (const [, node] of this) yield node;
  }

  *entries(): MapIterator<[number, WorldNode]> {
    yield* this.decoded;
    for (const [id, tracker] of this.settled) yield [id, tracker.node()];
  }

  [Symbol.iterator](): MapIterator<[number, WorldNode]> {
    return this.entries();
  }

  forEach(visit: (node: WorldNode, id: number, world: World) => void): void {
    for (const [id, node] of this) visit(node, id, this);
  }
}
