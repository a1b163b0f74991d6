import type { ControlFactory } from "./control-factory.js";
import { reachableMarkers } from "./markers.js";
import { FROZEN, type View } from "./view.js";

const ICONS = {
  toStart: "M2 3h2v10H2zM14 3v10L5 8z",
  toEnd: "M12 3h2v10h-2zM2 3v10l9-5z",
  previousMarker: "M4.5 4 8 8l-3.5 4L1 8zM15 4v8L9.5 8z",
  nextMarker: "M11.5 4 15 8l-3.5 4L8 8zM1 4v8l5.5-4z",
  back: "M8 3v10L1 8zM15 3v10L8 8z",
  undo: "M7 1v3.5c6 0 9 4 7 10.5-.5-5-3-7-7-7v3.5L1 6.25z",
  nextMove: "M9 1v3.5c-6 0-9 4-7 10.5.5-5 3-7 7-7v3.5l6-5.25z",
  stepBack: "M9 3v10L2 8zM11 3h2v10h-2z",
  stepForward: "M7 3v10l7-5zM3 3h2v10H3z",
  play: "M4 2v12l10-6z",
  halt: "M3 2h4v12H3zM9 2h4v12H9z",
};

const pastStart = (view: View): boolean => view.tick > view.status.oldestTick;
const beforeHead = (view: View): boolean => view.tick < view.status.headTick;
/** With no step loop, ticks and seconds say little, so the bar steps by the players' moves. */
const byMoves = ({ status, remote }: View): boolean => Boolean(status.moves) && remote.can("undo");

const markerTicks = ({ status }: View): number[] =>
  reachableMarkers(status).map(({ tick }) => tick);

/** Moving about. These stay put from paused to scrubbing, so that nothing shifts under a drag. */
export function transport(factory: ControlFactory): HTMLElement {
  type Icon = keyof typeof ICONS;
  const jump = (word: Icon, target: (view: View) => number | null | undefined): HTMLElement =>
    factory.button({
      word,
      icon: ICONS[word],
      shown: (view) => view.offers("seek", ...FROZEN) && (word !== "nextMove" || byMoves(view)),
      enabled: (view) => view.is(...FROZEN) && (target(view) ?? view.tick) !== view.tick,
      repeats: true,
      press: (view) => factory.actions.seeker.seek(target(view) ?? view.tick),
    });
  const mover = (word: Icon, name: "back" | "step" | "undo", amount = ""): HTMLElement =>
    factory.button({
      word,
      icon: ICONS[word],
      shown: (view) =>
        name === "undo"
          ? view.offers(name, "paused", "scrubbing")
          : view.offers(name, ...FROZEN) && !byMoves(view),
      enabled: (view) =>
        word === "stepForward"
          ? beforeHead(view)
          : pastStart(view) && (name !== "undo" || view.status.moves?.previousTick !== null),
      repeats: true,
      press: name + amount,
    });
  return factory.group(
    "transport",
    jump("toStart", ({ status }) => status.oldestTick),
    jump("previousMarker", (view) =>
      markerTicks(view)
        .filter((tick) => tick < view.tick)
        .pop(),
    ),
    mover("back", "back", " 5"),
    mover("undo", "undo"),
    mover("stepBack", "step", " -1"),
    factory.button({
      word: ({ status }) => (status.playing ? "halt" : "play"),
      icon: ({ status }) => (status.playing ? ICONS.halt : ICONS.play),
      shown: (view) => view.offers(view.status.playing ? "pause" : "play", ...FROZEN),
      enabled: (view) => view.status.playing || beforeHead(view),
      press: ({ status }) => factory.actions.run(status.playing ? "pause" : "play"),
    }),
    mover("stepForward", "step", " 1"),
    jump("nextMove", ({ status }) => status.moves?.nextTick),
    jump("nextMarker", (view) => markerTicks(view).find((tick) => tick > view.tick)),
    jump("toEnd", ({ status }) => status.headTick),
  );
}
