import type { ViewerModel } from "./model.js";
import { make } from "./dom.js";

/** The ticks that the timeline spans: those of every take, so that all of them line up. */
export function axisOf({ tape }: ViewerModel): [first: number, last: number] {
  const { firstTick = 0, headTick = 0, takes = [] } = tape?.info ?? {};
  return [firstTick, takes.reduce((most, take) => Math.max(most, take.headTick), headTick)];
}

/** Gives a tick's place along the timeline, from 0 to 1. */
export function placer(model: ViewerModel): (tick: number) => number {
  const [first, last] = axisOf(model);
  return (tick) => Math.max(0, Math.min(1, (tick - first) / (last - first || 1)));
}

/** The tick under a pointer, and how many ticks a pixel is worth there. */
export function tickUnder(
  model: ViewerModel,
  lane: Element,
  { clientX }: MouseEvent,
): { tick: number; perPixel: number } {
  const [first, last] = axisOf(model);
  const { left, width } = lane.getBoundingClientRect();
  const perPixel = (last - first) / width;
  return { tick: Math.round(first + (clientX - left) * perPixel), perPixel };
}

export function stretch<Node extends HTMLElement>(node: Node, from: number, to: number): Node {
  node.style.left = `${from * 100}%`;
  node.style.width = `${(to - from) * 100}%`;
  return node;
}

/** One row of the timeline: a caption, and a lane that lines up with the others. */
export function row(caption: string | Node, lane: HTMLElement): HTMLElement {
  lane.classList.add("lane");
  return make("div", "track", make("div", "caption", caption), lane);
}
