/** `HTMLElement`, or a blank where there is no DOM, so that a server can import the elements. */
export const BaseElement = (globalThis.HTMLElement ?? class {}) as typeof HTMLElement;

/** Registers an element, unless there is no DOM or another copy of the package got there first. */
export function define(name: string, element: CustomElementConstructor): void {
  if (globalThis.customElements && !customElements.get(name)) customElements.define(name, element);
}

/** A property set before the upgrade hides the class's setter: hand its value to the setter. */
export function upgradeProperties<Host extends object>(host: Host, names: (keyof Host)[]): void {
  for (const name of names) {
    if (!Object.hasOwn(host, name)) continue;
    const value = host[name];
    delete host[name];
    host[name] = value;
  }
}
