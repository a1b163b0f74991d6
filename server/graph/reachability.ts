import { DoOverError } from "../../shared/errors.js";
import { limits } from "../../shared/limits.js";
import { formatPath } from "../../shared/world/path.js";
import type { Comparer } from "./comparer.js";
import type { Findings } from "./findings.js";
import type { ScanSet } from "./scan-set.js";
import type { Tracker, Zone } from "./tracker.js";

function zoneUnder(parent: Tracker, child: Tracker): Zone {
  if (parent.depth > 0) return parent.zone;
  const key = parent.keyOf(child);
  return key === "world" || key === "slices" ? key : "own";
}

/** The order of a walk, near enough: it decides by which path, and so under which rules, a new object is first met. */
const inWalkOrder = (a: Tracker, b: Tracker): number =>
  Number(b.zone === "world") - Number(a.zone === "world") || a.depth - b.depth || a.id - b.id;

function sortForWalking(trackers: Tracker[]): void {
  for (let i = 1; i < trackers.length; i++) {
    if (inWalkOrder(trackers[i - 1], trackers[i]) > 0) return void trackers.sort(inWalkOrder);
  }
}

const hasOtherHolder = ({ orphaned, holders, parent }: Tracker): boolean =>
  orphaned && holders > (parent?.orphaned ? 1 : 0);

/** Empties a list without giving up its storage, as setting its length would. */
export function empty(list: unknown[]): void {
  while (list.length > 0) list.pop();
}

/**
 * Works out which objects are in the world, and compares those that need it, parents first. Each
 * tracker's `parent` makes a tree of them. `walk` builds that tree, and `mend` keeps it up to date at
 * a cost that goes with what was relinked.
 */
export class Reachability {
  /** Trackers that have been read for the first time in this take. The journal empties it. */
  readonly created: Tracker[] = [];
  /** What `mend` has found no path to. */
  readonly orphans: Tracker[] = [];
  /** Something may have a path through the game's world besides the one that it has been given. */
  zonesAreMixed = false;
  /** The trackers whose links have been, or are to be, followed. */
  private readonly queue: Tracker[] = [];
  private visited = 0;
  private walks = 0;
  private isMending = false;

  /** `admit` lists a tracker that has just been reached and was not listed. */
  constructor(
    private readonly comparer: Comparer,
    private readonly scanSet: ScanSet,
    private readonly findings: Findings,
    private readonly admit: (tracker: Tracker) => void,
  ) {}

  /** Follows every reference from the root, and from `others`, but enters only what `enters` allows. */
  walk(root: Tracker, others: Iterable<Tracker>, enters: (skipped: Tracker) => boolean): void {
    this.finish();
    this.walks++;
    this.zonesAreMixed = false;
    this.reach(root, undefined);
    this.compare(root);
    this.visited++;
    // The game's world is walked whole first, so that an object's path is the one that its author knows.
    this.reach(root.links?.[0] as Tracker, root);
    this.walkOn(enters);
    this.reachAll(root.links, root);
    this.walkOn(enters);
    for (const tracker of others) if (tracker.seen !== this.walks) this.reach(tracker, undefined);
    this.walkOn(enters);
  }

  /** After a walk: reads a tracker again, whatever has been done with it, and walks on from there. */
  reread(tracker: Tracker): void {
    this.created.push(tracker);
    this.comparer.compare(tracker);
    this.reachAll(tracker.links, tracker);
    this.reachAll(tracker.keyLinks, tracker);
    this.walkOn(() => false);
  }

  wasReached(tracker: Tracker): boolean {
    return tracker.seen === this.walks;
  }

  /** The listed trackers that the last walk did not reach. */
  unreached(): Tracker[] {
    const left: Tracker[] = [];
    for (const { trackers } of this.queue.length < this.scanSet.size ? this.scanSet.lists : []) {
      for (const tracker of trackers) if (tracker.seen !== this.walks) left.push(tracker);
    }
    return left;
  }

  /** Compares the pending trackers that are still in the world, and follows the links that they gain. */
  mend(pending: Tracker[]): void {
    const { orphans } = this;
    sortForWalking(pending);
    const count = pending.length;
    let inWorld = 0;
    while (inWorld < count && pending[inWorld].zone === "world") inWorld++;
    this.isMending = true;
    this.mendFrom(pending, 0, inWorld);
    this.mendFrom(pending, inWorld, count);
    let kept = 0;
    for (const tracker of orphans) {
      if (tracker.orphaned) orphans[kept++] = tracker;
      // Cleared for a moment, so that one which was orphaned twice is kept once.
      tracker.orphaned = false;
    }
    while (orphans.length > kept) orphans.pop();
    for (const tracker of orphans) tracker.orphaned = true;
  }

  /** After `mend`: counts in trackers that earlier scans lost the path to, and that are not listed. */
  addOrphans(trackers: Iterable<Tracker>): void {
    for (const tracker of trackers) {
      tracker.orphaned = true;
      this.orphans.push(tracker);
    }
  }

  /** Whether only orphans refer to the orphans, which proves that they have all left the world. */
  orphansAreGone(): boolean {
    let holders = 0;
    for (const { holders: own, links, keyLinks, pins, pinned } of this.orphans) {
      if (pins > 0 || pinned?.length) return false;
      holders += own;
      if (links) for (const link of links) if (link?.orphaned) holders--;
      if (keyLinks) for (const link of keyLinks) if (link?.orphaned) holders--;
    }
    return holders === 0;
  }

