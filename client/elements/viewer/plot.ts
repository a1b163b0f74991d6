import { messageOf } from "../../../shared/errors.js";
import { readSeries } from "../../../shared/playback/series.js";
import { lastWhere } from "../../../shared/timeline/timeline.js";
import { formatPath } from "../../../shared/world/path.js";
import { placer, row, tickUnder } from "./axis.js";
import { drawing, iconButton, make, setAttribute, setText } from "./dom.js";
import type { ViewerModel } from "./model.js";
import { clip, isPlottable, preview } from "./values.js";

const WIDTH = 2000;
const REDRAW_MS = 300;
export const CROSS = "M4 3 8 7l4-4 1 1-4 4 4 4-1 1-4-4-4 4-1-1 4-4-4-4z";

/** A field's first value and each change. It is `undefined` while it is absent, and `null` where the tape is damaged. */
class Series {
  readonly ticks: number[] = [];
  readonly values: (number | undefined | null)[] = [];
  low = Infinity;
  high = -Infinity;
  readTo = -1;
  isDamaged = false;

  add(tick: number, value: number | undefined | null): void {
    // Ticks that a tape has lost are passed over, and no line may cross them.
    if (value !== null && this.values.length > 0 && tick > this.readTo + 1)
      this.add(this.readTo + 1, null);
    this.readTo = tick;
    if (this.values.length > 0 && Object.is(this.values.at(-1), value)) return;
    this.ticks.push(tick);
    this.values.push(value);
    if (!Number.isFinite(value)) return;
    this.low = Math.min(this.low, value as number);
    this.high = Math.max(this.high, value as number);
  }

  describe(tick: number): string {
    if (tick > this.readTo && this.values.at(-1) !== null) return "…";
    const value = this.values[lastWhere(this.ticks, (from) => from <= tick)];
    return value === undefined ? "absent" : value === null ? "unknown" : preview(value);
  }
}

/**
 * A line that holds each value until the next, and breaks where the field is not a number. All the
 * values at one place along it make one upright stroke, so that no extreme is lost.
 */
function lineOf({ ticks, values, low, high, readTo }: Series, model: ViewerModel): string {
  const place = placer(model);
  const xOf = (tick: number): number => Math.round(place(tick) * WIDTH);
  const yOf = (value: number): string =>
    (high > low ? 96 - ((value - low) / (high - low)) * 92 : 50).toFixed(1);
  let line = "";
  for (let i = 0; i < ticks.length;) {
    const [x, isJoined] = [xOf(ticks[i]), Number.isFinite(values[i - 1])];
    const here: number[] = [];
    while (Number.isFinite(values[i]) && xOf(ticks[i]) === x) here.push(values[i++] as number);
    if (here.length === 0) {
      i++;
      continue;
    }
    const [least, most] = [Math.min, Math.max].map((pick) => here.reduce((a, b) => pick(a, b)));
    line += `${isJoined ? "L" : "M"}${x} ${yOf(here[0])}`;
    if (here.length > 1) line += `V${yOf(least)}V${yOf(most)}V${yOf(here[here.length - 1])}`;
    line += `H${xOf(ticks[i] ?? readTo)}`;
  }
  return line;
}

/** The timeline's row for one number over the whole take. */
export function plot(model: ViewerModel): HTMLElement {
  const { svg, path } = drawing(`0 0 ${WIDTH} 100`);
  const [now, title] = [make("b"), make("span", "title")];
  const lane = make("div", "plot", svg, title);
  const close = iconButton("Close the plot", CROSS, () => model.plot(undefined));
  const node = row(make("div", "reading", now, close), lane);
  lane.addEventListener("click", (event) => model.seek(tickUnder(model, lane, event).tick));
  let reading = new AbortController();
  let shown = new Series();

  /** With `isRefresh`, the old line stays up until the new one is whole. */
  const read = async (isRefresh: boolean): Promise<void> => {
    reading.abort();
    const { signal } = (reading = new AbortController());
    const { tape, plotted, player } = model;
    node.hidden = !plotted;
    if (!tape || !plotted) return;
    const name = clip(formatPath(plotted.path));
    const series = new Series();
    let drawnAt = 0;
    const draw = (note: string): void => {
      drawnAt = performance.now();
      shown = series;
      setAttribute(path, "d", lineOf(series, model));
      setText(title, `${name}: ${note}`);
      model.wake();
    };
    if (!isRefresh) draw("reading…");
    const onDamage = (tick: number): void => {
      series.isDamaged = true;
      series.add(tick, null);
    };
    const { world, tick: chosenAt, take: chosenIn } = plotted;
    const options = { take: player.take, world, chosenAt, chosenIn, signal, onDamage };
    try {
      await readSeries(tape.file, plotted.path, options, (tick, value) => {
        series.add(tick, isPlottable(value) ? Number(value) : undefined);
        if (!isRefresh && tick % 64 === 0 && performance.now() - drawnAt > REDRAW_MS)
          draw("reading…");
      });
      if (signal.aborted) return;
      const { low, high, isDamaged } = series;
      const extent = low <= high ? `${preview(low)} to ${preview(high)}` : "never finite";
      draw(extent + (isDamaged ? ", without the ticks that are damaged" : ""));
    } catch (error) {
      if (!signal.aborted) draw(messageOf(error));
    }
  };
  model.on("plotted", () => void read(false));
  model.on("take", () => void read(false));
  model.on("grown", () => void read(true));
  model.on("frame", () => model.plotted && setText(now, shown.describe(model.player.tick)));
  return node;
}
