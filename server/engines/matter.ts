import type { DoOverApi } from "../api/doover-api.js";
import type { Write } from "../graph/restore.js";
import { CountersSlice, Rooms, SharedCounter, type Drawn } from "./counters.js";
import { Host, isObject } from "./host.js";
import { MATTER, isMatterEngine } from "./recognize.js";

interface Body {
  parts: Body[];
  render: object;
  collisionFilter: object;
}

/** What is used of Matter.js 0.18 to 0.20. */
interface Matter {
  Common: { _nextId: number; _seed: number; now(): number };
  Body: { _nextCategory: number; nextCategory(): number };
  Composite: {
    allBodies(composite: object): Body[];
    allComposites(composite: object): object[];
    allConstraints(composite: object): object[];
  };
}

/** The modulus of `Common.random`. */
const SEEDS = 233280;
const TYPES_WITH_IDS: unknown[] = ["body", "composite", "constraint"];

/** One copy of Matter.js, changed so that it answers to the room whose code is running. */
class Patched {
  readonly rooms = new Rooms<MatterSlice>();
  readonly ids: SharedCounter;
  readonly groups: SharedCounter[];

  constructor(readonly library: Matter) {
    const { rooms } = this;
    const { Common, Body } = library;
    this.ids = new SharedCounter(Common, "_nextId", "id", rooms);
    this.groups = [
      new SharedCounter(Body, "_nextCollidingGroupId", "group", rooms),
      new SharedCounter(Body, "_nextNonCollidingGroupId", "nonCollidingGroup", rooms, -1),
    ];
    const [{ nextCategory }, { now }] = [Body, Common];
    Body.nextCategory = () => rooms.running?.nextCategory(nextCategory) ?? nextCategory();
    // An engine notes how long each update took, which would differ every time.
    Common.now = () => rooms.running?.host.parts.context.clock.elapsedMs ?? now();
    let sharedSeed = Common._seed;
    Object.defineProperty(Common, "_seed", {
      get: () => rooms.running?.seed ?? sharedSeed,
      set(seed: number) {
        const room = rooms.running;
        if (room) room.drawn.seed = seed;
        else sharedSeed = seed;
      },
    });
  }

  /** A category is one bit, and the next is to its left. */
  movePastCategory(category = 0): void {
    const { Body } = this.library;
    const last = Body._nextCategory >>> 0;
    if (last !== 0 && category >>> 0 > last) Body._nextCategory = category;
  }
}

class MatterSlice extends CountersSlice {
  constructor(
    host: Host,
    private readonly patched: Patched,
  ) {
    super(host, [patched.ids, ...patched.groups]);
  }

  /** Each room has its own `Common.random`, which is rewound. */
  get seed(): number {
    return this.drawn.seed ?? (this.host.parts.context.clock.state.seed >>> 0) % SEEDS;
  }

  nextCategory(next: () => number): number {
    const [category] = this.host.recorded(
      "category",
      () => [next()],
      ([answer]) => answer !== this.drawn.category,
    );
    this.patched.movePastCategory(category);
    return (this.drawn.category = category);
  }

  override restore(drawn: Drawn | undefined, writes: readonly Write[]): void {
    super.restore(drawn, writes);
    this.patched.movePastCategory(this.drawn.category);
  }

  protected movePastIdsOf(object: object): void {
    if (Object.getPrototypeOf(object) !== Object.prototype) return;
    const { type, id, group } = object as Record<string, unknown>;
    if (TYPES_WITH_IDS.includes(type) && "plugin" in object) this.patched.ids.movePast(id);
    if ("mask" in object) for (const counter of this.patched.groups) counter.movePast(group);
  }
}

const copies = new WeakMap<object, Patched>();

/**
 * Rewinds what Matter.js keeps outside its engine: id and group counters, and `Common.random`.
 * Call it straight after `Engine.create`.
 */
export function matter(doover: DoOverApi, Matter: object, engine: object): void {
  const host = new Host(doover, MATTER);
  const library = ((Matter as { default?: unknown } | undefined)?.default ?? Matter) as Matter;
  host.expect(
    isObject(library?.Common) && "_nextId" in library.Common && library.Body && library.Composite,
    'second the whole library, from `import Matter from "matter-js"`',
  );
  host.expect(isObject(engine) && isMatterEngine(engine), "third what `Engine.create` returned");
  const { Common, Composite } = library;
  const patched = copies.get(Common) ?? new Patched(library);
  copies.set(Common, patched);
  const slice = host.slice(() => patched.rooms.add(new MatterSlice(host, patched)));
  const { world } = engine as { world: object };
  const parts = Composite.allBodies(world).flatMap((body) => body.parts);
  const numbered = [world, ...Composite.allComposites(world), ...Composite.allConstraints(world)];
  slice.adopt([
    ...[...numbered, ...parts].map((object): [object, string] => [object, "id"]),
    ...parts.map(({ render }): [object, string] => [render, "fillStyle"]),
    ...parts.map(({ collisionFilter }): [object, string] => [collisionFilter, "group"]),
  ]);
}
