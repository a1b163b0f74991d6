import type { ViewerModel } from "./model.js";
import { button, make, named, throttled, withAttributes } from "./dom.js";

/** One tab of the side panel. */
export interface Panel {
  title: string;
  node: HTMLElement;
  /** Called, a few times a second at most, while the tab is showing and the tape has moved. */
  refresh(): unknown;
}

/** The side panel. Only the tab that shows does any work. */
export function tabs(
  model: ViewerModel,
  panels: Panel[],
): { node: HTMLElement; show(at: Panel): void } {
  let [current] = panels;
  const refresh = throttled(80, () => model.tape && current.refresh());
  const buttons = panels.map((panel) => button(panel.title, () => show(panel)));
  const show = (wanted: Panel): void => {
    current = wanted;
    panels.forEach((panel, index) => {
      const selected = panel === wanted;
      panel.node.hidden = !selected;
      panel.node.classList.add("panel");
      const [id, body] = [`tab-${index}`, `panel-${index}`];
      withAttributes(panel.node, { role: "tabpanel", id: body, "aria-labelledby": id });
      withAttributes(buttons[index], { role: "tab", id, "aria-controls": body });
      withAttributes(buttons[index], { "aria-selected": selected, tabindex: selected ? 0 : -1 });
    });
    refresh();
  };
  const list = withAttributes(make("div", "tabs", ...buttons), { role: "tablist" });
  list.addEventListener("keydown", (event) => {
    const by = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!by) return;
    event.preventDefault();
    const index = (panels.indexOf(current) + by + panels.length) % panels.length;
    show(panels[index]);
    buttons[index].focus();
  });
  for (const signal of ["frame", "events", "ghosts"] as const) model.on(signal, refresh);
  show(current);
  const bodies = panels.map(({ node }) => node);
  return { node: make("div", "side", named("Inspect", list), ...bodies), show };
}
