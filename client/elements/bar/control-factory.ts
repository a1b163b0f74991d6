import type { Status, TapeSummary } from "../../../shared/protocol.js";
import type { Seeker } from "./seeker.js";
import type { View } from "./view.js";
import type { Values, Word } from "./words.js";

export type Given<Value> = (view: View) => Value;

/** What the bar's controls can ask of it. */
export interface Actions {
  seeker: Seeker;
  /** Shows a refusal and resolves with nothing; or shows `done`, if given, on success. */
  run(text: string, done?: string): Promise<Status | TapeSummary[] | undefined>;
  render(): void;
}

export interface ButtonSpec {
  word: Word | Given<Word>;
  values?: Given<Values>;
  /** An SVG path on a 16 × 16 grid. The word then names the button without being shown. */
  icon?: string | Given<string>;
  look?: string;
  shown: Given<boolean>;
  enabled?: Given<boolean>;
  /** It is meant to be pressed again and again, like Step. Other buttons ignore a double press. */
  repeats?: boolean;
  /** A command, or what to do. */
  press: string | Given<unknown>;
}

/** A press this soon after another, or after the buttons have changed, was not meant for what it hit. */
const SETTLE_MS = 500;
const SVG = "http://www.w3.org/2000/svg";

/** Makes an element. Strings become text nodes, so nothing here is ever read as markup. */
export function make<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  className = "",
  ...children: (Node | string)[]
): HTMLElementTagNameMap[Tag] {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

// Writing only what differs keeps screen readers from repeating themselves.
export function setText(node: Node, text: string): void {
  if (node.textContent !== text) node.textContent = text;
}

export function setAttribute(node: Element, name: string, value: string | number | boolean): void {
  if (node.getAttribute(name) !== String(value)) node.setAttribute(name, String(value));
}

export const CROSS =
  "M3 4.4 4.4 3 8 6.6 11.6 3 13 4.4 9.4 8l3.6 3.6-1.4 1.4L8 9.4 4.4 13 3 11.6 6.6 8z";

/** Builds controls once and updates them in place, which is why a new status never costs focus. */
export class ControlFactory {
  readonly actions: Actions;
  readonly #updates: Given<void>[] = [];
  #view: View | undefined;
  #settling: ReturnType<typeof setTimeout> | undefined;

  constructor(actions: Actions) {
    this.actions = actions;
  }

  /** True for a moment after `settle`, during which no button can be pressed. */
  get settling(): boolean {
    return this.#settling !== undefined;
  }

  settle(): void {
    clearTimeout(this.#settling);
    this.#settling = setTimeout(() => {
      this.#settling = undefined;
      this.actions.render();
    }, SETTLE_MS);
  }

  update(view: View): void {
    this.#view = view;
    for (const update of this.#updates) update(view);
  }

  /** Builds more controls for groups that exist. A group is updated after what is in it, so these go first. */
  insert(build: () => void): void {
    const later = this.#updates.splice(0);
    build();
    this.#updates.push(...later);
  }

  bind(update: Given<void>): void {
    this.#updates.push(update);
  }

  listen<Type extends keyof HTMLElementEventMap>(
    node: HTMLElement,
    type: Type,
    handle: (view: View, event: HTMLElementEventMap[Type]) => unknown,
  ): void {
    node.addEventListener(type, (event) => this.#view && handle(this.#view, event));
  }

  when<Node extends HTMLElement>(shown: Given<unknown>, node: Node): Node {
    this.bind((view) => node.toggleAttribute("hidden", !shown(view)));
    return node;
  }

  named<Node extends HTMLElement>(word: Word, node: Node): Node {
    this.bind((view) => setAttribute(node, "aria-label", view.say(word)));
    return node;
  }

  /** A span that is hidden while it has nothing to say. */
  text(className: string, text: Given<string | false | null | undefined>): HTMLElement {
    const node = make("span", className);
    this.bind((view) => {
      const value = text(view) || "";
      setText(node, value);
      node.toggleAttribute("hidden", value === "");
    });
    return node;
  }

  /** A box that is hidden while all of its children are. */
  group(className: string, ...children: HTMLElement[]): HTMLElement {
    const node = make("div", className, ...children);
    return this.when(() => node.querySelector(":scope > :not([hidden])"), node);
  }

  button(spec: ButtonSpec): HTMLButtonElement {
    const { word, values, icon, look = "", shown, enabled } = spec;
    const node = make("button", icon ? `icon ${look}` : look);
    const path = document.createElementNS(SVG, "path");
    if (icon) {
      const svg = node.appendChild(document.createElementNS(SVG, "svg"));
      svg.setAttribute("viewBox", "0 0 16 16");
      svg.setAttribute("aria-hidden", "true");
      svg.append(path);
    }
    this.bind((view) => {
      const label = view.say(typeof word === "string" ? word : word(view), values?.(view));
      // A truly disabled button would drop the keyboard's focus.
      setAttribute(node, "aria-disabled", enabled?.(view) === false);
      if (!icon) return setText(node, label);
      setAttribute(node, "aria-label", label);
      setAttribute(node, "title", label);
      setAttribute(path, "d", typeof icon === "string" ? icon : icon(view));
    });
    return this.when(shown, this.pressable(node, spec));
  }

  pressable(
    node: HTMLButtonElement,
    { enabled, repeats, press }: Pick<ButtonSpec, "enabled" | "repeats" | "press">,
  ): HTMLButtonElement {
    // A click leaves the keyboard with the game, whose space bar would otherwise press this again.
    node.addEventListener("mousedown", (event) => event.preventDefault());
    node.addEventListener(
      "keydown",
      (event) => event.repeat && event.key === "Enter" && !repeats && event.preventDefault(),
    );
    let pressed = false;
    const settle = (isPressed: boolean): void => {
      if (repeats) return;
      pressed = isPressed;
      this.settle();
      this.actions.render();
    };
    this.listen(node, "click", async (view) => {
      if (pressed || this.settling || enabled?.(view) === false || node.closest(".unheard")) return;
      settle(true);
      await (typeof press === "string" ? this.actions.run(press) : press(view));
      settle(false);
    });
    return node;
  }
}
