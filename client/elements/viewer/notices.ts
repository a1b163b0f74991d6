import type { Deck } from "./model.js";
import { iconButton, make, withAttributes } from "./dom.js";
import { CROSS } from "./plot.js";
import { clip } from "./values.js";

/** What could not be done or read, until it is dismissed or no longer true. */
export function notices(deck: Deck): HTMLElement {
  const node = withAttributes(make("div", "notices"), { role: "status" });
  const show = (): void => {
    const lines = [...deck.notices].map(([topic, text]) => {
      const dismiss = iconButton("Dismiss", CROSS, () => deck.say(topic));
      return make("div", "notice", make("span", "", clip(text, 600)), dismiss);
    });
    node.replaceChildren(...lines);
  };
  deck.on("notices", show);
  deck.on("tape", show);
  return node;
}
