import type { TapeSummary } from "../../../shared/protocol.js";
import { formatTime } from "../../../shared/time.js";
import { make, quote, setAttribute, type ControlFactory } from "./control-factory.js";
import type { View } from "./view.js";

function entry(factory: ControlFactory, view: View, tape: TapeSummary): HTMLElement {
  const facts = [
    new Date(tape.createdAt).toLocaleString([], { dateStyle: "medium", timeStyle: "short" }),
    formatTime(tape.durationMs),
    ...(tape.complete ? [] : [view.say("incomplete")]),
  ];
  const node = make(
    view.remote.can("load") ? "button" : "div",
    "tape",
    make("span", "lead", tape.name ?? tape.id),
    make("span", "detail", facts.join(" · ")),
  );
  factory.listen(node, "click", ({ remote }) => {
    return remote.can("load") && factory.actions.run(`load ${quote(tape.id)}`);
  });
  return make("li", "", node);
}

/** A button, and the list of saved tapes that it opens. */
export function tapes(factory: ControlFactory): { opener: HTMLElement; row: HTMLElement } {
  let open = false;
  const offered = (view: View): boolean => view.offers("list", "idle", "paused");
  const list = factory.named("tapes", make("ul", "tapes"));
  const opener = factory.button({
    word: "tapes",
    look: "quiet",
    shown: offered,
    async press(view) {
      const found = open ? undefined : await factory.actions.run("list");
      open = Array.isArray(found);
      if (Array.isArray(found)) {
        const newestFirst = [...found].sort((a, b) => b.createdAt - a.createdAt);
        list.replaceChildren(...newestFirst.map((tape) => entry(factory, view, tape)));
        if (found.length === 0) list.append(make("li", "detail", view.say("noTapes")));
      }
      factory.actions.render();
    },
  });
  factory.bind((view) => {
    open &&= offered(view);
    setAttribute(opener, "aria-expanded", open);
  });
  return { opener, row: factory.when(() => open, list) };
}
