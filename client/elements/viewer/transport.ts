import { formatTime } from "../../../shared/time.js";
import { iconButton, make, menu, setAttribute, setText, toggle } from "./dom.js";
import { SPEEDS, type ViewerModel } from "./model.js";
import { clip } from "./values.js";

const ICONS = {
  start: "M2 2h2v12H2zM14 2v12L5 8z",
  back: "M10.5 2.5 12 4 8 8l4 4-1.5 1.5L5 8z",
  play: "M4 2v12l10-6z",
  pause: "M3 2h4v12H3zM9 2h4v12H9z",
  forward: "M5.5 2.5 4 4l4 4-4 4 1.5 1.5L11 8z",
  end: "M12 2h2v12h-2zM2 2v12l9-6z",
};

/** Play, step, speed, loop and the choice of take, with the clock. */
export function transport(model: ViewerModel): HTMLElement {
  const { player } = model;
  const play = iconButton("Play", ICONS.play, () => model.togglePlay());
  play.classList.add("primary");
  const speed = menu("Speed", (value) => model.setSpeed(Number(value)));
  speed.append(...SPEEDS.map((times) => new Option(`${times}×`, String(times))));
  const takes = menu("Take", (value) => model.showTake(Number(value)));
  const [now, total, tick, marker] = ["now", "muted", "muted tick", "nearest"].map((name) =>
    make("span", name),
  );

  model.on("take", () => {
    const all = model.tape?.info.takes ?? [];
    const options = all.map(
      ({ take, discarded }) =>
        new Option(`Take ${take}, ${discarded ? "discarded" : "kept"}`, String(take)),
    );
    takes.replaceChildren(...options);
    takes.value = String(player.take);
    takes.hidden = all.length < 2;
  });
  const showLength = (): void => {
    const { firstTimeMs = 0, durationMs = 0 } = model.tape?.info ?? {};
    const endMs = model.take?.discarded ? model.take.headTimeMs : firstTimeMs + durationMs;
    setText(total, `/ ${formatTime(endMs)}`);
  };
  model.on("take", showLength);
  model.on("grown", showLength);
  model.on("frame", () => {
    const playing = player.status === "playing";
    for (const name of ["aria-label", "title"])
      setAttribute(play, name, playing ? "Pause" : "Play");
    setAttribute(play.querySelector("path") as Element, "d", playing ? ICONS.pause : ICONS.play);
    if (speed.value !== String(player.speed)) speed.value = String(player.speed);
    // Between the moves of a turn-based game, time passes though no tick does.
    setText(now, formatTime(player.playheadMs));
    setText(tick, `tick ${player.tick}`);
    const passed = model.markers.findLast((other) => other.tick <= player.tick);
    setText(marker, clip(passed?.label ?? ""));
  });

  return make(
    "div",
    "transport",
    iconButton("Go to the start", ICONS.start, () => model.seek(model.range[0])),
    iconButton("Step back", ICONS.back, () => model.step(-1)),
    play,
    iconButton("Step forward", ICONS.forward, () => model.step(1)),
    iconButton("Go to the end", ICONS.end, () => model.seek(model.range[1])),
    make("span", "clock", now, total, tick),
    marker,
    takes,
    speed,
    toggle("Loop", false, (on) => (player.loop = on)),
  );
}
