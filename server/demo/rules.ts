import { BURST_MS, FIGHTER_RADIUS, FULL_HEALTH, HEIGHT } from "../../shared/demo/arena.js";
import { PICKUP_MS, WIDTH, type Point } from "../../shared/demo/arena.js";
import { steerBot } from "./bots.js";
import { move, spawn } from "./fighters.js";
import { bearing, closest, distance, foesOf, type Game, type Pilot } from "./game.js";
import { cellAt, randomKind } from "./level.js";
import { Burst, Shot, type Fighter } from "./schema.js";

const SHOT_SPEED = 500;
const RELOAD_MS = { player: 260, bot: 520 };
const RESPAWN_MS = 2000;
const POWER_MS = 7000;
const DEBRIS_HUE = 38;

function burst(game: Game, { x, y }: Point, hue: number, size: number): void {
  game.state.bursts.set(`${game.nextId++}`, new Burst({ x, y, hue, size, at: game.state.now }));
}

function shoot(game: Game, id: string, fighter: Fighter, pilot: Pilot): void {
  const { now, shots } = game.state;
  const foe = pilot.input.aim === null ? closest(fighter, foesOf(game, fighter)) : undefined;
  fighter.aim = pilot.input.aim ?? (foe ? bearing(fighter, foe) : fighter.aim);
  if (!pilot.input.fire || now < pilot.reloadedAt) return;
  const reloadMs = pilot.bot ? RELOAD_MS.bot : RELOAD_MS.player;
  pilot.reloadedAt = now + (fighter.power === "rapid" ? reloadMs * 0.45 : reloadMs);
  for (const turn of fighter.power === "spread" ? [-0.2, 0, 0.2] : [0]) {
    const angle = fighter.aim + turn;
    const x = fighter.x + Math.cos(angle) * FIGHTER_RADIUS;
    const y = fighter.y + Math.sin(angle) * FIGHTER_RADIUS;
    shots.set(`${game.nextId++}`, new Shot({ owner: id, x, y, angle, hue: fighter.hue }));
  }
}

function collect(game: Game, id: string, fighter: Fighter, pilot: Pilot): void {
  const { now, pickups } = game.state;
  if (now >= pilot.powerUntil) fighter.power = "";
  for (const pickup of pickups) {
    if (now < pickup.readyAt || distance(fighter, pickup) > FIGHTER_RADIUS * 2) continue;
    if (pickup.kind === "heal") {
      fighter.health = FULL_HEALTH;
    } else {
      fighter.power = pickup.kind;
      pilot.powerUntil = now + POWER_MS;
    }
    game.event("pickup", { by: id, kind: pickup.kind });
    burst(game, pickup, fighter.hue, 36);
    pickup.kind = randomKind(game);
    pickup.readyAt = now + PICKUP_MS;
  }
}

function hit(game: Game, id: string, victim: Fighter, shot: Shot): void {
  const { state } = game;
  const pilot = game.pilots.get(id);
  if (!pilot || state.now < victim.safeUntil) return;
  victim.health--;
  victim.hitAt = state.now;
  pilot.vx += Math.cos(shot.angle) * 150;
  pilot.vy += Math.sin(shot.angle) * 150;
  if (victim.health > 0) return;
  if (--victim.lives === 0) game.match.eliminate(id);
  pilot.respawnAt = state.now + RESPAWN_MS;
  burst(game, victim, victim.hue, 90);
  const shooter = state.fighters.get(shot.owner);
  if (shooter) shooter.score++;
  state.news = shooter ? `${shooter.name} got ${victim.name}` : `${victim.name} is down`;
  state.newsAt = state.now;
  game.mark(state.news);
  game.event("elimination", { by: shot.owner, victim: id, livesLeft: victim.lives });
}

/** Moves a shot, and says whether it struck something. */
function fly(game: Game, shot: Shot, dt: number): boolean {
  const { blocks, fighters } = game.state;
  shot.x += Math.cos(shot.angle) * SHOT_SPEED * dt;
  shot.y += Math.sin(shot.angle) * SHOT_SPEED * dt;
  const cell = cellAt(shot.x, shot.y);
  const block = blocks.get(cell);
  if (block && !block.steel && --block.health === 0) {
    blocks.delete(cell);
    burst(game, block, DEBRIS_HUE, 44);
  }
  if (block) return true;
  for (const [id, fighter] of fighters) {
    if (id === shot.owner || fighter.health === 0) continue;
    if (distance(shot, fighter) > FIGHTER_RADIUS + 4) continue;
    hit(game, id, fighter, shot);
    return true;
  }
  return shot.x < 0 || shot.y < 0 || shot.x > WIDTH || shot.y > HEIGHT;
}

/** One fixed step of play, `dt` seconds long. */
export function stepRules(game: Game, dt: number): void {
  const { state } = game;
  for (const [key, { at }] of [...state.bursts]) {
    if (state.now - at > BURST_MS) state.bursts.delete(key);
  }
  if (state.phase !== "playing") return;
  for (const [id, pilot] of game.pilots) {
    const fighter = state.fighters.get(id);
    if (!fighter) continue;
    if (fighter.health === 0) {
      if (fighter.lives > 0 && state.now >= pilot.respawnAt) spawn(game, id, fighter);
      continue;
    }
    if (pilot.bot) steerBot(game, fighter, pilot);
    move(game, fighter, pilot, dt);
    collect(game, id, fighter, pilot);
    shoot(game, id, fighter, pilot);
  }
  for (const [key, shot] of [...state.shots]) {
    if (!fly(game, shot, dt)) continue;
    state.shots.delete(key);
    burst(game, shot, shot.hue, 14);
  }
}
