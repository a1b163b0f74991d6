import type { DoOverApi } from "../api/doover-api.js";
import { CountersSlice, Rooms, SharedCounter } from "./counters.js";
import { Host, isObject } from "./host.js";
import { CANNON_ES, isCannonWorld } from "./recognize.js";

const COUNTED = ["Body", "Shape", "Material", "ContactMaterial", "Constraint", "Equation"] as const;

interface Numbered {
  id: number;
  material?: Numbered | null;
}

interface ContactMaterial extends Numbered {
  materials: Numbered[];
}

interface Shape extends Numbered {
  convexPolyhedronRepresentation?: Numbered;
  pillarConvex?: Numbered;
}

/** What is used of cannon-es 0.15 to 0.20. */
type Cannon = Record<(typeof COUNTED)[number], new () => Numbered> & {
  World: (new () => World) & { prototype: World };
  Narrowphase: { prototype: Narrowphase };
};

interface Narrowphase {
  world: World;
  contactPointPool: object[];
  frictionEquationPool: object[];
  getContacts(...args: unknown[]): void;
}

interface World {
  narrowphase: Narrowphase;
  contacts: object[];
  frictionEquations: object[];
  internalStep(seconds: number): void;
  bodies: (Numbered & { shapes: Shape[] })[];
  constraints: (Numbered & { equations: Numbered[] })[];
  contactmaterials: ContactMaterial[];
  defaultContactMaterial: ContactMaterial;
  idToBodyMap: Record<number, Numbered>;
  contactMaterialTable: { reset(): void; set(a: number, b: number, value: object): void };
}

/** One copy of cannon-es, whose counters answer to the room whose code is running. */
interface Patched {
  library: Cannon;
  /** The worlds that have pools of their own. */
  worlds: WeakSet<World>;
  rooms: Rooms<CannonSlice>;
  counters: Map<Cannon["Body"], SharedCounter>;
}

class CannonSlice extends CountersSlice {
  constructor(
    host: Host,
    private readonly patched: Patched,
  ) {
    super(host, [...patched.counters.values()]);
  }

  add(world: World): void {
    if (this.patched.worlds.has(world)) return;
    giveOwnPools(this.patched, world);
    const numbered = numberedIn(world);
    const before = numbered.map(({ id }) => id);
    this.adopt(numbered.map((object) => [object, "id"]));
    if (numbered.some(({ id }, i) => id !== before[i])) reindex(world);
  }

  protected movePastIdsOf(object: object): void {
    // A world that was made in mid-match may have come from a tape, and not through `cannon`.
    if (object instanceof this.patched.library.World) this.patched.worlds.add(object);
    for (const [Class, counter] of this.patched.counters)
      if (object instanceof Class) counter.movePast(object.id);
  }
}

/** In older versions, `Equation` calls its counter `id`. */
const counterKeyOf = (Class: object): string | undefined =>
  ["idCounter", "id"].find((key) => Object.hasOwn(Class, key));

const copies = new WeakMap<object, Patched>();

function giveOwnPools({ worlds }: Patched, world: World): void {
  worlds.add(world);
  Object.assign(world.narrowphase, { contactPointPool: [], frictionEquationPool: [] });
}

/**
 * All worlds recycle their contacts through two pools in the module. A contact that a rewind brought back
 * would still be in the pool, or in another room, and be used twice. So each world gets its own pools.
 */
function separatePools(patched: Patched): void {
  const { library, worlds, rooms } = patched;
  const { World, Narrowphase } = library;
  const [{ internalStep }, { getContacts }] = [World.prototype, Narrowphase.prototype];
  World.prototype.internalStep = function (seconds) {
    // A room may make a new world for each level.
    if (!worlds.has(this) && rooms.running) giveOwnPools(patched, this);
    if (worlds.has(this)) {
      const { contactPointPool, frictionEquationPool } = this.narrowphase;
      for (const contact of this.contacts) contactPointPool.push(contact);
      for (const equation of this.frictionEquations) frictionEquationPool.push(equation);
      this.contacts.length = this.frictionEquations.length = 0;
    }
    internalStep.call(this, seconds);
  };
  Narrowphase.prototype.getContacts = function (...args) {
    if (worlds.has(this.world))
      [args[4], args[6]] = [this.contactPointPool, this.frictionEquationPool];
    getContacts.apply(this, args);
  };
}

function patch(library: Cannon): Patched {
  const rooms = new Rooms<CannonSlice>();
  const counters = COUNTED.map((name) => {
    const Class = library[name];
    return [Class, new SharedCounter(Class, counterKeyOf(Class) as string, name, rooms)] as const;
  });
  const patched = { library, worlds: new WeakSet<World>(), rooms, counters: new Map(counters) };
  separatePools(patched);
  return patched;
}

function numberedIn(world: World): Numbered[] {
  const { bodies, constraints } = world;
  const shapes = bodies.flatMap((body) => body.shapes);
  const contacts = [world.defaultContactMaterial, ...world.contactmaterials];
  const all = new Set([
    ...[...bodies, ...shapes].flatMap((one) => [one, one.material]),
    ...shapes.flatMap((shape) => [shape.convexPolyhedronRepresentation, shape.pillarConvex]),
    ...contacts.flatMap((contact) => [contact, ...contact.materials]),
    ...constraints.flatMap((constraint) => [constraint, ...constraint.equations]),
  ]);
  return [...all].filter((one) => one != null);
}

/** Makes the tables that are keyed by id again. */
function reindex(world: World): void {
  world.idToBodyMap = Object.fromEntries(world.bodies.map((body) => [body.id, body]));
  world.contactMaterialTable.reset();
  for (const contact of world.contactmaterials)
    world.contactMaterialTable.set(contact.materials[0].id, contact.materials[1].id, contact);
}

/** Keeps a cannon-es world's contacts and ids apart from other rooms'. Call it straight after `new World`. */
export function cannon(doover: DoOverApi, CANNON: object, world: object): void {
  const host = new Host(doover, CANNON_ES);
  const library = CANNON as Cannon;
  host.expect(
    COUNTED.every((name) => isObject(library?.[name]) && counterKeyOf(library[name])),
    'second the whole library, from `import * as CANNON from "cannon-es"`',
  );
  host.expect(isObject(world) && isCannonWorld(world), "third a `CANNON.World`");
  host.expect(world instanceof library.World, "a world and the same library that made it");
  const patched = copies.get(library.Body) ?? patch(library);
  copies.set(library.Body, patched);
  host.addClasses(library);
  host.slice(() => patched.rooms.add(new CannonSlice(host, patched))).add(world as World);
}
