import type { Status } from "../../../shared/protocol.js";
import { formatTime } from "../../../shared/time.js";
import { make, setAttribute, type ControlFactory } from "./control-factory.js";
import { pins } from "./markers.js";
import { FROZEN, fraction, type View } from "./view.js";

export function valueText(view: View): string {
  const { status } = view;
  const values = { time: formatTime(view.timeMs), total: formatTime(status.headTimeMs) };
  const here = status.markers.filter(({ tick }) => tick === view.tick).map(({ label }) => label);
  return [view.say("positionText", values), ...here].join(", ");
}

/** The position, for those who may only watch it. */
function progress(factory: ControlFactory): HTMLElement {
  const node = factory.named("position", make("div", "needle"));
  node.setAttribute("role", "progressbar");
  factory.bind((view) => {
    setAttribute(node, "aria-valuenow", Math.round(fraction(view.status, view.tick) * 100));
    setAttribute(node, "aria-valuetext", valueText(view));
  });
  return factory.when((view) => !view.can("seek"), node);
}

/** The timeline: what is kept, what a commit would drop, markers, the barrier and a proposal. */
export function track(factory: ControlFactory): HTMLElement {
  const place = (
    className: string,
    tickOf: (status: Status) => number | undefined,
  ): HTMLElement => {
    const node = make("div", className);
    factory.bind(({ status }) => {
      node.style.setProperty("--at", String(fraction(status, tickOf(status) ?? 0)));
    });
    return factory.when(({ status }) => (tickOf(status) ?? -1) >= status.oldestTick, node);
  };
  const rail = make(
    "div",
    "rail",
    make("div", "kept"),
    place("barred", (status) => status.barrier?.tick),
    place("proposed", (status) => status.vote?.tick),
    progress(factory),
  );
  const node = make("div", "track", rail, pins(factory));
  factory.bind((view) => {
    node.style.setProperty("--at", String(fraction(view.status, view.tick)));
    node.classList.toggle("live", !view.is("reviewing"));
    node.classList.toggle("seekable", view.can("seek"));
  });
  return factory.when((view) => view.is(...FROZEN), node);
}
