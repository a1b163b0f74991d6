/**
 * Node runs one CommonJS copy of DoOver, whether a game imports it or requires it. Colyseus has two
 * builds, each with its own classes and matchmaker, and that copy must reach the game's. So it loads
 * no peer itself: the build points its imports at these objects, and the public entries fill them.
 * Run from source, imports are ordinary and nothing reads these.
 */
export const peers = { "@colyseus/core": {}, "@colyseus/schema": {}, vitest: {} };

interface ColyseusBuild {
  core: { Room: { prototype: object } };
  schema: object;
}

const offered: ColyseusBuild[] = [];
let inUse: ColyseusBuild | undefined;

function use(build: ColyseusBuild): void {
  inUse = build;
  Object.assign(peers["@colyseus/core"], build.core);
  Object.assign(peers["@colyseus/schema"], build.schema);
}

/** The first build that is offered is used until a room turns out to come from another. */
export function offerColyseus(build: ColyseusBuild): void {
  offered.push(build);
  if (!inUse) use(build);
}

/** Switches to the build that a room, or a room's prototype, comes from. False if none was offered. */
export function useColyseusOf(room: object): boolean {
  const fits = (build: ColyseusBuild | undefined): boolean =>
    !!build && Object.prototype.isPrototypeOf.call(build.core.Room.prototype, room);
  const build = [inUse, ...offered].find(fits);
  if (build && build !== inUse) use(build);
  return !!build;
}
