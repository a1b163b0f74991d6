import { createRequire } from "node:module";
import { bitecs, cannon, matter, rapier } from "doover/engines";
import type { Random } from "../../support/random.js";

const require = createRequire(import.meta.url);

/** A copy of a library with module state of its own, as another process has. */
export function freshCopy(name: string) {
  delete require.cache[require.resolve(name)];
  return require(name);
}

/** Rapier keeps nothing in its module that a world depends on, so one copy serves. */
export async function loadRapier(name = "@dimforge/rapier2d-compat") {
  const RAPIER = require(name);
  await RAPIER.init();
  return RAPIER;
}

/** One room's game. All that it keeps is in the object that `start` was given, or in its library. */
export interface Game {
  step(random: Random): void;
  /** All that a player could notice, as plain data. */
  look(): unknown;
  /** The ids in use that no other room may have. */
  ids?(): number[];
}

/** What a process has loaded: it starts any number of games. */
export type Start = (doover: any, held: any) => Game;

const takeOne = (random: Random, list: any[]) => list.splice(random.below(list.length), 1)[0];

export const rapierGame = (name: string) => async (): Promise<Start> => {
  const RAPIER = await loadRapier(name);
  const is3d = name.includes("3d");
  const at = (x: number, y: number) => (is3d ? { x, y, z: 0 } : { x, y });
  const triple = (x: number, y: number, z: number) => (is3d ? [x, y, z] : [x, y]);
  return (doover, held) => {
    // The game's closures hold on to these, so a restore must not replace them.
    const world = (held.world = new RAPIER.World(at(0, -10)));
    rapier(doover, RAPIER, world);
    const events = (held.events = new RAPIER.EventQueue(true));
    world.createCollider(RAPIER.ColliderDesc.cuboid(...triple(20, 0.5, 20)));
    Object.assign(held, { balls: [], walkers: [], hits: 0, made: 0, below: 0 });
    const addBall = (random: Random) => {
      const place = triple(random.next() * 3, 1 + random.next() * 2, random.next());
      const desc = RAPIER.RigidBodyDesc.dynamic().setTranslation(...place);
      const body = world.createRigidBody(desc.setUserData({ n: held.made++ }));
      const shape = RAPIER.ColliderDesc.ball(0.5).setRestitution(0.5).setActiveEvents(1);
      const other = held.balls.at(-1)?.body;
      const hinge = is3d ? RAPIER.JointData.spherical : RAPIER.JointData.revolute;
      const joint =
        other && random.chance(0.3)
          ? world.createImpulseJoint(hinge(at(0.6, 0), at(-0.6, 0)), body, other, true)
          : undefined;
      held.balls.push({ body, collider: world.createCollider(shape, body), joint });
    };
    const addWalker = () => {
      const desc = RAPIER.RigidBodyDesc.kinematicPositionBased();
      const body = world.createRigidBody(desc.setTranslation(...triple(-4, 1.2, 0)));
      const collider = world.createCollider(RAPIER.ColliderDesc.ball(0.5), body);
      held.walkers.push({ body, collider, legs: world.createCharacterController(0.02) });
    };
    return {
      step(random) {
        const { balls, walkers } = held;
        if (balls.length < 8 && random.chance(0.3)) addBall(random);
        if (balls.length > 3 && random.chance(0.15))
          world.removeRigidBody(takeOne(random, balls).body);
        if (walkers.length < 2 && random.chance(0.15)) addWalker();
        if (walkers.length > 0 && random.chance(0.05)) {
          const { body, legs } = takeOne(random, walkers);
          world.removeCharacterController(legs);
          world.removeRigidBody(body);
        }
        for (const { body, collider, legs } of walkers) {
          if (random.chance(0.1)) legs.enableSnapToGround(random.next());
          if (random.chance(0.1)) legs.enableAutostep(random.next(), 0.1, true);
          legs.computeColliderMovement(collider, at(0.05, legs.computedGrounded() ? 0.3 : -0.1));
          const [from, by] = [body.translation(), legs.computedMovement()];
          body.setNextKinematicTranslation(at(from.x + by.x, from.y + by.y));
        }
        if (random.chance(0.05)) world.gravity.y = -5 - random.below(10);
        const ray = new RAPIER.Ray(at(1.5, 9), at(0, -1));
        const hit = world.castRay(ray, 20, true);
        held.below = hit?.timeOfImpact ?? hit?.toi;
        world.step(events);
        events.drainCollisionEvents(() => held.hits++);
        // This is still waiting when the tick is captured.
        if (balls.length > 0) random.pick<any>(balls).body.applyImpulse(at(0.3, 0.3), true);
      },
      look: () => ({
        counts: [world.bodies.len(), world.colliders.len(), held.hits, held.below],
        balls: held.balls.map(({ body, collider, joint }: any) => [
          { ...body.translation() },
          { ...body.linvel() },
          { ...body.userData },
          world.getRigidBody(body.handle) === body && body.collider(0) === collider,
          collider.parent() === body && collider.shape.radius,
          joint?.isValid(),
        ]),
        walkers: held.walkers.map(({ body, legs }: any) => [
          { ...body.translation() },
          { ...legs.computedMovement() },
          [legs.computedGrounded(), legs.snapToGroundDistance(), legs.autostepMaxHeight()],
        ]),
      }),
    };
  };
};

