import type { TapeSummary } from "../../../shared/protocol.js";
import { formatTime } from "../../../shared/time.js";
import { make, quote, setAttribute, type Kit } from "./control-factory.js";
import type { View } from "./view.js";

function entry(kit: Kit, view: View, tape: TapeSummary): HTMLElement {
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
  kit.listen(node, "click", ({ remote }) => {
    return remote.can("load") && kit.actions.run(`load ${quote(tape.id)}`);
  });
  return make("li", "", node);
}

/** A button, and the list of saved tapes that it opens. */
export function tapes(kit: Kit): { opener: HTMLElement; row: HTMLElement } {
  let open = false;
  const offered = (view: View): boolean => view.offers("list", "idle", "paused");
  const list = kit.named("tapes", make("ul", "tapes"));
  const opener = kit.button({
    word: "tapes",
    look: "quiet",
    shown: offered,
    async press(view) {
      const found = open ? undefined : await kit.actions.run("list");
      open = Array.isArray(found);
      if (Array.isArray(found)) {
        const newestFirst = [...found].sort((a, b) => b.createdAt - a.createdAt);
        list.replaceChildren(...newestFirst.map((tape) => entry(kit, view, tape)));
        if (found.length === 0) list.append(make("li", "detail", view.say("noTapes")));
      }
      kit.actions.render();
    },
  });
  kit.bind((view) => {
    open &&= offered(view);
    setAttribute(opener, "aria-expanded", open);
  });
  return { opener, row: kit.when(() => open, list) };
}
