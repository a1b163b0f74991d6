import { CELL, FIGHTER_RADIUS, FULL_HEALTH, HEIGHT, LIVES } from "../../shared/demo/arena.js";
import { WIDTH } from "../../shared/demo/arena.js";
import { distance, foesOf, type Game, type Pilot } from "./game.js";
import { cellAt, SPAWNS } from "./level.js";
import { Fighter } from "./schema.js";

const SPEED = { player: 210, bot: 150 };
/** The share of the way to its wanted speed that a fighter gains in a second. */
const GRIP = 9;
const SAFE_MS = 2000;
const HUES = { player: [190, 140, 215, 90, 170, 240, 115, 60], bot: [350, 25, 285, 320] };

export function addFighter(game: Game, id: string, name: string, bot: boolean): void {
  const { fighters } = game.state;
  const hues = bot ? HUES.bot : HUES.player;
  const taken = [...fighters.values()].map(({ hue }) => hue);
  const hue = hues.find((free) => !taken.includes(free)) ?? hues[fighters.size % hues.length];
  const fighter = new Fighter({ name, hue, lives: LIVES });
  fighters.set(id, fighter);
  game.match.join(id);
  game.pilots.set(id, {
    bot,
    input: { x: 0, y: 0, aim: null, fire: false },
    vx: 0,
    vy: 0,
    reloadedAt: 0,
    respawnAt: 0,
    powerUntil: 0,
    thinkAt: 0,
  });
  spawn(game, id, fighter);
}

export function removeFighter(game: Game, id: string): void {
  game.match.leave(id);
  if (game.pilots.delete(id)) game.state.fighters.delete(id);
}

/** Puts a fighter on the spawn point that is furthest from any foe. */
export function spawn(game: Game, id: string, fighter: Fighter): void {
  const foes = foesOf(game, fighter);
  const room = SPAWNS.map((point) => Math.min(WIDTH, ...foes.map((foe) => distance(point, foe))));
  const { x, y } = SPAWNS[room.indexOf(Math.max(...room))];
  const aim = Math.atan2(HEIGHT / 2 - y, WIDTH / 2 - x);
  const safeUntil = game.state.now + SAFE_MS;
  fighter.assign({ x, y, aim, health: FULL_HEALTH, power: "", safeUntil });
  Object.assign(game.pilots.get(id) ?? {}, { vx: 0, vy: 0 });
}

const clamp = (value: number, low: number, high: number): number =>
  Math.max(low, Math.min(high, value));

export function move(game: Game, fighter: Fighter, pilot: Pilot, dt: number): void {
  const { input } = pilot;
  const speed = (pilot.bot ? SPEED.bot : SPEED.player) / Math.max(1, Math.hypot(input.x, input.y));
  const towards = (now: number, wanted: number): number =>
    Math.abs(wanted - now) < 1 ? wanted : now + (wanted - now) * GRIP * dt;
  pilot.vx = towards(pilot.vx, input.x * speed);
  pilot.vy = towards(pilot.vy, input.y * speed);
  let x = fighter.x + pilot.vx * dt;
  let y = fighter.y + pilot.vy * dt;
  const keepClear = (ofX: number, ofY: number, by: number): void => {
    const gap = Math.hypot(x - ofX, y - ofY);
    if (gap === 0 || gap >= by) return;
    [x, y] = [ofX + ((x - ofX) * by) / gap, ofY + ((y - ofY) * by) / gap];
  };
  for (const foe of foesOf(game, fighter)) keepClear(foe.x, foe.y, FIGHTER_RADIUS * 2);
  for (const dx of [-FIGHTER_RADIUS, FIGHTER_RADIUS]) {
    for (const dy of [-FIGHTER_RADIUS, FIGHTER_RADIUS]) {
      const block = game.state.blocks.get(cellAt(x + dx, y + dy));
      if (!block) continue;
      const edgeX = clamp(x, block.x - CELL / 2, block.x + CELL / 2);
      const edgeY = clamp(y, block.y - CELL / 2, block.y + CELL / 2);
      keepClear(edgeX, edgeY, FIGHTER_RADIUS);
    }
  }
  fighter.x = clamp(x, FIGHTER_RADIUS, WIDTH - FIGHTER_RADIUS);
  fighter.y = clamp(y, FIGHTER_RADIUS, HEIGHT - FIGHTER_RADIUS);
}
