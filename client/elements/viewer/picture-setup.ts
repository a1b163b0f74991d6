import { messageOf } from "../../../shared/errors.js";
import { parseCoordinates } from "../../../shared/playback/coordinates.js";
import { make, menu, withAttributes } from "./dom.js";
import type { Grid } from "./grids.js";
import type { Axes } from "./ground.js";
import type { ViewerModel } from "./model.js";
import { clip } from "./values.js";

const AXES: Axes[] = [
  [0, 1],
  [0, 2],
  [2, 1],
  [1, 2],
];

export const describeAxes = ([across, down]: Axes): string =>
  `${"xyz"[across]} across, ${"xyz"[down]} down`;

const labelled = (text: string, control: HTMLElement): HTMLElement =>
  make("label", "", text, control);

/** The row in which someone says what the viewer cannot find by itself: coordinates, axes and grids. */
export class PictureSetup {
  readonly node: HTMLElement;
  axes: Axes | undefined;
  /** The key of the grid to draw, or nothing for none. Until it is chosen, the first is drawn. */
  gridKey: string | undefined;
  /** By a grid's key. */
  readonly widths = new Map<string, number>();
  readonly cellSizes = new Map<string, number>();
  private readonly coordinates = withAttributes(make("input", "field"), {
    placeholder: "For example, ships: id,x,y",
    spellcheck: false,
  });
  private readonly axesMenu = menu("Axes", (index) =>
    this.change(() => (this.axes = AXES[Number(index)])),
  );
  private readonly gridMenu = menu("Grid", (key) => this.change(() => (this.gridKey = key)));
  private readonly width = this.numberField(this.widths, 1);
  private readonly cellSize = this.numberField(this.cellSizes, "any");
  private readonly rows = {
    axes: labelled("Axes", this.axesMenu),
    grid: labelled("Grid", this.gridMenu),
    width: labelled("Columns", this.width),
    cellSize: labelled("Cell size", this.cellSize),
  };
  private shownKey = "";

  constructor(
    private readonly model: ViewerModel,
    private readonly onChange: () => void,
  ) {
    this.axesMenu.append(...AXES.map((axes, i) => new Option(describeAxes(axes), String(i))));
    this.coordinates.addEventListener("change", () => this.readCoordinates());
    const coordinates = labelled("Coordinates", this.coordinates);
    coordinates.className = "wide";
    this.node = make("div", "tools setup", coordinates, ...Object.values(this.rows));
    this.node.hidden = true;
    // Coordinates and sizes go by path, and so may fit the next tape too.
    model.on("tape", () => (this.axes = this.gridKey = undefined));
  }

  /** Shows what is in use. `axes` is unset in a flat world. */
  show(axes: Axes | undefined, grids: Grid[], grid: Grid | undefined): void {
    const { rows, gridMenu } = this;
    if (this.node.hidden) return;
    rows.axes.hidden = !axes;
    this.axesMenu.value = String(AXES.findIndex((other) => String(other) === String(axes)));
    rows.grid.hidden = grids.length === 0;
    const keys = ["", ...grids.map(({ key }) => key)];
    if (String(keys) !== String([...gridMenu.options].map(({ value }) => value)))
      gridMenu.replaceChildren(...keys.map((key) => new Option(clip(key, 40) || "None", key)));
    gridMenu.value = this.shownKey = grid?.key ?? "";
    rows.width.hidden = !grid?.isFlat;
    rows.cellSize.hidden = !grid;
    if (!grid) return;
    if (!this.width.matches(":focus")) this.width.valueAsNumber = grid.columns;
    if (!this.cellSize.matches(":focus")) this.cellSize.valueAsNumber = this.cellSizeOf(grid);
  }

  cellSizeOf(grid: Grid): number {
    return this.cellSizes.get(grid.key) ?? grid.cellSize ?? 1;
  }

  private change(make: () => unknown): void {
    make();
    this.onChange();
  }

  private numberField(values: Map<string, number>, step: number | "any"): HTMLInputElement {
    const min = step === "any" ? 0.001 : step;
    const node = withAttributes(make("input", "field"), { type: "number", min, max: 16_384, step });
    node.addEventListener("input", () => {
      const isGiven = node.value !== "" && node.validity.valid;
      this.change(() =>
        isGiven ? values.set(this.shownKey, node.valueAsNumber) : values.delete(this.shownKey),
      );
    });
    return node;
  }

  private readCoordinates(): void {
    const { model } = this;
    try {
      parseCoordinates(this.coordinates.value);
    } catch (error) {
      return model.say("coordinates", messageOf(error));
    }
    model.say("coordinates");
    model.nameCoordinates(this.coordinates.value);
  }
}
