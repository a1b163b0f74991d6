import type { Encoder, ViewAccess, ViewBits } from "../version.js";
import { SEES } from "../views.js";
import type { Root, Tree, View } from "./internals.js";
import { maskOfTags, tagsOfMask } from "./tags.js";

export const visibleKeyOf = (view: View): "visible" | "items" =>
  view.items instanceof WeakSet ? "items" : "visible";
const visibleOf = (view: View): WeakSet<Tree> => view[visibleKeyOf(view)] as WeakSet<Tree>;

const setBit = (words: number[], id: number): void => {
  while (words.length <= id >> 5) words.push(0);
  words[id >> 5] |= 1 << (id & 31);
};

/**
 * Schema 3 and 4 keep a weak set of trees in each view. Asking every view about every tree at each tick
 * would be slow, so the answers are kept as bits until a view's set is changed.
 */
export class WeakSetViews implements ViewAccess {
  /** A view's id is its place here. */
  private ids = new Map<View, number>();
  private bits = new WeakMap<Tree, ViewBits>();
  private readonly watched = new WeakSet<WeakSet<Tree>>();
  private keepsMasks: boolean | undefined;

  constructor(private readonly treeOf: (value: unknown) => Tree | undefined) {}

  idsOf(views: View[]): number[] {
    if (!views.every((view) => this.ids.has(view) && this.watched.has(visibleOf(view)))) {
      this.ids = new Map([...new Set(views)].map((view, id) => [view, id]));
      this.bits = new WeakMap();
      for (const view of views) this.watch(visibleOf(view));
    }
    return views.map((view) => this.ids.get(view) as number);
  }

  bitsOf(tree: Tree): ViewBits {
    let bits = this.bits.get(tree);
    if (bits) return bits;
    this.bits.set(tree, (bits = {}));
    for (const [view, id] of this.ids) {
      if (visibleOf(view).has(tree)) setBit((bits.visibleViews ??= []), id);
      const tags = view.tags?.get(tree) ?? 0;
      const mask = typeof tags === "number" ? tags : maskOfTags(tree.ref.constructor, tags);
      if (mask === 0) continue;
      bits.tagViews ??= new Map();
      if (!bits.tagViews.has(mask)) bits.tagViews.set(mask, []);
      setBit(bits.tagViews.get(mask) as number[], id);
    }
    return bits;
  }

  /** New sets also drop what a view was given of objects that are out of the state just now. */
  revokeAll(_root: Root, _trees: unknown, views: View[], former: View[]): void {
    for (const view of [...former, ...views]) {
      view[visibleKeyOf(view)] = new WeakSet();
      view.tags = undefined;
    }
    this.ids.clear();
  }

  revoke(tree: Tree, views: View[]): void {
    for (const view of views) {
      visibleOf(view).delete(tree);
      view.tags?.delete(tree);
    }
  }

  grant(view: View, tree: Tree, flags: number, tags: number): void {
    if (flags & SEES) {
      visibleOf(view).add(tree);
      view.invisible.delete(tree);
    }
    if (tags === 0) return;
    this.keepsMasks ??= this.probe(view, (tree.root as Root).changeTrees[0]);
    view.tags ??= new WeakMap();
    view.tags.set(tree, this.keepsMasks ? tags : tagsOfMask(tree.ref.constructor, tags));
  }

  markSent(encoder: Encoder, views: View[]): void {
    encoder.discardChanges();
    for (const view of views) view.changes = view.changes instanceof Map ? new Map() : {};
  }

  /** Tags a spare view, to learn how this release keeps tags. */
  private probe(like: View, state: Tree): boolean {
    const spare = new (like.constructor as new () => View)();
    spare.add(state.ref, 1);
    return typeof spare.tags?.get(state) === "number";
  }

  /** Tags change only along with the set: those of the same tree, and of the trees above it. */
  private watch(visible: WeakSet<Tree>): void {
    if (this.watched.has(visible)) return;
    this.watched.add(visible);
    for (const name of ["add", "delete"] as const) {
      const change = visible[name].bind(visible);
      const value = (tree: Tree): unknown => {
        for (let at: Tree | undefined = tree; at; at = this.treeOf(at.parent)) this.bits.delete(at);
        return change(tree);
      };
      Object.defineProperty(visible, name, { value, configurable: true });
    }
  }
}
