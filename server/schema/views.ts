/** A `StateView`. Only this folder looks inside one. */
export type View = object;

/** For each Schema object that some view has to do with: `view:flags:tags` for each, with spaces between. */
export type { Grants } from "./v5/view-grants.js";

/** The list that an iterable view keeps of what was added to it. */
export function itemsOf(view: View | undefined): unknown[] | undefined {
  const items = (view as { items?: unknown } | undefined)?.items;
  // Early releases of Schema 3 have no iterable views, and keep something else under this name.
  return Array.isArray(items) ? items : undefined;
}

export function setItems(view: View, items: unknown[] | undefined): void {
  if (items) Object.assign(view, { items });
}
