import type { Marker, Status } from "../../../shared/protocol.js";
import { formatTime } from "../../../shared/time.js";
import { make, type ControlFactory } from "./control-factory.js";
import { FROZEN, fraction, type View } from "./view.js";

/** Pins stand at least this share of the track apart, so that each can be clicked. */
const PIN_GAP = 0.012;

export function reachableMarkers(status: Status): Marker[] {
  return status.markers.filter(({ tick }) => tick >= status.oldestTick && tick <= status.headTick);
}

export const shownMarkers = (view: View): Marker[] =>
  view.is(...FROZEN) ? reachableMarkers(view.status) : [];

export function describe({ label, timeMs, by }: Marker, { remote }: View): string {
  return `${by === remote.you ? "★ " : ""}${label} · ${formatTime(timeMs)}`;
}

/** Moves rising places from 0 to 1 until they are `gap` apart. A crowd spreads evenly to both sides. */
function spread(places: number[], gap: number): number[] {
  const push = (from: number[]): number[] => {
    let last = -Infinity;
    return from.map(
      (place, i) => (last = Math.min(Math.max(place, last + gap), 1 - (from.length - 1 - i) * gap)),
    );
  };
  const mirror = (from: number[]): number[] => from.map((place) => 1 - place).reverse();
  const leftwards = mirror(push(mirror(places)));
  return push(places).map((place, i) => (place + leftwards[i]) / 2);
}

export function pins(factory: ControlFactory): HTMLElement {
  const node = make("div", "pins");
  // For the pointer only: the marker menu does the same for keys and screen readers.
  node.setAttribute("aria-hidden", "true");
  let drawn = "";
  factory.bind((view) => {
    const { status, remote } = view;
    const markers = shownMarkers(view);
    const key =
      markers.length > 0 ? JSON.stringify([status.oldestTick, status.headTick, markers]) : "";
    if (key === drawn) return;
    drawn = key;
    const gap = Math.min(PIN_GAP, 0.5 / markers.length);
    const places = spread(
      markers.map(({ tick }) => fraction(status, tick)),
      gap,
    );
    node.replaceChildren();
    markers.forEach((marker, i) => {
      const pin = node.appendChild(make("i", marker.by === remote.you ? "pin own" : "pin"));
      const room = Math.min(places[i] - (places[i - 1] ?? -1), (places[i + 1] ?? 2) - places[i]);
      pin.title = describe(marker, view);
      pin.style.setProperty("--at", String(places[i]));
      pin.style.maxWidth = `${room * 100}%`;
      factory.listen(
        pin,
        "click",
        (now) => now.can("seek") && factory.actions.seeker.seek(marker.tick),
      );
    });
  });
  return node;
}

/** The nearest marker's label. For those who may seek, `marker-menu.ts` makes it open a menu of them all. */
export function markerLabel(factory: ControlFactory): HTMLElement {
  const label = factory.text(
    "",
    ({ status, say }) => status.nearestMarker ?? (node.matches(".menu") && say("markers")),
  );
  const node: HTMLElement = factory.group("marker", label);
  return node;
}
