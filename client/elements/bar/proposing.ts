import { formatTime } from "../../../shared/time.js";
import { make, type ControlFactory } from "./control-factory.js";
import { menuOf, quote, toggleRow, type Toggle } from "./form-controls.js";
import { reachableMarkers } from "./markers.js";
import type { View } from "./view.js";

const SECONDS_BACK = [5, 10, 30];
const MARKERS_OFFERED = 8;

function proposals({ status, is, say }: View): [string, string][] {
  const choices: [string, string][] = is("scrubbing") ? [["propose", say("proposeShown")]] : [];
  if (status.moves) choices.push(["propose undo", say("proposeUndo")]);
  for (const seconds of status.moves ? [] : SECONDS_BACK)
    choices.push([`propose ${seconds}`, say("behind", { seconds })]);
  // A label means the latest marker that has it, so each is offered once.
  const labelled = new Map<string, string>();
  for (const { label, tick, timeMs } of reachableMarkers(status).reverse()) {
    if (labelled.size === MARKERS_OFFERED || tick < (status.barrier?.tick ?? 0)) break;
    const command = `propose ${quote(label)}`;
    if (!labelled.has(command)) labelled.set(command, `${label} · ${formatTime(timeMs)}`);
  }
  return [...choices, ...labelled];
}

/** A button, and the row that it opens, for putting a do-over to the vote. */
export function proposing(factory: ControlFactory): Toggle {
  const shown = (view: View): boolean =>
    view.offers("propose", "recording", "paused", "scrubbing") && !view.status.vote;
  const menu = menuOf(factory, "proposeFrom", (view) => (shown(view) ? proposals(view) : []));
  const send = factory.button({
    word: "propose",
    look: "primary",
    shown,
    press: () => factory.actions.run(menu.value),
  });
  const label = factory.text("grow", (view) => view.say("proposeFrom"));
  const row = make("div", "row", label, make("div", "answers", menu, send));
  return toggleRow(factory, { word: "doOver", shown }, row);
}
