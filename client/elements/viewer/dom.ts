import { make, setAttribute } from "../bar/control-factory.js";

export { make, setAttribute, setText } from "../bar/control-factory.js";

export function withAttributes<Node extends Element>(
  node: Node,
  attributes: Record<string, string | number | boolean>,
): Node {
  for (const [name, value] of Object.entries(attributes)) setAttribute(node, name, value);
  return node;
}

export const named = <Node extends Element>(label: string, node: Node): Node =>
  withAttributes(node, { "aria-label": label });

/** A picture of one path, which screen readers pass over. */
export function drawing(viewBox: string, d = ""): { svg: SVGSVGElement; path: SVGPathElement } {
  const svg = document.createElementNS("http://www.w3.org/2000/svg", "svg");
  const path = svg.appendChild(document.createElementNS("http://www.w3.org/2000/svg", "path"));
  withAttributes(svg, { viewBox, preserveAspectRatio: "none", "aria-hidden": true });
  return { svg, path: withAttributes(path, { d }) };
}

export function button(
  content: string | Node[],
  press: () => unknown,
  className = "",
): HTMLButtonElement {
  const node = make("button", className, ...(typeof content === "string" ? [content] : content));
  node.addEventListener("click", press);
  return node;
}

/** `icon` is a path on a 16 × 16 grid. */
export function iconButton(label: string, icon: string, press: () => unknown): HTMLButtonElement {
  const node = button([drawing("0 0 16 16", icon).svg], press, "icon");
  return withAttributes(node, { "aria-label": label, title: label });
}

/** A button that stays down. */
export function toggle(label: string, on: boolean, set: (on: boolean) => void): HTMLButtonElement {
  const node = button(label, () => {
    const next = node.getAttribute("aria-pressed") !== "true";
    setAttribute(node, "aria-pressed", next);
    set(next);
  });
  node.className = "toggle";
  return withAttributes(node, { "aria-pressed": on });
}

export function menu(label: string, choose: (value: string) => unknown): HTMLSelectElement {
  const node = named(label, make("select"));
  node.addEventListener("change", () => choose(node.value));
  return node;
}

export function searchField(label: string, changed: () => void): HTMLInputElement {
  const node = withAttributes(make("input", "field"), { type: "search", placeholder: label });
  node.addEventListener("input", changed);
  return named(label, node);
}

/** A list of names and values. */
export function facts(rows: [name: string, value: string][]): HTMLElement {
  const cells = rows.flatMap(([name, value]) => [make("dt", "", name), make("dd", "", value)]);
  return make("dl", "facts", ...cells);
}

/** Runs `work` at most once in `everyMs`, never twice at once, and always after the last call. */
export function throttled(everyMs: number, work: () => unknown): () => void {
  let running = false;
  let wanted = false;
  const run = async (): Promise<void> => {
    running = true;
    try {
      while (wanted) {
        wanted = false;
        await work();
        await new Promise((resolve) => setTimeout(resolve, everyMs));
      }
    } finally {
      running = false;
    }
  };
  return () => {
    wanted = true;
    if (!running) void run();
  };
}
