import type { Sample } from "doover/tape";
import { messageOf } from "../../../shared/errors.js";
import { formatPath } from "../../../shared/world/path.js";
import { placer, row, tickUnder } from "./axis.js";
import type { ViewerModel } from "./model.js";
import { drawing, iconButton, make, setAttribute, setText } from "./dom.js";
import { clip, isPlottable, preview, valueAt } from "./values.js";

const MOST_POINTS = 4000;
export const CROSS = "M4 3 8 7l4-4 1 1-4 4 4 4-1 1-4-4-4 4-1-1 4-4-4-4z";

const numberOf = ({ value }: Sample): number => (isPlottable(value) ? Number(value) : NaN);

/** A line that holds each value until the next, and breaks where the field is not a number. */
function lineOf(samples: Sample[], model: ViewerModel, low: number, high: number): string {
  const place = placer(model);
  const x = (tick: number): string => (place(tick) * 2000).toFixed(1);
  const strokes = samples.map((sample, index) => {
    const value = numberOf(sample);
    if (!Number.isFinite(value)) return "";
    const y = high > low ? 96 - ((value - low) / (high - low)) * 92 : 50;
    const joined = index > 0 && Number.isFinite(numberOf(samples[index - 1]));
    const until = samples[index + 1]?.tick ?? model.range[1];
    return `${joined ? "L" : "M"}${x(sample.tick)} ${y.toFixed(1)}H${x(until)}`;
  });
  return strokes.join("");
}

/** The timeline's row for one number over the whole take. */
export function plot(model: ViewerModel): HTMLElement {
  const { svg, path } = drawing("0 0 2000 100");
  const [now, title] = [make("b"), make("span", "title")];
  const lane = make("div", "plot", svg, title);
  const close = iconButton("Close the plot", CROSS, () => model.plot(undefined));
  const node = row(make("div", "reading", now, close), lane);
  lane.addEventListener("click", (event) => model.seek(tickUnder(model, lane, event).tick));
  let reading = new AbortController();

  const read = async (): Promise<void> => {
    reading.abort();
    const { signal } = (reading = new AbortController());
    const { tape, plotted, range, player } = model;
    node.hidden = !plotted;
    if (!tape || !plotted) return;
    const name = clip(formatPath(plotted.path));
    setText(title, `${name}: reading…`);
    setAttribute(path, "d", "");
    model.wake();
    const step = Math.max(1, Math.ceil((range[1] - range[0]) / MOST_POINTS));
    try {
      const options = { take: player.take, world: plotted.world, step, signal };
      const samples = await tape.history(plotted.path, options);
      if (signal.aborted) return;
      const values = samples.map(numberOf).filter(Number.isFinite);
      const low = values.reduce((a, b) => Math.min(a, b), Infinity);
      const high = values.reduce((a, b) => Math.max(a, b), -Infinity);
      setAttribute(path, "d", lineOf(samples, model, low, high));
      const extent = values.length > 0 ? `${preview(low)} to ${preview(high)}` : "never finite";
      setText(title, `${name}: ${extent}${step > 1 ? `, read every ${step} ticks` : ""}`);
    } catch (error) {
      if (!signal.aborted) setText(title, `${name}: ${messageOf(error)}`);
    }
  };
  model.on("plotted", () => void read());
  model.on("take", () => void read());
  model.on("frame", () => {
    const { plotted, player } = model;
    if (!plotted) return;
    const value = valueAt(plotted.world ? player.world : player.state, plotted.path);
    setText(now, value === undefined ? "absent" : preview(value));
  });
  return node;
}
