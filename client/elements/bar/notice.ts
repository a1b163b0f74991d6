import { CROSS, make, setText, type ControlFactory } from "./control-factory.js";

const SHOWN_MS = { done: 2500, news: 10_000, refusal: 10_000 };

/** One line above the bar: an error, or word that something was done. */
export class Notice {
  readonly node: HTMLElement;
  readonly #text = make("span", "grow");
  #timer: ReturnType<typeof setTimeout> | undefined;
  #lasting = false;

  constructor(factory: ControlFactory) {
    const dismiss = factory.button({
      word: "dismiss",
      icon: CROSS,
      look: "quiet",
      shown: () => true,
      repeats: true,
      press: () => {
        this.clear();
        factory.actions.render();
      },
    });
    this.#text.setAttribute("role", "alert");
    this.node = make("div", "notice", this.#text, dismiss);
    this.clear();
  }

  /** A `fault` came unasked, so it stays until it is dismissed, and good news does not cover it. */
  show(kind: "done" | "news" | "refusal" | "fault", text: string): void {
    if (this.#lasting && (kind === "done" || kind === "news")) return;
    this.clear();
    this.#lasting = kind === "fault";
    this.node.hidden = false;
    this.node.dataset.kind = kind;
    setText(this.#text, text);
    if (kind === "fault") return;
    this.#timer = setTimeout(() => this.clear(), SHOWN_MS[kind]);
  }

  /** A refusal is out of date once a later command has worked. */
  clearRefusal(): void {
    if (this.node.dataset.kind === "refusal") this.clear();
  }

  clear(): void {
    clearTimeout(this.#timer);
    this.#lasting = false;
    this.node.hidden = true;
    setText(this.#text, "");
  }
}
