import { DoOverError } from "../../../shared/errors.js";
import { hashCell } from "../../../shared/world/checksum.js";
import { NOT_COMPARED } from "../../../shared/world/mismatch.js";
import type { DoOverApi } from "../../api/doover-api.js";
import { fieldsAdapter } from "../../graph/adapters/objects.js";
import { classNameOf } from "../../graph/opaque.js";
import { keepSnapshot } from "../../graph/snapshots.js";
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
import { rebuildQueries, watchQueries, type QueriedWorld } from "./queries.js";

type Class = abstract new (...args: never[]) => object;

/** One of the sets and pipelines that a world is made of. */
interface Part {
  raw: Handle | undefined;
  map?: object;
}

interface World extends CharacterWorld, QueriedWorld {
  bodies: Part | undefined;
  narrowPhase: { tempManifold?: object };
  takeSnapshot(): Uint8Array;
  /** Until the next step, a removed body is still listed, as null. */
  forEachActiveRigidBody(
    visit: (body: { translation(): Record<string, number> } | null) => void,
  ): void;
}

/** What is used of Rapier 0.12 to 0.21, in two dimensions or three. */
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
  /** The snapshot. Two of the same world may list its hash tables in different orders. */
  [NOT_COMPARED]: Uint8Array;
  /** A hash of the coordinates of the bodies that are awake, which checks and replays compare instead. */
  positionsHash: number;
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
  /** A restored world may give other bytes than it was restored from, and that must not count as a change. */
  private readonly asRestored = new WeakMap<World, Uint8Array>();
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
    hide(world.queryPipeline, []);
    watchQueries(world);
    for (const { raw } of parts) this.handles.add(raw as Handle);
    this.libraries.add(library);
    this.entries.push({
      world,
      parts: [...parts, world.characterControllers],
      [NOT_COMPARED]: new Uint8Array(),
      positionsHash: 0,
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
    this.readSnapshot(entry);
    let [hash, count] = [0, 0];
    world.forEachActiveRigidBody((body) => {
      for (const value of Object.values(body?.translation() ?? {}))
        hash = hashCell(hash, count++, value);
    });
    entry.positionsHash = hash;
    for (const character of characters.keys())
      if (!world.characterControllers.has(character)) characters.delete(character);
    for (const character of world.characterControllers) {
      if (character.raw)
        characters.set(character, readCharacter(character, characters.get(character)));
      else characters.delete(character);
    }
    return true;
  }

  private readSnapshot(entry: Entry): void {
    const snapshot = entry.world.takeSnapshot();
    const restored = this.asRestored.get(entry.world);
    if (restored && Buffer.compare(restored, snapshot) === 0) return;
    this.asRestored.delete(entry.world);
    entry[NOT_COMPARED] = keepSnapshot(entry[NOT_COMPARED], snapshot);
  }

  protected write({ world, [NOT_COMPARED]: snapshot, characters }: Entry): void {
    const library = [...this.libraries].find(({ World }) => world instanceof World);
    const restored = library?.World.restoreSnapshot(snapshot);
    if (!restored) {
      const message = "Rapier cannot read this snapshot. Use the version that recorded it.";
      throw new DoOverError("restore_failed", message);
    }
    for (const [name, { raw }] of partsOf(restored))
      repoint((Reflect.get(world, name) as Part).raw as Handle, raw as Handle);
    rebuildQueries(world, () => library?.World.restoreSnapshot(snapshot) as World);
    for (const [character, state] of characters) writeCharacter(world, character, state);
    this.asRestored.set(world, world.takeSnapshot());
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
  host.expect((world as World).bodies?.raw?.__wbg_ptr, "a world of Rapier 0.12 or later");
  const slice = host.slice(() => new RapierSlice(host, RAPIER_JS.helper));
  if (slice.has(world)) return;
  host.expectUnrecorded(world);
  host.addClasses(library);
  slice.add(library, world as World);
}
