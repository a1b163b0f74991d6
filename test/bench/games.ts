import Matter from "matter-js";
import type { World, WorldKind } from "./worlds.js";

const STEP_MS = 1000 / 60;

/** Mostly scenery: 500 static tiles, and 10 bodies that are kept bouncing on them. */
export const matterLevel: WorldKind = {
  name: "A Matter.js level",
  form: "plain",
  hz: 60,
  make(): World {
    const { Bodies, Body, Composite, Engine } = Matter;
    const engine = Engine.create();
    const tiles = Array.from({ length: 500 }, (_, i) =>
      Bodies.rectangle((i % 100) * 32, 400 + Math.floor(i / 100) * 32, 32, 32, { isStatic: true }),
    );
    const players = Array.from({ length: 10 }, (_, i) =>
      Bodies.rectangle(200 + i * 300, 300, 24, 24),
    );
    Composite.add(engine.world, [...tiles, ...players]);
    const step = (state: any) => {
      const tick = state.tick++;
      players.forEach((body, i) => {
        if ((tick + i * 7) % 60 === 0)
          Body.setVelocity(body, { x: tick % 120 < 60 ? 2 : -2, y: -5 });
      });
      Engine.update(engine, STEP_MS);
    };
    return { state: { engine, tick: 0 }, step };
  },
};

/** 1,000 entities that move by getting a new `pos`, or by writing to the one that they have. */
export const vectors = (replaced: boolean): WorldKind => ({
  name: `1,000 vectors, ${replaced ? "replaced" : "written in place"}`,
  form: "plain",
  hz: 60,
  make() {
    const entities = Array.from({ length: 1000 }, (_, i) => ({
      pos: { x: i * 1.1, y: i * 0.7 },
      vx: Math.sin(i) * 3,
      vy: Math.cos(i) * 3,
    }));
    const step = (state: any) => {
      for (const entity of state.entities) {
        const { pos, vx, vy } = entity;
        if (replaced) entity.pos = { x: pos.x + vx / 60, y: pos.y + vy / 60 };
        else [pos.x, pos.y] = [pos.x + vx / 60, pos.y + vy / 60];
      }
    };
    return { state: { entities }, step };
  },
});
