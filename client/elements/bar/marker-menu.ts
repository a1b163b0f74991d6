import type { Marker } from "../../../shared/protocol.js";
import type { ControlFactory } from "./control-factory.js";
import { menuOf } from "./form-controls.js";
import { describe, shownMarkers } from "./markers.js";
import type { View } from "./view.js";

/** Lays a menu of every marker over the label of the nearest. */
export function addMarkerMenu(factory: ControlFactory, label: Element): void {
  const listed = (view: View): Marker[] => (view.can("seek") ? shownMarkers(view) : []);
  const menu = menuOf(factory, "markers", (view) =>
    listed(view).map((marker) => [`${marker.tick}`, describe(marker, view)]),
  );
  // Between markers nothing is chosen, so that choosing the nearest is a change too.
  factory.bind(({ tick }) => menu.value === `${tick}` || (menu.value = `${tick}`));
  menu.addEventListener("change", () => factory.actions.seeker.seek(Number(menu.value)));
  label.append(factory.when(() => menu.length > 0, menu));
  factory.bind(() => label.classList.toggle("menu", !menu.hidden));
}
