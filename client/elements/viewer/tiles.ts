import type { Bounds, Camera } from "./camera.js";
import type { Grid } from "./grids.js";
import { clip, preview } from "./values.js";

type Colour = [red: number, green: number, blue: number];

const EMPTY: Colour = [20, 25, 46];
const KINDS: Colour[] = [
  [58, 104, 150],
  [168, 116, 48],
  [56, 128, 92],
  [156, 66, 88],
  [108, 86, 168],
  [44, 130, 138],
  [128, 128, 56],
  [146, 78, 140],
  [98, 106, 128],
];
const HOTTEST: Colour = [214, 150, 52];
/** With numbers up to this, a grid has kinds of tile. With larger ones or fractions, it has amounts. */
const MOST_KINDS = 32;
/** A cell at least this many pixels wide has room for its value. */
const LEGIBLE = 22;

const isEmpty = (cell: unknown): boolean => !cell || cell === "." || cell === " ";

function colourer({ columns, rows, at }: Grid): (cell: unknown) => Colour {
  let [low, high, isWhole] = [0, 0, true];
  for (let i = 0; i < columns * rows; i++) {
    const cell = at(i % columns, Math.floor(i / columns));
    if (typeof cell !== "number" || !Number.isFinite(cell)) continue;
    [low, high] = [Math.min(low, cell), Math.max(high, cell)];
    isWhole &&= Number.isInteger(cell);
  }
  const hasKinds = isWhole && high - low <= MOST_KINDS;
  return (cell) => {
    if (typeof cell === "number" && Number.isFinite(cell) && !hasKinds) {
      const heat = (cell - low) / (high - low);
      return EMPTY.map((part, i) => part + (HOTTEST[i] - part) * heat) as Colour;
    }
    if (isEmpty(cell)) return EMPTY;
    let kind = Number.isInteger(cell) ? Math.abs((cell as number) - 1) : 0;
    for (const letter of Number.isInteger(cell) ? "" : String(cell).slice(0, 24))
      kind = (kind * 29 + letter.charCodeAt(0)) >>> 0;
    return KINDS[kind % KINDS.length];
  };
}

/** Draws a grid. It keeps a picture with a pixel for each cell, so that panning does not make it again. */
export class Tiles {
  private readonly picture = document.createElement("canvas");
  private pictured: Grid | undefined;

  draw(pen: CanvasRenderingContext2D, camera: Camera, grid: Grid, bounds: Bounds): void {
    if (grid !== this.pictured) this.paint(grid);
    const [left, top] = camera.toScreen([bounds.x, bounds.y]);
    const size = (bounds.width / grid.columns) * camera.scale;
    pen.save();
    pen.imageSmoothingEnabled = size < 1;
    pen.drawImage(this.picture, left, top, size * grid.columns, size * grid.rows);
    const visible = (from: number, length: number, count: number): number[] => {
      const [first, end] = [
        Math.max(0, Math.floor(-from / size)),
        Math.min(count, (length - from) / size),
      ];
      return Array.from(
        { length: size >= 6 ? Math.max(0, Math.ceil(end - first)) : 0 },
        (_, i) => first + i,
      );
    };
    const [columns, rows] = [
      visible(left, camera.width, grid.columns),
      visible(top, camera.height, grid.rows),
    ];
    pen.fillStyle = "#080a14";
    for (const column of columns) pen.fillRect(left + column * size, top, 1, size * grid.rows);
    for (const row of rows) pen.fillRect(left, top + row * size, size * grid.columns, 1);
    pen.fillStyle = "#f3f5fb";
    pen.font = `600 ${Math.min(28, size / 2.2)}px system-ui, sans-serif`;
    [pen.textAlign, pen.textBaseline] = ["center", "middle"];
    for (const row of size >= LEGIBLE ? rows : []) {
      for (const column of columns) {
        const cell = grid.at(column, row);
        if (isEmpty(cell) || cell === true) continue;
        const text = typeof cell === "string" ? clip(cell, 6) : preview(cell);
        pen.fillText(text, left + (column + 0.5) * size, top + (row + 0.5) * size, size - 4);
      }
    }
    pen.restore();
  }

  private paint(grid: Grid): void {
    const { columns, rows, at } = (this.pictured = grid);
    const colourOf = colourer(grid);
    const image = new ImageData(columns, rows);
    for (let i = 0; i < columns * rows; i++) {
      image.data.set(colourOf(at(i % columns, Math.floor(i / columns))), i * 4);
      image.data[i * 4 + 3] = 255;
    }
    [this.picture.width, this.picture.height] = [columns, rows];
    this.picture.getContext("2d")?.putImageData(image, 0, 0);
  }
}
