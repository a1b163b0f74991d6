import {
  make,
  setAttribute,
  type ButtonSpec,
  type ControlFactory,
  type Given,
} from "./control-factory.js";
import type { Word } from "./words.js";

// Kinds of control that only those who command a match need, so they are no part of `ControlFactory`.

export interface Toggle {
  opener: HTMLElement;
  row: HTMLElement;
  close(): void;
}

/** Quotes a label or an id, so that the server reads it as it is and never as a time. */
export const quote = (text: string): string => `'${text}'`;

/** A button that opens and closes a row. `opening` may load it first, or refuse. */
export function toggleRow(
  factory: ControlFactory,
  spec: Omit<ButtonSpec, "press">,
  row: HTMLElement,
  opening: Given<boolean | Promise<boolean>> = () => true,
): Toggle {
  let open = false;
  const opener = factory.button({
    ...spec,
    async press(view) {
      open = !open && (await opening(view));
      factory.actions.render();
      // Otherwise what is typed next would go to the game.
      if (open) row.querySelector<HTMLElement>(".field")?.focus();
    },
  });
  factory.bind((view) => setAttribute(opener, "aria-expanded", (open &&= spec.shown(view))));
  return { opener, row: factory.when(() => open, row), close: () => (open = false) };
}

/** A text field in which Enter presses `button()`. */
export function textField(
  factory: ControlFactory,
  word: Word,
  maxLength: number,
  button: () => HTMLElement,
): HTMLInputElement {
  const node = factory.named(word, make("input", "field"));
  node.maxLength = maxLength;
  node.autocomplete = "off";
  factory.bind((view) => setAttribute(node, "placeholder", view.say(word)));
  node.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && !event.isComposing && !event.repeat) button().click();
  });
  return node;
}

/** A menu of `[value, text]`, rebuilt only when they change. */
export function menuOf(
  factory: ControlFactory,
  word: Word,
  choices: Given<[string, string][]>,
): HTMLSelectElement {
  const node = factory.named(word, make("select"));
  let drawn = "";
  factory.bind((view) => {
    const now = choices(view);
    const key = JSON.stringify(now);
    if (key === drawn) return;
    drawn = key;
    const chosen = node.value;
    node.replaceChildren(
      ...now.map(([value, text]) => new Option(text, value, false, value === chosen)),
    );
  });
  return node;
}