export const matterGame = (name: string) => async (): Promise<Start> => {
  const Matter = freshCopy(name);
  const { Bodies, Body, Composite, Constraint, Engine } = Matter;
  return (doover, held) => {
    const engine = (held.engine = Engine.create());
    Composite.add(engine.world, Bodies.rectangle(0, 60, 900, 20, { isStatic: true }));
    matter(doover, Matter, engine);
    held.boxes = [];
    held.byId = new Map();
    return {
      step(random) {
        const { boxes, byId } = held;
        if (boxes.length < 6 && random.chance(0.3)) {
          const collisionFilter = { group: Body.nextGroup(random.chance(0.5)) };
          const box = Bodies.rectangle(random.below(60), 20, 20, 20, { collisionFilter });
          byId.set(box.id, box);
          if (boxes[0] && random.chance(0.3))
            Composite.add(engine.world, Constraint.create({ bodyA: box, pointB: { x: 0, y: 0 } }));
          Composite.add(engine.world, box);
          boxes.push(box);
        }
        if (boxes.length > 3 && random.chance(0.15)) {
          const box = takeOne(random, boxes);
          Composite.remove(engine.world, box);
          byId.delete(box.id);
        }
        Engine.update(engine, 16);
      },
      look: () => held.boxes.map((box: any) => [{ ...box.position }, box.angle]),
      ids: () => Composite.allBodies(engine.world).map((body: any) => body.id),
    };
  };
};

export async function cannonGame(): Promise<Start> {
  const CANNON = freshCopy("cannon-es");
  const { Body, Vec3 } = CANNON;
  return (doover, held) => {
    const world = (held.world = new CANNON.World({ gravity: new Vec3(0, -10, 0) }));
    const ice = new CANNON.Material("ice");
    const shape = new CANNON.Box(new Vec3(20, 0.5, 20));
    world.addBody(new Body({ shape, material: ice }));
    world.addContactMaterial(new CANNON.ContactMaterial(ice, ice, { restitution: 0.8 }));
    cannon(doover, CANNON, world);
    held.things = [];
    held.byId = new Map();
    return {
      step(random) {
        const { things, byId } = held;
        if (things.length < 5 && random.chance(0.3)) {
          const position = new Vec3(random.next() * 2, 1.1, random.next());
          const shape = random.chance(0.5)
            ? new CANNON.Sphere(0.5)
            : new CANNON.Box(new Vec3(0.5, 0.5, 0.5));
          const body = new Body({ mass: 1, position, shape, material: ice });
          world.addBody(body);
          byId.set(body.id, body);
          things.push(body);
        }
        if (things.length > 3 && random.chance(0.15)) {
          const body = takeOne(random, things);
          world.removeBody(body);
          byId.delete(body.id);
        }
        world.step(1 / 30);
      },
      look: () =>
        held.things.map((body: any) => [
          body.position.toArray(),
          body.quaternion.toArray(),
          world.getBodyById(body.id) === body,
        ]),
      ids: () => world.bodies.map((body: any) => body.id),
    };
  };
}

