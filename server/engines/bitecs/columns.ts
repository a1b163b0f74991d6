import { isObject } from "../host.js";

/** One property of a component: an array with a cell for each entity id. */
export type Cells = Record<number, unknown> & { length: number };

export interface Column {
  name: string;
  cells: Cells;
  /** What a cell holds before the game writes to it. */
  blank: unknown;
  /** Each cell is a typed array, which is a window on memory that all entities share. */
  isWide: boolean;
}

/** By column name, a cell for each of a world's ids. A column that has only ever been blank is left out. */
export type Rows = Record<string, unknown[]>;

const DEEPEST = 8;

const isCells = (value: unknown): value is Cells =>
  Array.isArray(value) || ArrayBuffer.isView(value);

/** The arrays of a component, however they are nested. */
export function* arraysIn(value: unknown, name: string, depth = 0): Generator<[string, Cells]> {
  if (isCells(value)) yield [name, value];
  else if (isObject(value) && depth < DEEPEST) {
    for (const [key, inner] of Object.entries(value))
      yield* arraysIn(inner, `${name}.${key}`, depth + 1);
  }
}

function clearCell({ cells, blank, isWide }: Column, id: number): void {
  if (isWide) (cells[id] as Uint8Array).fill(0);
  // The game has made an object for every id ahead of time, and expects to find one.
  else if (isObject(blank)) return;
  else if (!Object.is(cells[id], blank)) cells[id] = blank;
}

export function clearRow(columns: Iterable<Column>, id: number): void {
  for (const column of columns) clearCell(column, id);
}

function isBlank({ cells, blank, isWide }: Column, id: number): boolean {
  if (isWide) return (cells[id] as Uint8Array).every((value) => Object.is(value, 0));
  return Object.is(cells[id], blank);
}

export function readRows(columns: Iterable<Column>, ids: number[], rows: Rows): void {
  for (const column of columns) {
    const { name, cells, isWide } = column;
    if (!rows[name] && ids.every((id) => isBlank(column, id))) continue;
    const kept = (rows[name] ??= []);
    for (let i = 0; i < ids.length; i++) {
      const cell = cells[ids[i]];
      if (!isWide) kept[i] = cell;
      else if (kept[i]) (kept[i] as Uint8Array).set(cell as Uint8Array);
      else kept[i] = (cell as Uint8Array).slice();
    }
  }
}

export function writeRows(columns: Iterable<Column>, ids: number[], rows: Rows): void {
  for (const column of columns) {
    const { name, cells, isWide } = column;
    const kept = rows[name];
    ids.forEach((id, i) => {
      if (!kept || i >= kept.length) clearCell(column, id);
      else if (isWide) (cells[id] as Uint8Array).set(kept[i] as Uint8Array);
      else if (!Object.is(cells[id], kept[i])) cells[id] = kept[i];
    });
  }
}
