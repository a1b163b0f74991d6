import type { NodeType, World, WorldNode } from "../../shared/world/node.js";
import type { Chunk } from "./settled-chunks.js";
import type { TrackerTable } from "./tracker-table.js";
import type { Tracker } from "./tracker.js";

/**
 * A past tick, of which only part was decoded. The rest is in `chunks`, and is read from the shadows when
 * it is asked for. It is good until the journal's next scan.
 */
export class SettledWorld implements World {
  constructor(
    readonly decoded: World,
    readonly chunks: ReadonlySet<Chunk>,
    private readonly trackers: TrackerTable,
  ) {}

  get size(): number {
    return [...this.chunks].reduce((sum, { members }) => sum + members.length, this.decoded.size);
  }

  has(id: number): boolean {
    return this.decoded.has(id) || this.settled(id) !== undefined;
  }

  get(id: number): WorldNode | undefined {
    return this.decoded.get(id) ?? this.settled(id)?.node();
  }

  *keys(): MapIterator<number> {
    yield* this.decoded.keys();
    for (const { members } of this.chunks) for (const { id } of members) yield id;
  }

  *values(): MapIterator<WorldNode> {
    for (const [, node] of this) yield node;
  }

  *entries(): MapIterator<[number, WorldNode]> {
    yield* this.decoded;
    for (const { members } of this.chunks) for (const one of members) yield [one.id, one.node()];
  }

  [Symbol.iterator](): MapIterator<[number, WorldNode]> {
    return this.entries();
  }

  forEach(visit: (node: WorldNode, id: number, world: World) => void): void {
    for (const [id, node] of this) visit(node, id, this);
  }

  private settled(id: number): Tracker | undefined {
    const tracker = this.trackers.liveWithId(id);
    return tracker?.chunk && this.chunks.has(tracker.chunk) ? tracker : undefined;
  }
}

/** All of a world that can differ from the last scan. */
export const unsettledPart = (world: World): World =>
  world instanceof SettledWorld ? world.decoded : world;

/** The nodes of some types. A chunk that has none is passed over. */
export function* nodesOfTypes(
  world: World,
  isWanted: (type: NodeType) => boolean,
): Generator<[id: number, node: WorldNode]> {
  for (const entry of unsettledPart(world)) if (isWanted(entry[1].type)) yield entry;
  for (const { types, members } of world instanceof SettledWorld ? world.chunks : []) {
    if (![...types].some(isWanted)) continue;
    for (const one of members) if (isWanted(one.adapter.type)) yield [one.id, one.node()];
  }
}