export async function bitecs3Game(): Promise<Start> {
  const ecs = freshCopy("bitecs3");
  ecs.setDefaultSize(2000);
  const { f32, ui8, eid } = ecs.Types;
  const Position = ecs.defineComponent({ x: f32, trail: [f32, 2] });
  const Health = ecs.defineComponent({ hp: ui8, by: { whom: eid } });
  const Asleep = ecs.defineComponent();
  const awake = ecs.defineQuery([Position, ecs.Not(Asleep)]);
  const hurt = ecs.defineQuery([ecs.Changed(Health)]);
  const late = ecs.defineQuery([Health, Position]);
  const [woke, slept] = [ecs.enterQuery(awake), ecs.exitQuery(awake)];
  return (doover, held) => {
    const world = (held.world = ecs.createWorld({ turn: 0 }));
    bitecs(doover, ecs, world, { Position, Health, Asleep });
    held.seen = [];
    return {
      step(random) {
        held.seen = [woke(world), slept(world), hurt(world), ++world.turn > 20 ? late(world) : []];
        held.seen = held.seen.map((ids: number[]) => [...ids]);
        awake(world).forEach((id: number, i: number) => {
          Position.trail[id][world.turn % 2] = Position.x[id] += i + 1;
        });
        const all = ecs.getAllEntities(world);
        if (all.length < 8 && random.chance(0.5))
          ecs.addComponent(world, Position, ecs.addEntity(world));
        if (all.length === 0) return;
        const id = random.pick<number>(all);
        if (random.chance(0.2)) return void ecs.removeEntity(world, id);
        if (random.chance(0.3))
          (random.chance(0.5) ? ecs.addComponent : ecs.removeComponent)(world, Asleep, id);
        if (random.chance(0.4)) {
          ecs.addComponent(world, Health, id);
          Health.hp[id]++;
          Health.by.whom[id] = all[0];
        }
      },
      look: () => [
        [world.turn, ...structuredClone(held.seen)],
        ecs
          .getAllEntities(world)
          .map((id: number) => [
            [id, Position.x[id], ...Position.trail[id], Health.hp[id], Health.by.whom[id]],
            [Position, Health, Asleep].map((one) => ecs.hasComponent(world, one, id)),
          ]),
      ],
      ids: () => ecs.getAllEntities(world),
    };
  };
}

export async function bitecs4Game(): Promise<Start> {
  const ecs = freshCopy("bitecs");
  const index = ecs.createEntityIndex();
  const Position = { x: new Float32Array(2000) };
  const Health = { hp: Array(2000).fill(0) };
  const Pack: { items: string[] }[] = [];
  const Asleep = {};
  const Follows = ecs.createRelation(ecs.withStore(() => ({ gap: [] })));
  const components = { Position, Health, Pack, Asleep, Follows };
  return (doover, held) => {
    const world = (held.world = ecs.createWorld(index, { turn: 0 }));
    bitecs(doover, ecs, world, components);
    Object.assign(held, { seen: [], hurt: 0 });
    ecs.observe(world, ecs.onAdd(Health), () => void held.hurt++);
    return {
      step(random) {
        const awake = ecs.query(world, [Position, ecs.Not(Asleep)]);
        awake.forEach((id: number, i: number) => (Position.x[id] += i + 1));
        held.seen = [
          ecs.query(world, [Follows(ecs.Wildcard)]),
          ++world.turn > 20 ? ecs.query(world, [ecs.Or(Health, Pack)], ecs.asBuffer) : [],
        ].map((ids) => [...ids]);
        const all = ecs.getAllEntities(world);
        if (all.length < 8 && random.chance(0.5)) Position.x[ecs.addEntity(world, Position)] = 0;
        if (all.length === 0) return;
        const id = random.pick<number>(all);
        if (random.chance(0.2)) return void ecs.removeEntity(world, id);
        if (random.chance(0.3))
          (random.chance(0.5) ? ecs.addComponent : ecs.removeComponent)(world, id, Asleep);
        if (random.chance(0.3)) {
          ecs.addComponent(world, id, Health);
          Health.hp[id]++;
        }
        if (random.chance(0.3)) {
          if (ecs.addComponent(world, id, Pack)) Pack[id] = { items: [] };
          Pack[id].items.push(`turn ${world.turn}`);
        }
        if (id !== all[0] && random.chance(0.3)) {
          ecs.addComponent(world, id, Follows(all[0]));
          Follows(all[0]).gap[id] = world.turn;
        }
      },
      look: () => [
        [world.turn, held.hurt, ...structuredClone(held.seen)],
        ecs
          .getAllEntities(world)
          .map((id: number) => [
            [id, Position.x[id], Health.hp[id], structuredClone(Pack[id])],
            [Position, Health, Pack, Asleep].map((one) => ecs.hasComponent(world, id, one)),
            ecs
              .getRelationTargets(world, id, Follows)
              .map((to: number) => [to, Follows(to).gap[id]]),
          ]),
      ],
      ids: () => ecs.getAllEntities(world),
    };
  };
}

export const GAMES: [name: string, load: () => Promise<Start>][] = [
  ["Rapier 2D", rapierGame("@dimforge/rapier2d-compat")],
  ["Rapier 3D", rapierGame("@dimforge/rapier3d-compat")],
  ["Matter.js", matterGame("matter-js")],
  ["cannon-es", cannonGame],
  ["bitECS 0.3", bitecs3Game],
  ["bitECS 0.4", bitecs4Game],
];
