import { CELL, COLUMNS, HEIGHT, PICKUP_MS, ROWS, WIDTH } from "../../shared/demo/arena.js";
import type { PickupKind, Point } from "../../shared/demo/arena.js";
import { distance, type Game } from "./game.js";
import { Block, Pickup } from "./schema.js";

/** A point of the top left quarter, and its three mirror images. */
const mirrored = ({ x, y }: Point): Point[] => [
  { x, y },
  { x: WIDTH - x, y: HEIGHT - y },
  { x: WIDTH - x, y },
  { x, y: HEIGHT - y },
];

export const SPAWNS: readonly Point[] = [
  ...mirrored({ x: 80, y: 80 }),
  ...mirrored({ x: 360, y: 60 }),
];
const PADS: readonly Point[] = [
  { x: WIDTH / 2, y: HEIGHT / 2 },
  { x: 160, y: HEIGHT / 2 },
  { x: WIDTH - 160, y: HEIGHT / 2 },
];
const KINDS: readonly PickupKind[] = ["heal", "spread", "rapid"];

/** The key of the block that would cover a point. */
export const cellAt = (x: number, y: number): string =>
  `${Math.floor(x / CELL)},${Math.floor(y / CELL)}`;

export const randomKind = (game: Game): PickupKind =>
  KINDS[Math.floor(game.random() * KINDS.length)];

/** Lays out fresh blocks and pickups, the same from every corner. */
export function buildLevel(game: Game): void {
  const { blocks, pickups, shots, now } = game.state;
  shots.clear();
  blocks.clear();
  for (let column = 1; column < COLUMNS / 2; column++) {
    for (let row = 1; row < ROWS / 2; row++) {
      const centre = { x: (column + 0.5) * CELL, y: (row + 0.5) * CELL };
      if ([...SPAWNS, ...PADS].some((clear) => distance(clear, centre) < 70)) continue;
      // Steel keeps to a sparse lattice, so that it can never wall anyone in.
      const steel = column % 3 === 1 && row % 2 === 0 && game.random() < 0.6;
      if (!steel && game.random() > 0.24) continue;
      for (const { x, y } of mirrored(centre)) {
        blocks.set(cellAt(x, y), new Block({ x, y, steel, health: 3 }));
      }
    }
  }
  PADS.forEach((pad, index) => {
    const stock = { kind: randomKind(game), readyAt: now + PICKUP_MS / (index === 0 ? 1 : 2) };
    if (index < pickups.length) pickups[index].assign(stock);
    else pickups.push(new Pickup({ ...pad, ...stock }));
  });
}
