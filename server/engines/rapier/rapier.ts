import { DoOverError } from "../../../shared/errors.js";
import type { DoOverApi } from "../../api/doover-api.js";
import { fieldsAdapter } from "../../graph/adapters/objects.js";
import { classNameOf } from "../../graph/opaque.js";
import type { Adapter } from "../../graph/tracker.js";
import { Host, isObject } from "../host.js";
import { RAPIER_JS, isRapierWorld } from "../recognize.js";
import { WorldsSlice } from "../worlds.js";
import {
  CHARACTER_HANDLES,
  readCharacter,
  writeCharacter,
  type Character,
  type CharacterState,
  type CharacterWorld,
} from "./characters.js";
import { repoint, type Handle } from "./handles.js";

type Class = abstract new (...args: never[]) => object;

/** One of the sets and pipelines that a world is made of. */
interface Part {
  raw: Handle | undefined;
  map?: object;
}

interface World extends CharacterWorld {
  bodies: Part | undefined;
  colliders: Part;
  narrowPhase: { tempManifold?: object };
  /** Until Rapier 0.17. No snapshot has it. */
  queryPipeline?: { update(...sets: unknown[]): void };
  takeSnapshot(): Uint8Array;
}

/** What is used of Rapier 0.11 to 0.21, in two dimensions or three. */
interface Rapier {
  World: Class & { restoreSnapshot(bytes: Uint8Array): World | null };
  EventQueue: Class;
  KinematicCharacterController: Class;
}

/**
 * The world's JavaScript side is journaled like any other objects, which brings removed bodies back.
 * Its WASM side is the snapshot.
 */
interface Entry {
  world: World;
  /** Listed so that they are journaled even if the game excludes the field that holds the world. */
  parts: object[];
  snapshot: Uint8Array;
  characters: Map<Character, CharacterState>;
}

const partsOf = (world: World): [string, Part][] =>
  Object.entries(world).filter(([, part]) => isObject(part) && "raw" in part);

/** Journals all of an object's fields but these. */
const without = (sample: object, hidden: string[]): Adapter =>
  fieldsAdapter({ kind: "object", name: classNameOf(sample) }, (object) =>
    Object.keys(object).filter((key) => !hidden.includes(key)),
  );

class RapierSlice extends WorldsSlice<Entry> {
  private readonly libraries = new Set<Rapier>();
  private readonly handles = new WeakSet<object>();
  /** By prototype. */
  private readonly adapters = new Map<unknown, Adapter>();

  add(library: Rapier, world: World): void {
    const parts = partsOf(world).map(([, part]) => part);
    const hide = (sample: object | undefined, keys: string[]): void =>
      void (sample && this.adapters.set(Object.getPrototypeOf(sample), without(sample, keys)));
    // These are scratch space, which a mere look at a body or a contact changes.
    hide(world.bodies?.map, ["fconv", "uconv"]);
    hide(world.narrowPhase, ["tempManifold"]);
    hide(Object.create(library.KinematicCharacterController.prototype), CHARACTER_HANDLES);
    for (const { raw } of parts) this.handles.add(raw as Handle);
    this.libraries.add(library);
    this.entries.push({
      world,
      parts: [...parts, world.characterControllers],
      snapshot: new Uint8Array(),
      characters: new Map(),
    });
  }

  adapterFor(object: object): Adapter | undefined {
    return this.adapters.get(Object.getPrototypeOf(object));
  }

  /** An event queue is empty between steps. */
  owns(object: object): boolean {
    if (this.handles.has(object)) return true;
    return [...this.libraries].some(({ EventQueue }) => object instanceof EventQueue);
  }

  protected read(entry: Entry): boolean {
    const { world, characters } = entry;
    if (!world.bodies) return false;
    const snapshot = world.takeSnapshot();
    if (snapshot.length === entry.snapshot.length) entry.snapshot.set(snapshot);
    else entry.snapshot = snapshot;
    for (const character of characters.keys())
      if (!world.characterControllers.has(character)) characters.delete(character);
    for (const character of world.characterControllers) {
      if (character.raw)
        characters.set(character, readCharacter(character, characters.get(character)));
      else characters.delete(character);
    }
    return true;
  }

  protected write({ world, snapshot, characters }: Entry): void {
    const library = [...this.libraries].find(({ World }) => world instanceof World);
    const restored = library?.World.restoreSnapshot(snapshot);
    if (!restored) {
      const message = "Rapier cannot read this snapshot. Use the version that recorded it.";
      throw new DoOverError("restore_failed", message);
    }
    for (const [name, { raw }] of partsOf(restored))
      repoint((Reflect.get(world, name) as Part).raw as Handle, raw as Handle);
    const { queryPipeline, bodies, colliders } = world;
    queryPipeline?.update(...(queryPipeline.update.length === 1 ? [] : [bodies]), colliders);
    for (const [character, state] of characters) writeCharacter(world, character, state);
  }
}

/**
 * Rewinds a Rapier world in place, in two dimensions or three: the bodies, colliders and joints that the
 * game holds stay valid. Call it straight after `new RAPIER.World`.
 */
export function rapier(doover: DoOverApi, RAPIER: object, world: object): void {
  const host = new Host(doover, RAPIER_JS);
  const library = [RAPIER, (RAPIER as { default?: unknown } | undefined)?.default].find(
    (one) => typeof (one as Partial<Rapier> | undefined)?.World?.restoreSnapshot === "function",
  ) as Rapier;
  host.expect(
    library?.KinematicCharacterController,
    'second the whole library, as from `import RAPIER from "@dimforge/rapier3d-compat"`',
  );
  host.expect(isObject(world) && isRapierWorld(world), "third a `RAPIER.World`");
  host.expect(world instanceof library.World, "a world and the same library that made it");
  host.expect((world as World).bodies, "a world that has not been freed");
  const slice = host.slice(() => new RapierSlice(host, RAPIER_JS.helper));
  if (slice.has(world)) return;
  host.expectUnrecorded(world);
  host.addClasses(library);
  slice.add(library, world as World);
}
