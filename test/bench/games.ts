import RAPIER from "@dimforge/rapier3d-compat";
import type { Recording } from "doover";
import { rapier } from "doover/engines";
import Matter from "matter-js";
import { seeded } from "./measure.js";

const STEP_MS = 1000 / 60;

interface Running {
  world: object;
  step(): void;
  /** Called before the recording is armed. */
  attach?(recording: Recording): void;
  /** Where things are, to check a rewind by. */
  digest(): unknown;
}

export interface Game {
  name: string;
  make(): Running | Promise<Running>;
}

/** Mostly scenery: 500 static tiles, and 10 bodies that are kept bouncing on them. */
export const matterLevel: Game = {
  name: "A Matter.js level",
  make() {
    const { Bodies, Body, Composite, Engine } = Matter;
    const world = { engine: Engine.create(), tick: 0 };
    const tiles = Array.from({ length: 500 }, (_, i) =>
      Bodies.rectangle((i % 100) * 32, 400 + Math.floor(i / 100) * 32, 32, 32, { isStatic: true }),
    );
    const players = Array.from({ length: 10 }, (_, i) =>
      Bodies.rectangle(200 + i * 300, 300, 24, 24),
    );
    Composite.add(world.engine.world, [...tiles, ...players]);
    const step = () => {
      const tick = world.tick++;
      players.forEach((body, i) => {
        if ((tick + i * 7) % 60 === 0)
          Body.setVelocity(body, { x: tick % 120 < 60 ? 2 : -2, y: -5 });
      });
      Engine.update(world.engine, STEP_MS);
    };
    return { world, step, digest: () => players.map(({ position }) => ({ ...position })) };
  },
};

/** 200 balls on a floor, each of which is kicked every two seconds. */
export const rapierPile: Game = {
  name: "200 bodies in Rapier",
  async make() {
    await RAPIER.init();
    const physics = new RAPIER.World({ x: 0, y: -10, z: 0 });
    physics.createCollider(RAPIER.ColliderDesc.cuboid(100, 1, 100));
    const balls = Array.from({ length: 200 }, (_, i) => {
      const place = RAPIER.RigidBodyDesc.dynamic().setTranslation((i % 20) * 2, 3, (i / 10) & ~1);
      const ball = physics.createRigidBody(place);
      physics.createCollider(RAPIER.ColliderDesc.ball(0.5), ball);
      return ball;
    });
    const world = { physics, tick: 0 };
    const step = () => {
      for (let i = world.tick++ % 120; i < balls.length; i += 120)
        balls[i].setLinvel(
          { x: Math.sin(world.tick + i), y: 5, z: Math.cos(world.tick + i) },
          true,
        );
      physics.step();
    };
    return {
      world,
      step,
      attach: (recording) => rapier(recording, RAPIER, physics),
      digest: () => balls.map((ball) => ({ ...ball.translation() })),
    };
  },
};

/** 1,000 entities that move by getting a new `pos`, or by writing to the one that they have. */
export const vectors = (replaced: boolean): Game => ({
  name: `1,000 vectors, ${replaced ? "replaced" : "written in place"}`,
  make() {
    const entities = Array.from({ length: 1000 }, (_, i) => ({
      pos: { x: i * 1.1, y: i * 0.7 },
      vx: Math.sin(i) / 20,
      vy: Math.cos(i) / 20,
    }));
    const step = () => {
      for (const entity of entities) {
        const { pos, vx, vy } = entity;
        if (replaced) entity.pos = { x: pos.x + vx, y: pos.y + vy };
        else {
          pos.x += vx;
          pos.y += vy;
        }
      }
    };
    return { world: { entities }, step, digest: () => structuredClone(entities) };
  },
});

export const growingLog: Game = {
  name: "A text that grows by a line each tick",
  make() {
    const random = seeded(3);
    const world = { log: "" };
    const step = () =>
      void (world.log += `Player ${Math.floor(random() * 8)} hit for ${random()}\n`);
    return { world, step, digest: () => world.log };
  },
};
