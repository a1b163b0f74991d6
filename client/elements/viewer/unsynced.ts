import { setAttribute, toggle } from "./dom.js";
import type { ViewerModel } from "./model.js";

/** A switch between a room's state and its whole world. All of them show the same choice. */
export function unsyncedToggle(model: ViewerModel): HTMLElement {
  const node = toggle("Unsynced", false, (on) => model.showUnsynced(on));
  node.title = "Show the whole world, with what no client is sent";
  const show = (): void => {
    node.hidden = model.tape?.info.kind !== "room" || model.tape.info.public;
    setAttribute(node, "aria-pressed", model.unsynced);
  };
  model.on("tape", show);
  model.on("unsynced", show);
  return node;
}
