import { make, setAttribute, type ControlFactory } from "./control-factory.js";
import { valueText } from "./track.js";
import { clamp, msPerTick } from "./view.js";

/** The slider on the track, for those who may seek. */
export function handle(factory: ControlFactory): HTMLInputElement {
  const { seeker } = factory.actions;
  const node = factory.named("position", make("input", "handle"));
  node.type = "range";
  factory.bind((view) => {
    setAttribute(node, "min", view.status.oldestTick);
    setAttribute(node, "max", view.status.headTick);
    setAttribute(node, "aria-valuetext", valueText(view));
    if (node.valueAsNumber !== view.tick) node.valueAsNumber = view.tick;
  });
  node.addEventListener("input", () => seeker.seek(node.valueAsNumber));
  node.addEventListener("pointerdown", () => {
    seeker.drag(true);
    // On the window, because the pointer may be let go anywhere, or after the handle is hidden.
    const drag = new AbortController();
    const end = (): void => {
      drag.abort();
      seeker.drag(false);
    };
    for (const type of ["pointerup", "pointercancel", "contextmenu"]) {
      window.addEventListener(type, end, { capture: true, signal: drag.signal });
    }
  });
  factory.listen(node, "keydown", ({ status, tick }, event) => {
    const way = { ArrowLeft: -1, ArrowDown: -1, ArrowRight: 1, ArrowUp: 1 }[event.key];
    if (!way || !event.shiftKey) return;
    event.preventDefault();
    const second = Math.max(1, Math.round(1000 / msPerTick(status)));
    seeker.seek(clamp(tick + way * second, status.oldestTick, status.headTick));
  });
  return factory.when((view) => view.can("seek"), node);
}
