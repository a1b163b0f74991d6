import type { Take } from "doover/tape";
import { formatTime } from "../../../shared/time.js";
import { axisOf, placer, row, stretch, tickUnder } from "./axis.js";
import { button, drawing, make, named, setAttribute, throttled, withAttributes } from "./dom.js";
import type { EventLog } from "./event-log.js";
import type { ViewerModel } from "./model.js";
import { plot } from "./plot.js";
import { clip } from "./values.js";

interface Mark {
  tick: number;
  label: string;
}

/** A click this many pixels from a mark goes to the mark. */
const SNAP = 8;
const TAKE_ROWS = 3;
const MOST_TAKES = 200;

/** A lane of upright strokes, which are one path however many there are. */
function marksLane(
  model: ViewerModel,
  kind: string,
): { lane: HTMLElement; show(marks: Mark[]): void } {
  const { svg, path } = drawing("0 0 2000 1");
  const lane = make("div", `marks ${kind}`, svg);
  let shown: Mark[] = [];
  const under = (event: MouseEvent): Mark => {
    const { tick, perPixel } = tickUnder(model, lane, event);
    let best = { tick, label: "" };
    let reach = SNAP * perPixel;
    for (const mark of shown) {
      if (Math.abs(mark.tick - tick) < reach) [best, reach] = [mark, Math.abs(mark.tick - tick)];
    }
    return best;
  };
  lane.addEventListener("click", (event) => model.seek(under(event).tick));
  lane.addEventListener("mousemove", (event) => (lane.title = clip(under(event).label)));
  const show = (marks: Mark[]): void => {
    const place = placer(model);
    const places = new Set(marks.map(({ tick }) => Math.round(place(tick) * 2000)));
    setAttribute(path, "d", [...places].map((x) => `M${x} 0v1`).join(""));
    shown = marks;
  };
  return { lane, show };
}

/** The labels of those markers that have room for one. */
function markerLabels(model: ViewerModel): HTMLElement[] {
  const place = placer(model);
  return model.markers.flatMap(({ tick, label }, index) => {
    const [from, to] = [place(tick), place(model.markers[index + 1]?.tick ?? Infinity)];
    return to - from < 0.035 ? [] : stretch(make("span", "flag", clip(label)), from, to);
  });
}

/** A button for each discarded take, over the ticks that it lost. Those that overlap are stacked. */
function takeButtons(model: ViewerModel, lane: HTMLElement): void {
  const place = placer(model);
  const takes = model.tape?.info.takes ?? [];
  const ends: number[] = [];
  const buttonFor = ({ take, discarded, headTick }: Take): HTMLElement[] => {
    if (!discarded) return [];
    const [from, to] = [place(discarded.toTick), place(headTick)];
    const free = ends.findIndex((end) => end <= from);
    const level = free >= 0 ? free : ends.length < TAKE_ROWS ? ends.length : take % TAKE_ROWS;
    ends[level] = to;
    const shown = take === model.player.take;
    const press = (): void => model.showTake(shown ? takes[takes.length - 1].take : take);
    const by = discarded.by === null ? "" : ` by ${clip(String(discarded.by), 40)}`;
    const title = `Take ${take}, discarded${by}: ticks ${discarded.toTick} to ${headTick}`;
    const node = stretch(button(`Take ${take}`, press, "take"), from, to);
    node.style.top = `${level * 20}px`;
    return [withAttributes(node, { title, "aria-label": title, "aria-pressed": shown })];
  };
  const focused = [...lane.children].findIndex((child) => child.matches(":focus"));
  lane.replaceChildren(...takes.slice(-MOST_TAKES).flatMap(buttonFor));
  (lane.children[focused] as HTMLElement | undefined)?.focus();
  lane.style.height = `${Math.max(1, ends.length) * 20}px`;
}

/** The slider, and under it the tracks of markers, events, keyframes and do-overs. */
export function timeline(model: ViewerModel, log: EventLog): HTMLElement {
  const { player } = model;
  const slider = named("Position", withAttributes(make("input", "slider"), { type: "range" }));
  const rail = make("div", "rail");
  const [markers, events, keyframes] = ["markers", "events", "keyframes"].map((kind) =>
    marksLane(model, kind),
  );
  const flags = markers.lane.appendChild(make("div"));
  const takes = make("div", "takes");
  const node = make(
    "div",
    "timeline",
    row("", make("div", "scrub", rail, slider)),
    row("Markers", markers.lane),
    row("Events", events.lane),
    row("Keyframes", keyframes.lane),
    row("Do-overs", takes),
    plot(model),
    make("div", "needles", make("div", "needle")),
  );

  let held = false;
  slider.addEventListener("pointerdown", () => (held = true));
  for (const type of ["pointerup", "pointercancel", "blur"]) {
    slider.addEventListener(type, () => {
      held = false;
      model.wake();
    });
  }
  slider.addEventListener("input", () => model.seek(slider.valueAsNumber));

  const layOut = (): void => {
    const [min, max] = axisOf(model);
    const place = placer(model);
    withAttributes(slider, { min, max });
    const lost = (model.tape?.info.lost ?? []).map(([from, to]) =>
      stretch(make("div", "lost"), place(from), place(to)),
    );
    const whole = stretch(make("div", "whole"), 0, place(model.range[1]));
    rail.replaceChildren(whole, make("div", "played"), ...lost);
    markers.show(model.markers);
    flags.replaceChildren(...markerLabels(model));
    const stored = model.tape?.keyframes({ take: player.take }) ?? [];
    keyframes.show(stored.map((tick) => ({ tick, label: `Keyframe at tick ${tick}` })));
    takeButtons(model, takes);
  };
  model.on("take", layOut);
  model.on("grown", layOut);
  model.on(
    "events",
    throttled(250, () => events.show(log.events.map(({ tick, name }) => ({ tick, label: name })))),
  );
  model.on("frame", () => {
    node.style.setProperty("--at", String(placer(model)(player.tick)));
    if (!held && !player.loading) slider.value = String(player.tick);
    setAttribute(slider, "aria-valuetext", `${formatTime(player.timeMs)}, tick ${player.tick}`);
  });
  return node;
}
