import { formatTime } from "../../../shared/time.js";
import { SPEEDS, type Deck } from "./model.js";
import { iconButton, make, menu, setAttribute, setText, toggle } from "./dom.js";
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
export function transport(deck: Deck): HTMLElement {
  const { player } = deck;
  const play = iconButton("Play", ICONS.play, () => deck.togglePlay());
  play.classList.add("primary");
  const speed = menu("Speed", (value) => deck.setSpeed(Number(value)));
  speed.append(...SPEEDS.map((times) => new Option(`${times}×`, String(times))));
  const takes = menu("Take", (value) => deck.showTake(Number(value)));
  const [now, total, tick, marker] = ["now", "muted", "muted tick", "nearest"].map((name) =>
    make("span", name),
  );

  deck.on("take", () => {
    const all = deck.tape?.info.takes ?? [];
    const options = all.map(
      ({ take, discarded }) =>
        new Option(`Take ${take}, ${discarded ? "discarded" : "kept"}`, String(take)),
    );
    takes.replaceChildren(...options);
    takes.value = String(player.take);
    takes.hidden = all.length < 2;
    const { firstTimeMs = 0, durationMs = 0 } = deck.tape?.info ?? {};
    const endMs = deck.take?.discarded ? deck.take.headTimeMs : firstTimeMs + durationMs;
    setText(total, `/ ${formatTime(endMs)}`);
  });
  deck.on("frame", () => {
    const playing = player.status === "playing";
    for (const name of ["aria-label", "title"])
      setAttribute(play, name, playing ? "Pause" : "Play");
    setAttribute(play.querySelector("path") as Element, "d", playing ? ICONS.pause : ICONS.play);
    if (speed.value !== String(player.speed)) speed.value = String(player.speed);
    setText(now, formatTime(player.timeMs));
    setText(tick, `tick ${player.tick}`);
    const passed = deck.markers.findLast((other) => other.tick <= player.tick);
    setText(marker, clip(passed?.label ?? ""));
  });

  return make(
    "div",
    "transport",
    iconButton("Go to the start", ICONS.start, () => deck.seek(deck.range[0])),
    iconButton("Step back", ICONS.back, () => deck.step(-1)),
    play,
    iconButton("Step forward", ICONS.forward, () => deck.step(1)),
    iconButton("Go to the end", ICONS.end, () => deck.seek(deck.range[1])),
    make("span", "clock", now, total, tick),
    marker,
    takes,
    speed,
    toggle("Loop", false, (on) => (player.loop = on)),
  );
}
