import {
  $changes,
  collectionOf,
  type Root,
  type Synced,
  type Tree,
  type View,
} from "./internals.js";

/** A client's view, and the number that stands for it in `Grants`. */
export interface ViewHolder {
  view: number | undefined;
  stateView: object | undefined;
}

/** For each Schema object that some view has to do with: `view:flags:tags` for each, with spaces between. */
export type Grants = Map<Synced, string>;

const SEES = 1;
const SUBSCRIBED = 2;
/** An element of a stream that is queued to be sent to the view. */
const QUEUED = 4;

const NO_BITS: readonly number[] = [];

/** Schema keeps a bit for each view, by the view's id, in words of 32. */
export function hasBit(words: readonly number[] | undefined, viewId: number): boolean {
  return viewId >= 0 && ((words?.[viewId >> 5] ?? 0) & (1 << (viewId & 31))) !== 0;
}

/** The views that see a tree, given those that see its parent. */
export function viewersOf(tree: Tree, ofParent: readonly number[]): readonly number[] {
  const own = tree.visibleViews ?? NO_BITS;
  if (!tree.isVisibilitySharedWithParent) return own;
  if (own.length === 0) return ofParent;
  return (own.length > ofParent.length ? own : ofParent).map((_, i) => own[i] | ofParent[i]);
}

export function tagsOf(tagViews: Tree["tagViews"], viewId: number): number {
  let tags = 0;
  if (tagViews) for (const [tag, words] of tagViews) if (hasBit(words, viewId)) tags |= tag;
  return tags;
}

function forEachTree(tree: Tree, visit: (tree: Tree) => void): void {
  visit(tree);
  tree.forEachChild((child) => forEachTree(child, visit));
}

interface Memo {
  seen: number;
  /** The bits that the grant was made from. It is only made again when they change. */
  bits: number[];
}

/** Journals what each client's `StateView` may see, which Schema keeps as bits on its own trees. */
export class ViewGrants {
  private memos = new WeakMap<Tree, Memo>();
  private views = new Map<number, View>();
  private signature = "";
  private epoch = 0;
  private granted = 0;
  /** Overwritten for each tree, to make no garbage. */
  private readonly bits: number[] = [];
  private bitCount = 0;

  constructor(
    private readonly grants: Grants,
    private readonly seats: ReadonlyMap<string, ViewHolder>,
  ) {}

  /** Brings `grants` up to date with the trees. */
  read(state: Synced): void {
    this.collectViews();
    this.epoch++;
    this.granted = 0;
    this.readTree(state[$changes], NO_BITS);
    if (this.granted === this.grants.size) return;
    for (const object of this.grants.keys()) {
      if (this.memos.get(object[$changes])?.seen === this.epoch) continue;
      this.grants.delete(object);
      this.memos.delete(object[$changes]);
    }
  }

  /** Makes the trees say what `grants` does. The bits of views that are no client's are left alone. */
  write(root: Root, trees: Iterable<Tree>): void {
    const before = [...this.views.values()];
    this.collectViews();
    this.memos = new WeakMap();
    for (const view of this.views.values()) {
      if (view._root !== root) view.dispose();
      view._bindRoot(root);
    }
    const known: number[] = [];
    for (const { id, _root } of [...before, ...this.views.values()]) {
      if (_root === root) known[id >> 5] |= 1 << (id & 31);
    }
    const clear = (words: number[] | undefined): void =>
      words?.forEach((_, i) => (words[i] &= ~known[i]));
    for (const tree of trees) {
      clear(tree.visibleViews);
      clear(tree.subscribedViews);
      tree.tagViews?.forEach(clear);
    }
    for (const [object, grant] of this.grants) {
      if (object?.[$changes]?.root === root) this.writeGrant(object[$changes], grant);
    }
  }

  private collectViews(): void {
    const seated = [...this.seats.values()].filter((seat) => seat.stateView);
    const signature = seated.map((seat) => `${seat.view}:${(seat.stateView as View).id}`).join();
    if (signature !== this.signature) this.memos = new WeakMap();
    this.signature = signature;
    this.views = new Map(seated.map((seat) => [seat.view as number, seat.stateView as View]));
  }

  private readTree(
    tree: Tree,
    ofParent: readonly number[],
    queues?: Map<number, Set<number>>,
    index = 0,
  ): void {
    const viewers = viewersOf(tree, ofParent);
    let memo = this.memos.get(tree);
    if (memo?.seen === this.epoch) return;
    if (!memo) this.memos.set(tree, (memo = { seen: 0, bits: [NaN] }));
    memo.seen = this.epoch;
    this.bitCount = 0;
    this.putBits(viewers, 0.5);
    this.putBits(tree.subscribedViews ?? NO_BITS, 0.5);
    if (tree.tagViews) tree.tagViews.forEach(this.putTag);
    if (queues) {
      for (const [viewId, queue] of queues)
        if (queue.has(index)) this.putBits(NO_BITS, viewId + 0.25);
    }
    if (!this.hasBits(memo.bits)) {
      memo.bits = this.bits.slice(0, this.bitCount);
      const grant = this.describe(
        tree,
        viewers,
        (view) => queues?.get(view.id)?.has(index) === true,
      );
      if (grant) this.grants.set(tree.ref, grant);
      else this.grants.delete(tree.ref);
    }
    if (this.grants.has(tree.ref)) this.granted++;
    const waiting = tree.isStreamCollection
      ? collectionOf(tree.ref)._stream?.pendingByView
      : undefined;
    tree.forEachChild((child, at) => this.readTree(child, viewers, waiting, at));
  }

  /** `end` is not a whole number, so that no list of words can pass for another. */
  private putBits(words: readonly number[], end: number): void {
    for (let i = 0; i < words.length; i++) this.bits[this.bitCount++] = words[i];
    this.bits[this.bitCount++] = end;
  }

  private readonly putTag = (words: readonly number[], tag: number): void =>
    this.putBits(words, tag + 0.5);

  private hasBits(bits: readonly number[]): boolean {
    if (bits.length !== this.bitCount) return false;
    for (let i = 0; i < bits.length; i++) if (bits[i] !== this.bits[i]) return false;
    return true;
  }

  private describe(
    tree: Tree,
    viewers: readonly number[],
    isQueued: (view: View) => boolean,
  ): string {
    const triples: string[] = [];
    for (const [number, view] of this.views) {
      const flags =
        (hasBit(viewers, view.id) ? SEES : 0) |
        (hasBit(tree.subscribedViews, view.id) ? SUBSCRIBED : 0) |
        (isQueued(view) ? QUEUED : 0);
      const tags = tagsOf(tree.tagViews, view.id);
      if (flags || tags) triples.push(`${number}:${flags}:${tags}`);
    }
    return triples.join(" ");
  }

  private writeGrant(tree: Tree, grant: string): void {
    for (const triple of grant.split(" ")) {
      const [number, flags, tags] = triple.split(":").map(Number);
      const view = this.views.get(number);
      if (!view) continue;
      if (flags & SEES) view.markVisible(tree);
      if (flags & SUBSCRIBED) view._setSubscribed(tree);
      if (tags) view.addTag(tree, tags);
      if (!(flags & QUEUED)) continue;
      // A restore sends everything at once, so what was only queued is now seen.
      forEachTree(tree, (each) => view.markVisible(each));
      for (let at = tree.parentRef; at; at = at[$changes].parentRef) view.markVisible(at[$changes]);
    }
  }
}
