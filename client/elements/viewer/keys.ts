import { SPEEDS, type ViewerModel } from "./model.js";
import { button, make, named } from "./dom.js";
import type { Scene } from "./scene.js";

const PAN = 60;

interface Shortcut {
  /** As the help shows them. */
  caps: string[];
  does: string;
  /** By `KeyboardEvent.key`, with letters in lower case. */
  keys: Record<string, (shift: boolean) => unknown>;
}

/** The keyboard's shortcuts, and the overlay that lists them. */
export class Keys {
  readonly help = named("Keys", make("dialog", "help"));
  private readonly actions = new Map<string, (shift: boolean) => unknown>();

  constructor(model: ViewerModel, scene: Scene, search: () => void) {
    const skip = (sign: number) => (shift: boolean) => model.skip(sign * (shift ? 10_000 : 1000));
    const shortcuts: Shortcut[] = [
      { caps: ["Space"], does: "Play or pause", keys: { " ": () => model.togglePlay() } },
      {
        caps: ["←", "→"],
        does: "One second back or on; ten with Shift",
        keys: { ArrowLeft: skip(-1), ArrowRight: skip(1) },
      },
      {
        caps: [",", "."],
        does: "One tick back or on",
        keys: { ",": () => model.step(-1), ".": () => model.step(1) },
      },
      {
        caps: ["↓", "↑"],
        does: "Slower or faster",
        keys: {
          ArrowDown: () => model.setSpeed(SPEEDS.findLast((speed) => speed < model.player.speed)),
          ArrowUp: () => model.setSpeed(SPEEDS.find((speed) => speed > model.player.speed)),
        },
      },
      {
        caps: ["Home", "End"],
        does: "The first or last tick",
        keys: { Home: () => model.seek(model.range[0]), End: () => model.seek(model.range[1]) },
      },
      {
        caps: ["[", "]"],
        does: "The marker before or after",
        keys: { "[": () => model.toMarker(-1), "]": () => model.toMarker(1) },
      },
      {
        caps: ["−", "+", "0"],
        does: "Zoom out, zoom in, or fit",
        keys: {
          "-": () => scene.zoom(1 / 1.5),
          "+": () => scene.zoom(1.5),
          "=": () => scene.zoom(1.5),
          "0": () => scene.fit(),
        },
      },
      {
        caps: ["W", "A", "S", "D"],
        does: "Pan",
        keys: {
          w: () => scene.pan(0, PAN),
          a: () => scene.pan(PAN, 0),
          s: () => scene.pan(0, -PAN),
          d: () => scene.pan(-PAN, 0),
        },
      },
      { caps: ["/"], does: "Search the state", keys: { "/": search } },
      { caps: ["?"], does: "This help", keys: { "?": () => this.help.showModal() } },
    ];
    const rows = shortcuts.flatMap(({ caps, does, keys }) => {
      for (const [key, act] of Object.entries(keys)) this.actions.set(key, act);
      return [make("dt", "", ...caps.map((cap) => make("kbd", "", cap))), make("dd", "", does)];
    });
    this.help.append(
      make("h2", "", "Keys"),
      make("dl", "facts", ...rows),
      make(
        "p",
        "hint",
        "In the picture: drag to pan, scroll to zoom, and click a thing to follow it.",
      ),
      button("Close", () => this.help.close(), "primary"),
    );
  }

  /** A key that the focused control has a use for is left to it. */
  press(event: KeyboardEvent): void {
    const { key, ctrlKey, metaKey, altKey } = event;
    const typed = event.getModifierState("AltGraph");
    if (event.defaultPrevented || this.help.open || metaKey || ((ctrlKey || altKey) && !typed))
      return;
    const [target] = event.composedPath();
    const within = (selector: string): boolean =>
      target instanceof Element && target.matches(selector);
    if (within("input:not(.slider), select, textarea, :read-write")) return;
    if (key === " " && within("button:not([role=tab])")) return;
    if (/^Arrow(Up|Down)$/.test(key) && within(".scroll, .scroll *")) return;
    const act = this.actions.get(key.length === 1 ? key.toLowerCase() : key);
    if (!act) return;
    event.preventDefault();
    if (key !== " " || !event.repeat) act(event.shiftKey);
  }
}

/** After the mouse has used a button or a menu, the keyboard goes back to `frame`, so Space plays. */
export function reclaimFocus(frame: HTMLElement): void {
  let byMouse = false;
  const after =
    (selector: string) =>
    ({ target }: Event): void => {
      if (!byMouse || !(target as Element).closest(selector)) return;
      if (!frame.querySelector("dialog[open]")) frame.focus({ preventScroll: true });
    };
  frame.addEventListener("pointerdown", () => (byMouse = true));
  frame.addEventListener("keydown", () => (byMouse = false));
  frame.addEventListener("click", after("button"));
  frame.addEventListener("change", after("select"));
}
