import { EVERY_VIEW, type ViewAccess } from "../version.js";
import { QUEUED, SEES, SUBSCRIBED, hasBit } from "../views.js";
import { $changes, targetOf, type Keyed, type Root, type Tree, type View } from "./internals.js";

const streamOf = (tree: Tree): Keyed["_stream"] =>
  tree.isStreamCollection ? targetOf<Keyed>(tree.ref)._stream : undefined;

function forEachTree(tree: Tree, visit: (tree: Tree) => void): void {
  visit(tree);
  tree.forEachChild((child) => forEachTree(child, visit));
}

/** Every element that a view sees counts as sent. */
function markStreamsSent(root: Root): void {
  for (const { [$changes]: tree } of root.streamTrees) {
    const stream = targetOf<Keyed>(tree.ref)._stream;
    if (!stream) continue;
    const elements: [Tree, number][] = [];
    tree.forEachChild((child, index) => elements.push([child, index]));
    const sentTo = (viewId: number): Set<number> =>
      new Set(
        elements.filter(([child]) => hasBit(child.visibleViews, viewId)).map(([, index]) => index),
      );
    stream.sentByView = new Map(
      [...root.activeViews.keys()].map((viewId) => [viewId, sentTo(viewId)]),
    );
    stream.sentBroadcast = new Set(
      root.activeViews.size === 0 ? elements.map(([, index]) => index) : [],
    );
    stream.pendingByView.clear();
    stream.broadcastPending.clear();
    stream.broadcastDeletes.clear();
  }
}

/** Schema 5 gives views their ids, and keeps their bits on its trees. */
export const viewAccess: ViewAccess = {
  idsOf: (views: View[]) => views.map((view) => view.id),
  bitsOf: (tree: Tree) => tree,
  sentOf(tree: Tree) {
    if (!tree.isStreamCollection) return undefined;
    const stream = streamOf(tree);
    // With no view anywhere, streams go to everyone.
    if (tree.root?.activeViews.size !== 0) return stream?.sentByView ?? new Map();
    return new Map([[EVERY_VIEW, stream?.sentBroadcast ?? new Set()]]);
  },
  queuedOf: (tree: Tree) => streamOf(tree)?.pendingByView,

  revokeAll(root: Root, trees: Iterable<Tree>, views: View[], former: View[]) {
    for (const view of views) {
      if (view._root !== root) view.dispose();
      view._bindRoot(root);
    }
    // The bits of views that are no client's are left alone.
    const known: number[] = [];
    for (const { id, _root } of [...former, ...views]) {
      if (_root === root) known[id >> 5] |= 1 << (id & 31);
    }
    const clear = (words: number[] | undefined): void =>
      words?.forEach((_, i) => (words[i] &= ~known[i]));
    for (const tree of trees) {
      clear(tree.visibleViews);
      clear(tree.subscribedViews);
      tree.tagViews?.forEach(clear);
    }
  },
  revoke(tree: Tree) {
    tree.visibleViews = tree.subscribedViews = tree.tagViews = undefined;
  },
  grant(view: View, tree: Tree, flags, tags) {
    if (flags & SEES) view.markVisible(tree);
    if (flags & SUBSCRIBED) view._setSubscribed(tree);
    if (tags) view.addTag(tree, tags);
    if (!(flags & QUEUED)) return;
    // A restore sends everything at once, so what was only queued is now seen.
    forEachTree(tree, (each) => view.markVisible(each));
    for (let at = tree.parentRef; at; at = at[$changes].parentRef) view.markVisible(at[$changes]);
  },
  markSent(encoder) {
    const root = encoder.root as Root;
    for (const view of root.activeViews.values()) view.deref()?.changes.clear();
    markStreamsSent(root);
    // Encoding is what has Schema work out the filters of objects with several parents.
    if (root.pendingFilterRefresh.length > 0) {
      encoder.encode();
      encoder.discardChanges();
    }
  },
};
