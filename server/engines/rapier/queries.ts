import { fill } from "../worlds.js";

interface Collider {
  handle: number;
}

/** Older versions of Rapier answer ray casts from a tree that each step builds, and that no snapshot has. */
interface QueryPipeline {
  update(...sets: unknown[]): void;
  /** Added here, and journaled: the colliders that the tree was last built from. */
  builtFrom: number[];
}

export interface QueriedWorld {
  queryPipeline?: QueryPipeline;
  bodies: unknown;
  colliders: { getAll(): Collider[] };
  removeCollider(collider: Collider, wakeUp: boolean): void;
  free(): void;
}

const handlesIn = (world: QueriedWorld): number[] =>
  world.colliders.getAll().map(({ handle }) => handle);

const ownUpdate = (pipeline: QueryPipeline): QueryPipeline["update"] =>
  (Object.getPrototypeOf(pipeline) as QueryPipeline).update;

export function watchQueries(world: QueriedWorld): void {
  const pipeline = world.queryPipeline;
  if (!pipeline) return;
  pipeline.builtFrom = [];
  const update = (...sets: unknown[]): void => {
    fill(pipeline.builtFrom, handlesIn(world));
    ownUpdate(pipeline).apply(pipeline, sets);
  };
  Object.defineProperty(pipeline, "update", { value: update, configurable: true });
}

/** Builds the tree of a restored world. A collider that was made after the last step was not yet in it. */
export function rebuildQueries(world: QueriedWorld, copy: () => QueriedWorld): void {
  const pipeline = world.queryPipeline;
  if (!pipeline) return;
  const known = new Set(pipeline.builtFrom);
  const source = handlesIn(world).every((handle) => known.has(handle)) ? world : copy();
  for (const collider of source.colliders.getAll())
    if (!known.has(collider.handle)) source.removeCollider(collider, false);
  // Later versions take only the colliders.
  const update = ownUpdate(pipeline);
  update.apply(pipeline, [source.bodies, source.colliders].slice(-update.length));
  if (source !== world) source.free();
}
