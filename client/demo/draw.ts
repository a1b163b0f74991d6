import { BURST_MS, CELL, FIGHTER_RADIUS, FULL_HEALTH, HEIGHT } from "../../shared/demo/arena.js";
import { PICKUP_MS, WIDTH } from "../../shared/demo/arena.js";
import type { ArenaData, BlockData, BurstData, FighterData } from "../../shared/demo/arena.js";
import type { PickupData, PickupKind, Point, ShotData } from "../../shared/demo/arena.js";
import { drawBanner, drawScores, HUD_COLOUR, HUD_HEIGHT } from "./hud.js";
import { box, colour, disc, line, ring, TURN, write, type Pen } from "./pen.js";

/** The picture's size in its own units: the arena, under a strip of scores. */
export const VIEW = { width: WIDTH, height: HEIGHT + HUD_HEIGHT };

const PICKUP_HUES: Record<PickupKind, number> = { heal: 135, spread: 300, rapid: 50 };

function at(pen: Pen, { x, y }: Point, paint: () => void): void {
  pen.save();
  pen.translate(x, y);
  paint();
  pen.restore();
}

/** A rewind can leave a client's maps in another order, and what overlaps must not change. */
function inOrder<Thing>(things: Record<string, Thing>): Thing[] {
  return Object.keys(things)
    .sort()
    .map((key) => things[key]);
}

function drawFloor(pen: Pen): void {
  box(pen, 0, 0, WIDTH, HEIGHT, 0, "#10152a");
  pen.fillStyle = "#19203b";
  for (let x = CELL; x < WIDTH; x += CELL) pen.fillRect(x - 0.5, 0, 1, HEIGHT);
  for (let y = CELL; y < HEIGHT; y += CELL) pen.fillRect(0, y - 0.5, WIDTH, 1);
  at(pen, { x: WIDTH / 2, y: HEIGHT / 2 }, () => ring(pen, 100, 2, "#1f2849"));
}

function drawBlock(pen: Pen, { health, steel }: BlockData): void {
  const light = 28 + health * 7;
  box(pen, -18, -15, 36, 35, 6, steel ? "#283252" : colour(28, light - 18, 1, 50));
  box(pen, -18, -19, 36, 33, 6, steel ? "#4b5a87" : colour(33, light, 1, 58));
  if (steel) return box(pen, -10, -11, 20, 17, 3, "#3b486f");
  box(pen, -13, -15, 26, 3, 2, "#ffffff30");
  if (health < 3) line(pen, [-4, -19, 2, -8, -5, -1, 1, 7], 2, "#2a1808");
  if (health < 2) line(pen, [18, -6, 8, -2, 1, 7, -8, 13], 2, "#2a1808");
}

function drawPickup(pen: Pen, { kind, readyAt }: PickupData, now: number): void {
  const hue = PICKUP_HUES[kind];
  const waiting = Math.min(1, (readyAt - now) / PICKUP_MS);
  if (waiting > 0) {
    ring(pen, 15, 3, "#252e52");
    ring(pen, 15, 3, colour(hue, 60, 0.6), 1 - waiting);
    pen.globalAlpha *= 0.35;
  } else {
    disc(pen, 25 + Math.sin(now / 180) * 3, colour(hue, 60, 0.16));
    disc(pen, 15, colour(hue, 16));
    ring(pen, 15, 2.5, colour(hue, 65));
  }
  const strokes = {
    heal: [
      [-7, 0, 7, 0],
      [0, -7, 0, 7],
    ],
    spread: [
      [-7, -5, 0, 7, 7, -5],
      [0, 7, 0, -8],
    ],
    rapid: [[3, -8, -4, 1, 4, -1, -3, 8]],
  }[kind];
  for (const points of strokes) line(pen, points, 2.8, colour(hue, 78));
}

function drawShot(pen: Pen, { angle, hue }: ShotData): void {
  pen.rotate(angle);
  line(pen, [-20, 0, 0, 0], 10, colour(hue, 60, 0.2));
  line(pen, [-12, 0, 0, 0], 4.5, colour(hue, 66));
  disc(pen, 2.6, "#fff");
}

