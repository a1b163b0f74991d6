import type { Root, SchemaVersion, Tree, ViewAccess, ViewBits } from "./version.js";
import {
  NO_BITS,
  QUEUED,
  SEES,
  SUBSCRIBED,
  hasBit,
  viewersOf,
  type Grants,
  type View,
} from "./views.js";

/** A client's view, and the number that stands for it in `Grants`. */
export interface ViewHolder {
  view: number | undefined;
  stateView: View | undefined;
}

function tagsOf(tagViews: ViewBits["tagViews"], viewId: number): number {
  let tags = 0;
  if (tagViews) for (const [tag, words] of tagViews) if (hasBit(words, viewId)) tags |= tag;
  return tags;
}

const ZERO = "0".charCodeAt(0);
const MINUS = "-".charCodeAt(0);
const FEWEST_TO_PRUNE = 1024;

/** The numbers of a grant, three for each view. It reads the digits in place, as there are many. */
function numbersIn(grant: string): number[] {
  const numbers: number[] = [];
  for (let at = 0; at < grant.length;) {
    const sign = grant.charCodeAt(at) === MINUS ? (at++, -1) : 1;
    let number = 0;
    for (
      let digit;
      at++ < grant.length && (digit = grant.charCodeAt(at - 1) - ZERO) >= 0 && digit <= 9;
    )
      number = number * 10 + digit;
    numbers.push(sign * number);
  }
  return numbers;
}

interface Memo {
  seen: number;
  /** The bits that the grant was made from. It is only made again when they change. */
  bits: number[];
}

/** Journals what each client's `StateView` may see. */
export class ViewGrants {
  private memos = new WeakMap<Tree, Memo>();
  private views = new Map<number, View>();
  /** The id in `ViewBits` of each of `views`, in the same order. */
  private ids: number[] = [];
  /** What left the state while some view had it, and when. Schema shows it to that view if it comes back. */
  private departed: { tree: WeakRef<Tree>; atMs: number }[] = [];
  private pruneAt = FEWEST_TO_PRUNE;
  private signature = "";
  private epoch = 0;
  private granted = 0;
  /** Overwritten for each tree, to make no garbage. */
  private readonly bits: number[] = [];
  private bitCount = 0;
  /** The grants of the position that is shown, most of which the next seek has too. */
  private shown = new Map<string, number[]>();

  constructor(
    private readonly version: SchemaVersion,
    private readonly access: ViewAccess,
    private readonly grants: Grants,
    private readonly seats: ReadonlyMap<string, ViewHolder>,
  ) {}

  /** Brings `grants` up to date with the trees. */
  read(state: object, nowMs: number): void {
    this.collectViews();
    if (this.shown.size > 0) this.shown.clear();
    this.epoch++;
    this.granted = 0;
    this.readTree(this.version.treeOf(state) as Tree, NO_BITS);
    if (this.granted === this.grants.size) return;
    for (const object of this.grants.keys()) {
      const tree = this.version.treeOf(object) as Tree;
      if (this.memos.get(tree)?.seen === this.epoch) continue;
      this.grants.delete(object);
      this.memos.delete(tree);
      this.departed.push({ tree: new WeakRef(tree), atMs: nowMs });
    }
    if (this.departed.length < this.pruneAt) return;
    const alive = new Map(this.departed.map((entry) => [entry.tree.deref(), entry]));
    alive.delete(undefined);
    this.departed = [...alive.values()];
    this.pruneAt = FEWEST_TO_PRUNE + 2 * alive.size;
  }

  /** After a commit: what was shown only in the discarded future must be hidden when it is next attached. */
  revokeSince(nowMs: number): void {
    this.collectViews();
    const views = [...this.views.values()];
    for (const { tree, atMs } of this.departed) {
      const detached = atMs >= nowMs && tree.deref();
      if (detached && !detached.root) this.access.revoke(detached, views);
    }
    this.departed = this.departed.filter(({ atMs }) => atMs < nowMs);
  }

  /** Makes the views see what `grants` says. */
  write(root: Root, trees: Iterable<Tree>): void {
    const former = [...this.views.values()];
    this.collectViews();
    this.memos = new WeakMap();
    this.access.revokeAll(root, trees, [...this.views.values()], former);
    const views: (View | undefined)[] = [];
    for (const [number, view] of this.views) views[number] = view;
    const { access, shown: before } = this;
    const shown = (this.shown = new Map<string, number[]>());
    for (const [object, grant] of this.grants) {
      const tree = this.version.treeOf(object);
      if (tree?.root !== root) continue;
      let numbers = shown.get(grant);
      if (!numbers) shown.set(grant, (numbers = before.get(grant) ?? numbersIn(grant)));
      for (let at = 0; at < numbers.length; at += 3) {
        const view = views[numbers[at]];
        if (view) access.grant(view, tree, numbers[at + 1], numbers[at + 2]);
      }
    }
  }

  private collectViews(): void {
    this.views = new Map();
    for (const { view, stateView } of this.seats.values())
      if (stateView) this.views.set(view as number, stateView);
    this.ids = this.access.idsOf([...this.views.values()]);
    const signature = [...this.views.keys(), ...this.ids].join();
    if (signature !== this.signature) this.memos = new WeakMap();
    this.signature = signature;
  }

  private readTree(
    tree: Tree,
    ofParent: readonly number[],
    queues?: Map<number, Set<number>>,
    index = 0,
  ): void {
    const bits = this.access.bitsOf(tree);
    const viewers = viewersOf(tree, bits.visibleViews, ofParent);
    let memo = this.memos.get(tree);
    if (memo?.seen === this.epoch) return;
    if (!memo) this.memos.set(tree, (memo = { seen: 0, bits: [NaN] }));
    memo.seen = this.epoch;
    this.bitCount = 0;
    this.putBits(viewers, 0.5);
    this.putBits(bits.subscribedViews ?? NO_BITS, 0.5);
    bits.tagViews?.forEach(this.putTag);
    if (queues) {
      for (const [viewId, queue] of queues)
        if (queue.has(index)) this.putBits(NO_BITS, viewId + 0.25);
    }
    if (!this.hasBits(memo.bits)) {
      memo.bits = this.bits.slice(0, this.bitCount);
      const grant = this.describe(bits, viewers, (id) => queues?.get(id)?.has(index) === true);
      if (grant) this.grants.set(tree.ref, grant);
      else this.grants.delete(tree.ref);
    }
    if (this.grants.has(tree.ref)) this.granted++;
    const waiting = this.access.queuedOf?.(tree);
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
    { subscribedViews, tagViews }: ViewBits,
    viewers: readonly number[],
    isQueued: (viewId: number) => boolean,
  ): string {
    const triples: string[] = [];
    let at = 0;
    for (const number of this.views.keys()) {
      const id = this.ids[at++];
      const flags =
        (hasBit(viewers, id) ? SEES : 0) |
        (hasBit(subscribedViews, id) ? SUBSCRIBED : 0) |
        (isQueued(id) ? QUEUED : 0);
      const tags = tagsOf(tagViews, id);
      if (flags || tags) triples.push(`${number}:${flags}:${tags}`);
    }
    return triples.join(" ");
  }
}