  /** Takes the orphans to be in the world until a walk says otherwise. */
  keepOrphans(): void {
    for (let i = 0; i < this.orphans.length; i++) {
      const tracker = this.orphans[i];
      if (!tracker.orphaned) continue;
      tracker.orphaned = false;
      this.queue.push(tracker);
      this.mendOn();
    }
  }

  /** Lets go of what the last walk or mending went through. */
  finish(): void {
    while (this.orphans.length > 0) (this.orphans.pop() as Tracker).orphaned = false;
    empty(this.queue);
    empty(this.comparer.lost);
    this.visited = 0;
    this.isMending = false;
  }

  private mendFrom(pending: Tracker[], start: number, end: number): void {
    if (start === end) return;
    const { queue } = this;
    for (let i = start; i < end; i++) {
      this.mendOn(pending[i].depth);
      this.visit(pending[i]);
    }
    this.mendOn();
    // An object may have been given its new holder before its old one was found to have dropped it.
    if (!this.orphans.some(hasOtherHolder)) return;
    for (let i = 0, count = end + queue.length; i < count && this.hasOrphans(); i++) {
      this.visit(i < end ? pending[i] : queue[i - end]);
      this.mendOn();
    }
  }

  private hasOrphans(): boolean {
    const { orphans } = this;
    while (orphans.length > 0 && !orphans[orphans.length - 1].orphaned) orphans.pop();
    return orphans.length > 0;
  }

  /** A node cannot be recorded anew after it has logged a change, so none is compared twice in a scan. */
  private compare(tracker: Tracker): void {
    if (tracker.comparedIn === this.comparer.scan) return;
    const isCovered = this.scanSet.covers(tracker) && tracker.pending === false;
    if (isCovered && tracker.fresh === false && tracker.revised === false) return;
    if (tracker.fresh || this.comparer.log === undefined) this.created.push(tracker);
    this.comparer.compare(tracker);
    const { takenOver } = this.comparer;
    for (let child = takenOver.pop(); child; child = takenOver.pop()) {
      this.findings.other(child);
      if (this.isMending) this.queue.push(child);
    }
  }

  /** No scan has looked at it, so it is compared when its turn comes. */
  private enlist(tracker: Tracker): void {
    this.admit(tracker);
    if (!tracker.fresh) this.findings.other(tracker);
  }

  private attach(tracker: Tracker, parent: Tracker): void {
    tracker.depth = parent.depth + 1;
    tracker.zone = zoneUnder(parent, tracker);
    if (tracker.parent !== parent && (tracker.pins === 0 || !tracker.parent))
      tracker.parent = parent;
    if (tracker.depth > limits.depth) {
      const message = `The world is more than ${limits.depth} references deep at ${formatPath(tracker.path())}. Exclude that path, or keep the list in an array.`;
      throw new DoOverError("limit", message);
    }
  }

  private reach(tracker: Tracker, parent: Tracker | undefined): void {
    tracker.seen = this.walks;
    this.queue.push(tracker);
    if (parent) this.attach(tracker, parent);
    if (tracker.list === undefined) this.enlist(tracker);
  }

  private reachAll(links: (Tracker | undefined)[] | undefined, parent: Tracker): void {
    if (links === undefined) return;
    for (let i = 0; i < links.length; i++) {
      const child = links[i];
      if (child !== undefined && child.seen !== this.walks) this.reach(child, parent);
    }
  }

  /** Breadth first, so that no depth of world can overflow the stack. */
  private walkOn(enters: (skipped: Tracker) => boolean): void {
    while (this.visited < this.queue.length) {
      const tracker = this.queue[this.visited++];
      if (tracker.pinned !== undefined && !enters(tracker)) continue;
      this.compare(tracker);
      this.reachAll(tracker.links, tracker);
      this.reachAll(tracker.keyLinks, tracker);
    }
  }

  private mendOn(beforeDepth = Infinity): void {
    const { queue } = this;
    while (this.visited < queue.length && queue[this.visited].depth < beforeDepth)
      this.visit(queue[this.visited++]);
  }

  private visit(tracker: Tracker): void {
    if (tracker.pinned !== undefined || tracker.orphaned) return;
    const { lost } = this.comparer;
    this.compare(tracker);
    for (let child = lost.pop(); child; child = lost.pop()) this.orphan(child, tracker);
    this.adoptAll(tracker.links, tracker);
    this.adoptAll(tracker.keyLinks, tracker);
  }

  /** Marks a child and all whose path goes through it, if its own path goes through `parent`. */
  private orphan(child: Tracker, parent: Tracker): void {
    const { orphans } = this;
    let next = orphans.length;
    this.markOrphan(child, parent);
    for (; next < orphans.length; next++) {
      const tracker = orphans[next];
      if (tracker.links) for (const link of tracker.links) this.markOrphan(link, tracker);
      if (tracker.keyLinks) for (const link of tracker.keyLinks) this.markOrphan(link, tracker);
    }
  }

  private markOrphan(child: Tracker | undefined, parent: Tracker): void {
    if (child?.parent !== parent || child.orphaned || child.list === undefined) return;
    child.orphaned = true;
    this.orphans.push(child);
  }

  private adoptAll(links: (Tracker | undefined)[] | undefined, parent: Tracker): void {
    if (links === undefined) return;
    for (let i = 0; i < links.length; i++) {
      const child = links[i];
      if (child === undefined) continue;
      if (child.list !== undefined && child.orphaned === false) {
        if (child.zone !== "world" && parent.zone === "world") this.zonesAreMixed = true;
        continue;
      }
      if (child.zone === "world" && parent.zone !== "world") this.zonesAreMixed = true;
      child.orphaned = false;
      this.attach(child, parent);
      if (child.list === undefined) this.enlist(child);
      this.queue.push(child);
    }
  }
}
