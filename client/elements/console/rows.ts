import { make } from "../viewer/dom.js";

/** A list that is drawn again and again, and keeps the focus, the scroll and any press that is under way. */
export class Rows<Item> {
  private drawn = new Map<string, { node: HTMLElement; update(item: Item): void }>();

  constructor(
    readonly node: HTMLElement,
    private readonly keyOf: (item: Item) => string,
    private readonly build: (item: Item) => { node: HTMLElement; update(item: Item): void },
  ) {}

  show(items: readonly Item[]): void {
    const { node } = this;
    const focused = (node.getRootNode() as ShadowRoot).activeElement as HTMLElement | null;
    const before = this.drawn;
    this.drawn = new Map();
    for (const item of items) {
      const row = before.get(this.keyOf(item)) ?? this.build(item);
      this.drawn.set(this.keyOf(item), row);
      row.update(item);
    }
    for (const [key, row] of before) if (!this.drawn.has(key)) row.node.remove();
    [...this.drawn.values()].forEach((row, i) => {
      if (node.children[i] !== row.node) node.insertBefore(row.node, node.children[i] ?? null);
    });
    if (focused && node.contains(focused)) focused.focus({ preventScroll: true });
  }
}

/** Replaces what is in a node, unless it would look the same, so that a selection of its text lasts. */
export function redraw(
  node: HTMLElement,
  ...children: (Node | string | false | undefined)[]
): void {
  const next = make(
    "div",
    "",
    ...children.filter((child): child is Node | string => Boolean(child)),
  );
  if (next.innerHTML !== node.innerHTML) node.replaceChildren(...next.childNodes);
}
