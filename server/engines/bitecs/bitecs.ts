import { DoOverError } from "../../../shared/errors.js";
import type { DoOverApi } from "../../api/doover-api.js";
import { fieldsAdapter } from "../../graph/adapters/objects.js";
import { opaqueAdapter } from "../../graph/classify.js";
import { classNameOf } from "../../graph/opaque.js";
import type { Adapter } from "../../graph/tracker.js";
import { Host, isObject } from "../host.js";
import { BITECS, isBitecsWorld, symbolOf } from "../recognize.js";
import { WorldsSlice } from "../worlds.js";
import { ComponentNames } from "./names.js";
import { World3, type Bitecs3 } from "./v3.js";
import { World4, type Bitecs4 } from "./v4.js";
import type { EcsWorld, WorldState } from "./world.js";

class BitecsSlice extends WorldsSlice<WorldState> {
  private readonly worlds = new WeakMap<object, EcsWorld>();

  add(world: EcsWorld): void {
    this.worlds.set(world.state.world, world);
    this.entries.push(world.state);
  }

  adapterFor(object: object): Adapter | undefined {
    // The library's own fields are under symbols. Those that the game has added are journaled as usual.
    if (this.worlds.has(object))
      return fieldsAdapter({ kind: "object", name: classNameOf(object) }, Object.keys);
    for (const { world } of this.entries) {
      const name = this.worlds.get(world)?.componentName(object);
      if (name) return opaqueAdapter(`component ${name}`, "DoOver");
    }
    return undefined;
  }

  owns(object: object): boolean {
    if (this.worlds.has(object)) return true;
    return this.entries.some(({ world }) => this.worlds.get(world)?.componentName(object));
  }

  protected read(state: WorldState): boolean {
    const world = this.worlds.get(state.world) as EcsWorld;
    if (!world.isDeleted) world.read();
    return !world.isDeleted;
  }

  protected write(state: WorldState): void {
    const world = this.worlds.get(state.world);
    if (world && !world.isDeleted) return world.write(state);
    const message = world
      ? "A bitECS world has been deleted since that tick. Remove its entities instead."
      : "The tape has a bitECS world that this room has not made. Make each world in `onCreate`.";
    throw new DoOverError("restore_failed", message);
  }
}

/**
 * Rewinds a world of bitECS 0.3 or 0.4: its entities, its queries, and its own rows of each component.
 * Call it straight after `createWorld`. A match can go on from a tape only if `components` names them all.
 */
export function bitecs(
  doover: DoOverApi,
  bitECS: object,
  world: object,
  components?: object,
): void {
  const host = new Host(doover, BITECS);
  const library = bitECS as Partial<Bitecs3 & Bitecs4> | undefined;
  host.expect(
    typeof library?.addEntity === "function" && (library.$internal ?? library.defineQuery),
    'second the whole library, from `import * as bitECS from "bitecs"`',
  );
  host.expect(isObject(world) && isBitecsWorld(world), "third what `createWorld` returned");
  const isNew = Boolean(library?.$internal);
  host.expect(
    symbolOf(world, isNew ? "bitecs_internal" : "manualEntityRecycling"),
    "a world and the same library that made it, of version 0.3.40 or 0.4",
  );
  const given: unknown = components ?? Reflect.get(world, "components") ?? {};
  host.expect(
    components === undefined || (typeof given === "object" && !isComponentItself(components)),
    "fourth the components by name, as in `{ Position, Velocity }`",
  );
  const slice = host.slice(() => new BitecsSlice(host, BITECS.helper));
  if (slice.has(world)) return;
  host.expectUnrecorded(world);
  const { Wildcard, IsA, Prefab } = library as Partial<Bitecs4>;
  // A module of components may export other things too.
  const named = [
    ...Object.entries({ Wildcard, IsA, Prefab }),
    ...Object.entries(given as object),
  ].filter(([, one]) => isObject(one) && (isNew || symbolOf(one, "storeBase")));
  const names = new ComponentNames(named as [string, object][]);
  slice.add(
    isNew
      ? new World4(host, library as Bitecs4, world, names)
      : new World3(host, library as Bitecs3, world, names),
  );
}

const isComponentItself = (object: object): boolean =>
  Boolean(symbolOf(Object(object), "storeBase"));
