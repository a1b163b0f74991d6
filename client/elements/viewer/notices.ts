import type { ViewerModel } from "./model.js";
import { iconButton, make, withAttributes } from "./dom.js";
import { CROSS } from "./plot.js";
import { clip } from "./values.js";

/** What could not be done or read, until it is dismissed or no longer true. */
export function notices(model: ViewerModel): HTMLElement {
  const node = withAttributes(make("div", "notices"), { role: "status" });
  const show = (): void => {
    const lines = [...model.notices].map(([topic, text]) => {
      const dismiss = iconButton("Dismiss", CROSS, () => model.say(topic));
      return make("div", "notice", make("span", "", clip(text, 600)), dismiss);
    });
    node.replaceChildren(...lines);
  };
  model.on("notices", show);
  model.on("tape", show);
  return node;
}
