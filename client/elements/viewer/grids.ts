import type { Path } from "doover/tape";
import { poseOf } from "../../../shared/playback/positions.js";
import { formatPath } from "../../../shared/world/path.js";
import { entriesOf, isBranch, sizeOf } from "./values.js";

/** Cells in rows and columns, somewhere in a state. */
export interface Grid {
  /** Its path, as text. */
  key: string;
  columns: number;
  rows: number;
  /** It is one long list, so `columns` came from a field beside it, or is a guess. */
  isFlat: boolean;
  /** How wide a cell is in the world, if a field says so. */
  cellSize: number | undefined;
  at(column: number, row: number): unknown;
}

type Cells = ArrayLike<unknown>;

const MOST_GRIDS = 12;
const MOST_CELLS = 1024 * 1024;
const MOST_BRANCHES = 2000;
const DEEPEST = 4;
const GRID_NAME =
  /grid|board|tile|cell|map|terrain|maze|level|field|blocks|squares|pixels|layer|walls|arena/i;
const WIDTH =
  /^(w|cols|columns|size|side|\w*(width|cols|columns)|size_?x|(grid|board|map)_?size)$/i;
const HEIGHT = /^(h|\w*(height|rows)|size_?[yz])$/i;
const CELL_SIZE = /^(tile|cell|block)_?(size|width)$/i;
/** What to show of a cell that is an object. */
const KINDS = ["type", "kind", "tile", "terrain", "value", "piece", "color", "colour", "owner"];

const isList = (value: unknown): value is Cells =>
  Array.isArray(value) || (ArrayBuffer.isView(value) && !(value instanceof DataView));

function faceOf(cell: unknown): unknown {
  if (!isBranch(cell)) return cell;
  const fields = cell as Record<string, unknown>;
  const face = fields[KINDS.find((name) => name in fields) ?? Object.keys(fields)[0]];
  return isBranch(face) ? true : face;
}

/** A list that no name gives away is taken for tiles only if it has few kinds of them. */
function looksLikeTiles(cells: unknown[]): boolean {
  const isTile = (cell: unknown): boolean =>
    typeof cell === "number" ? Number.isInteger(cell) : !isBranch(cell);
  return (
    cells.length >= 9 && cells.every(isTile) && new Set(cells).size <= Math.max(3, cells.length / 4)
  );
}

const sampleOf = (cells: Cells): unknown[] =>
  Array.from({ length: Math.min(cells.length, 256) }, (_, i) => cells[i]);

/** The numbers that the objects around a list have under some names, nearest first. */
function numbersNamed(holders: object[], name: RegExp): number[] {
  return holders.flatMap((holder) =>
    Symbol.iterator in holder
      ? []
      : Object.entries(holder).flatMap(([key, value]) =>
          name.test(key) && (name === CELL_SIZE || !CELL_SIZE.test(key)) && value > 0
            ? [Number(value)]
            : [],
        ),
  );
}

function gridOf(
  list: Cells,
  path: Path,
  holders: object[],
  given: number | undefined,
): Grid | undefined {
  const { length } = list;
  const name = String(path.findLast((key) => !/^(\d+|data|values|items|rows)$/.test(String(key))));
  const isNamed = GRID_NAME.test(name) && !/(leader|score|key|clip)_?board/i.test(name);
  const base = { key: formatPath(path), cellSize: numbersNamed(holders, CELL_SIZE)[0] };
  const first = list[0];
  const rows = sampleOf(list) as Cells[];
  const isRow = (row: unknown): boolean =>
    (isList(row) || (typeof row === "string" && isNamed && !/^\p{L}[\p{Ll}\d_ ]+$/u.test(row))) &&
    row.length === (first as Cells).length;
  if (
    length >= 3 &&
    (isList(first) || typeof first === "string") &&
    first.length >= 3 &&
    rows.every(isRow)
  ) {
    const fits = isNamed || looksLikeTiles(rows.slice(0, 16).flatMap(sampleOf));
    const at = (column: number, row: number): unknown =>
      faceOf((list[row] as Cells | undefined)?.[column]);
    return fits ? { ...base, columns: first.length, rows: length, isFlat: false, at } : undefined;
  }
  // Things that know where they are are drawn there.
  if (length < 9 || isList(first) || poseOf(first)) return undefined;
  const divides = (side: number): boolean =>
    Number.isInteger(side) && side > 1 && side < length && length % side === 0;
  const stated =
    numbersNamed(holders, WIDTH).find(divides) ??
    length / (numbersNamed(holders, HEIGHT).find(divides) ?? NaN);
  const isSquare = Number.isInteger(Math.sqrt(length));
  const hasShape = stated > 0 || isSquare;
  // Any two of a name, a shape and tile-like cells make a grid. Numbers under such a name do too.
  const isTiles = looksLikeTiles(sampleOf(list));
  if (!(isNamed ? hasShape || isTiles || typeof first === "number" : hasShape && isTiles))
    return undefined;
  let guess = Math.ceil(Math.sqrt(length));
  while (length % guess !== 0) guess++;
  const columns = given ?? (stated || (guess < length ? guess : Math.ceil(Math.sqrt(length))));
  const at = (column: number, row: number): unknown => faceOf(list[row * columns + column]);
  return { ...base, columns, rows: Math.ceil(length / columns), isFlat: true, at };
}

/** The grids of a plain state, nearest the root first. `widths` has the columns that were given by hand, by key. */
export function findGrids(state: unknown, widths: ReadonlyMap<string, number> = new Map()): Grid[] {
  const found: Grid[] = [];
  const seen = new Set([state]);
  const queue: [value: object, path: Path, holders: object[]][] = isBranch(state)
    ? [[state, [], []]]
    : [];
  for (const [value, path, holders] of queue) {
    const grid = isList(value) && gridOf(value, path, holders, widths.get(formatPath(path)));
    if (grid && grid.columns * grid.rows <= MOST_CELLS && found.push(grid) === MOST_GRIDS) break;
    if (
      grid ||
      path.length === DEEPEST ||
      ArrayBuffer.isView(value) ||
      (path.length > 0 && sizeOf(value) > 64)
    )
      continue;
    for (const [key, child] of entriesOf(value)) {
      if (!isBranch(child) || seen.has(child) || queue.length >= MOST_BRANCHES) continue;
      seen.add(child);
      queue.push([child, [...path, key], [value, ...holders]]);
    }
  }
  return found;
}
