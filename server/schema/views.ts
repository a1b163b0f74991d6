import type { Tree } from "./version.js";

/** A `StateView`. Only this folder looks inside one. */
export type View = object;

/** For each Schema object that some view has to do with: `view:flags:tags` for each, with spaces between. */
export type Grants = Map<object, string>;

export const SEES = 1;
export const SUBSCRIBED = 2;
/** An element of a stream that is queued to be sent to the view. */
export const QUEUED = 4;

export const NO_BITS: readonly number[] = [];

export function hasBit(words: readonly number[] | undefined, viewId: number): boolean {
  return viewId >= 0 && ((words?.[viewId >> 5] ?? 0) & (1 << (viewId & 31))) !== 0;
}

/** The views that see a tree, given those that are marked on it and those that see its parent. */
export function viewersOf(
  tree: Tree,
  own: readonly number[] = NO_BITS,
  ofParent: readonly number[] = NO_BITS,
): readonly number[] {
  if (!tree.isVisibilitySharedWithParent) return own;
  if (own.length === 0) return ofParent;
  return (own.length > ofParent.length ? own : ofParent).map((_, i) => own[i] | ofParent[i]);
}

/** The list that an iterable view keeps of what was added to it. */
export function itemsOf(view: View | undefined): unknown[] | undefined {
  const items = (view as { items?: unknown } | undefined)?.items;
  // Early releases of Schema 3 have no iterable views, and keep something else under this name.
  return Array.isArray(items) ? items : undefined;
}

export function setItems(view: View, items: unknown[] | undefined): void {
  if (items) Object.assign(view, { items });
}
