/** Keys that work the bar's controls, which a game listening on the window must not also get. */
const OWN_KEYS = /^(Arrow|Page|Home$|End$|Enter$|Escape$| $)/;
const CONTROLS = "a, button, input, select, textarea";

/** Shares the keyboard between the bar and the game. */
export class Focus {
  readonly #root: ShadowRoot;
  /** What had the keyboard before the bar, such as the game's canvas. */
  #before: HTMLElement | undefined;
  #byPointer = false;

  constructor(root: ShadowRoot) {
    this.#root = root;
    const kept = new Set<string>();
    const on = <Type extends keyof HTMLElementEventMap>(
      type: Type,
      handle: (event: HTMLElementEventMap[Type]) => void,
    ): void => root.addEventListener(type, handle as EventListener);
    on("pointerdown", () => (this.#byPointer = true));
    // Only focus that comes from outside has a `relatedTarget` outside, and only that reaches the host.
    root.host.addEventListener("focusin", (event) => {
      const from = (event as FocusEvent).relatedTarget as HTMLElement | null;
      this.#before = from && !from.matches(CONTROLS) ? from : undefined;
    });
    on("keydown", (event) => {
      const typing = (event.target as Element).matches(".field") && !/^F\d/.test(event.key);
      if (!typing && !OWN_KEYS.test(event.key)) return;
      event.stopPropagation();
      // A key that was already down belongs to the game, which must hear that it is let go.
      if (!event.repeat) kept.add(event.code);
      this.#byPointer = false;
      if (event.key === "Escape") this.release();
    });
    on("keypress", (event) => kept.has(event.code) && event.stopPropagation());
    on("keyup", (event) => kept.delete(event.code) && event.stopPropagation());
    on("focusout", () => kept.clear());
  }

  /**
   * Redraws the bar, and then finds a place for the focus. While the match waits, a keyboard user
   * goes on to the next sensible control. Otherwise the keys go back to the game.
   */
  redraw(draw: () => void, match: "waiting" | "starting" | "running"): void {
    const focused = this.#root.activeElement;
    draw();
    if (!focused) return;
    const gone = !focused.isConnected || focused.closest("[hidden], :disabled");
    if (!gone && (match !== "starting" || focused.matches(".field"))) return;
    const next =
      match === "waiting" && !this.#byPointer && this.#shown(".home", ".handle", ".panel");
    if (next) next.focus();
    else this.release(focused);
  }

  release(focused = this.#root.activeElement): void {
    (focused as HTMLElement | null)?.blur();
    if (focused) this.#before?.focus({ preventScroll: true });
  }

  #shown(...selectors: string[]): HTMLElement | undefined {
    return selectors
      .flatMap((selector) => [...this.#root.querySelectorAll<HTMLElement>(selector)])
      .find((node) => !node.closest("[hidden]"));
  }
}