function drawBurst(pen: Pen, { x, y, hue, size, at: began }: BurstData, now: number): void {
  const age = Math.max(0, now - began) / (size < 20 ? BURST_MS / 3 : BURST_MS);
  if (age >= 1) return;
  const reach = size * (1 - (1 - age) ** 3);
  disc(pen, reach * 0.7, colour(hue, 65, 0.45 * (1 - age) ** 2));
  ring(pen, reach, (size / 14) * (1 - age), colour(hue, 70, 1 - age));
  const sparks = 4 + Math.floor(size / 7);
  for (let index = 0; index < sparks; index++) {
    // Scattered by where it happened, so that one tick always looks the same.
    const scatter = Math.sin(x + y * 3 + index * 12.9);
    const far = reach * (0.95 + scatter * 0.4);
    pen.rotate(TURN / sparks + scatter * 0.2);
    line(pen, [far * 0.82, 0, far, 0], 2.5, colour(hue, 80, 1 - age));
  }
}

/** Draws one fighter at its place in the arena. Set `globalAlpha` first for a ghost. */
export function drawFighter(pen: Pen, fighter: FighterData, now: number, you = false): void {
  const { hue, health, power } = fighter;
  if (health === 0) return;
  at(pen, fighter, () => {
    disc(pen, FIGHTER_RADIUS + 10, colour(hue, 60, 0.12));
    if (now < fighter.safeUntil) ring(pen, FIGHTER_RADIUS + 8, 2, "#ffffff90");
    else if (power) ring(pen, FIGHTER_RADIUS + 7, 2.5, colour(PICKUP_HUES[power], 65));
    pen.save();
    pen.rotate(fighter.aim);
    box(pen, -14, -17, 26, 34, 6, colour(hue, 24, 1, 55));
    disc(pen, FIGHTER_RADIUS - 1.5, now - fighter.hitAt < 110 ? "#fff" : colour(hue, 58));
    box(pen, 2, -3.5, 22, 7, 3, colour(hue, 86));
    disc(pen, 6.5, colour(hue, 18));
    pen.restore();
    // Labels flip inwards at the top and shift at the sides, where they would be cut off.
    const up = fighter.y < 48 ? -1 : 1;
    for (let pip = 0; pip < FULL_HEALTH; pip++) {
      box(pen, pip * 9 - 17, -27 * up - 2, 7, 4, 2, pip < health ? colour(hue, 68) : "#ffffff25");
    }
    const margin = fighter.name.length * 4.5;
    const shift = Math.max(margin, Math.min(WIDTH - margin, fighter.x)) - fighter.x;
    write(pen, fighter.name, shift, -39 * up, you ? 14 : 12, you ? "#fff" : colour(hue, 78));
  });
}

/** Wipes a canvas and scales the pen to fill it, with the arena's top left corner as the origin. */
export function fitArena(pen: Pen): void {
  // Edges fall between pixels, where the last frame would show through.
  pen.resetTransform();
  box(pen, 0, 0, pen.canvas.width, pen.canvas.height, 0, HUD_COLOUR);
  const scale = Math.min(pen.canvas.width / VIEW.width, pen.canvas.height / VIEW.height);
  pen.setTransform(scale, 0, 0, scale, 0, HUD_HEIGHT * scale);
}

/** The floor and all that is on it, with no words over it. */
export function drawField(pen: Pen, state: ArenaData, you?: string): void {
  const { now } = state;
  pen.save();
  pen.lineCap = pen.lineJoin = "round";
  drawFloor(pen);
  for (const pickup of state.pickups) at(pen, pickup, () => drawPickup(pen, pickup, now));
  for (const block of inOrder(state.blocks)) at(pen, block, () => drawBlock(pen, block));
  for (const shot of inOrder(state.shots)) at(pen, shot, () => drawShot(pen, shot));
  const me = you === undefined ? undefined : state.fighters[you];
  for (const fighter of inOrder(state.fighters)) drawFighter(pen, fighter, now, fighter === me);
  for (const burst of inOrder(state.bursts)) at(pen, burst, () => drawBurst(pen, burst, now));
  pen.restore();
}

/**
 * Draws the game from `state.toJSON()` alone, so a tape's `stateAt(tick)` draws the same way.
 * The pen's units are the arena's, and `you` is the id of the fighter to pick out.
 */
export function drawArena(pen: Pen, state: ArenaData, you?: string): void {
  drawField(pen, state, you);
  drawBanner(pen, state, you);
  drawScores(pen, state, you);
}
