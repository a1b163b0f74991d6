import { Room } from "@colyseus/core";

/** Each walker stands on a cell, from which all 900 can be reached. */
export class Maze extends Room {
  walkers = [{ cell: null }, { cell: null }, { cell: null }];
  goal = null;

  onCreate() {
    this.setSimulationInterval(() => this.walk());
  }

  walk() {
    const cells = Array.from({ length: 900 }, (_, id) => ({ id, neighbours: [] }));
    for (const { id, neighbours } of cells)
      neighbours.push(...[-30, -1, 1, 30].flatMap((by) => cells[id + by] ?? []));
    this.walkers.forEach((walker, i) => (walker.cell ??= cells[i]));
    this.goal ??= { x: 1, y: [2] };
  }
}

export class LostMaze extends Maze {
  walk() {}
}
