import { DoOverError } from "../../shared/errors.js";
import { limits } from "../../shared/limits.js";
import type { NodeType, World } from "../../shared/world/node.js";
import { formatPath } from "../../shared/world/path.js";
import { Classifier, type CustomAdapters } from "./classify.js";
import { Comparer, type ChangeLog } from "./comparer.js";
import { Linker, REDACTED_VALUE } from "./linker.js";
import type { ObjectModel } from "./object-model.js";
import { PathRules, type Selection } from "./path-rules.js";
import { isShared } from "./sharing.js";
import { SkippedSubtrees } from "./skipped-subtrees.js";
import { TrackerTable } from "./tracker-table.js";
import type { Binding, Tracker } from "./tracker.js";

export interface JournalOptions extends Selection {
  model: ObjectModel;
  custom: CustomAdapters;
  roleOf(value: object): NodeType["role"];
  /** Objects that stay off the tape wherever they are found. */
  isSecret(object: object): boolean;
  /** Objects that the game has declared still. */
  stills: WeakSet<object>;
  /** Called once, the first time that an object shared with another recording changes. */
  onSharedChange(path: string): void;
}

/** Finds, each tick, how an object graph changed, by comparing it with a shadow of itself. */
export class Journal {
  readonly trackers = new TrackerTable();
  readonly classifier: Classifier;
  readonly root: Tracker;
  private readonly linker: Linker;
  private readonly comparer: Comparer;
  private readonly skipped = new SkippedSubtrees();
  /** What this scan and the last one reached. They are overwritten in place, to make no garbage. */
  private reached: (Tracker | undefined)[] = [];
  private reachedBefore: (Tracker | undefined)[] = [];
  private count = 0;
  private visited = 0;
  private epoch = 0;
  /** How many of the first trackers reached have already been compared in this scan. */
  private alreadyCompared = 0;
  /** The last walk was an ordinary one, so it stays valid until a reference changes. */
  private walkIsCurrent = false;
  private readonly created: Tracker[] = [];
  private readonly touched = new Set<Tracker>();
  private readonly declaring = new Set<object>();
  private warnedOfSharing = false;

  constructor(
    root: object,
    private readonly options: JournalOptions,
  ) {
    this.classifier = new Classifier(options, options.model, options.custom, options.roleOf);
    this.linker = new Linker(this.trackers, this.classifier, options.isSecret);
    this.comparer = new Comparer(this.linker, (tracker) => this.checkSharing(tracker));
    this.root = this.trackers.add(root, this.classifier.adapterFor(root), 0);
    this.root.rules = PathRules.from(options, ["world"]);
  }

  /** Reads the world as it stands, logging nothing: the start of a take. */
  begin(tick: number): void {
    this.walkIsCurrent = false;
    this.scan(undefined, tick);
    this.linker.unwritten = false;
    this.sweep(tick + 1, [...this.trackers.live]);
    this.comparer.checksum();
  }

  /** Starts again from a world that has been restored to `tick`. Its objects keep their ids. */
  rebase(world: World, tick: number): void {
    this.trackers.rewind(world, tick);
    this.comparer.reset();
    this.skipped.clear();
    this.touched.clear();
    this.reached = [];
    this.count = 0;
    this.begin(tick);
  }

  /** Logs what changed since the last scan. `thorough` also compares what was declared still. */
  scan(log: ChangeLog | undefined, tick: number, thorough = false): void {
    const { comparer } = this;
    const size = log ? log.taped.size + log.redacted.size : 0;
    this.linker.tick = tick;
    comparer.log = log;
    const ordinary = !thorough && this.touched.size === 0 && this.declaring.size === 0;
    const retraces = ordinary && this.walkIsCurrent && !comparer.relinked;
    this.walkIsCurrent = false;
    this.alreadyCompared = retraces ? this.retrace() : 0;
    this.walkIsCurrent =
      (retraces && !comparer.relinked) || (this.walk(tick, thorough) && ordinary);
    comparer.idle = log !== undefined && log.taped.size + log.redacted.size === size;
  }

  /** Logs the values that run on with time alone. Call it when the scan is kept as a tick. */
  logDrift(): void {
    if (this.comparer.drifting.size > 0) this.comparer.logDrift();
  }

  /** Whether the world differs from the last scan. It is slower than a scan, and records nothing. */
  hasChanged(): boolean {
    return this.touched.size > 0 || this.compared().some((one) => this.comparer.hasChanged(one));
  }

  /** Nothing changed in the last scan. */
  get idle(): boolean {
    return this.comparer.idle;
  }

  /** The trackers whose last value runs on with time, with that value at the last scan. */
  get drift(): ReadonlyMap<Tracker, unknown> {
    return this.comparer.drifting;
  }

  checksum(): number {
    return this.comparer.checksum();
  }

  /** Creates every node in `log`, as it was at the last scan. */
  writeKeyframe(log: ChangeLog): void {
    for (const tracker of this.trackers.live) {
      if (tracker.adapter === REDACTED_VALUE) continue;
      (tracker.secret ? log.redacted : log.taped).create(tracker.id, tracker.node());
    }
  }

  /** Stops comparing an object, and what only it refers to, after the next scan. */
  still(object: object): void {
    this.declaring.add(object);
    this.changed(object);
  }

  /** Has the next scan compare an object and what it refers to, even where they are still. */
  changed(object: object): void {
    const tracker = this.trackers.find(object);
    if (tracker) this.touched.add(tracker);
  }

  /** What the last scan compared, parents first. */
  compared(): Tracker[] {
    return (this.reached.slice(0, this.count) as Tracker[]).filter((tracker) => !tracker.pinned);
  }

  bindingOf(id: number): Binding | undefined {
    return this.trackers.withId(id);
  }

  isShared(object: object): boolean {
    return isShared(object, this.trackers);
  }

  /** A synced object belongs to one encoder, so taking it back from another room would desync that room. */
  checkFree(binding: Binding): void {
    const { object, adapter, goneAt } = binding as Tracker;
    if (
      goneAt === Infinity ||
      !this.options.model.isSynced(object) ||
      !this.isShared(object as object)
    )
      return;
    const message = `A ${adapter.type.name} that left this match at tick ${goneAt} is now in another room, so no earlier tick can be shown. Give each room a pool of its own, in a field of the room.`;
    throw new DoOverError("restore_failed", message);
  }

  /** Compares what the last walk reached, in its order, until a reference changes. Says how many. */
  private retrace(): number {
    const { comparer, reached, count } = this;
    let i = 0;
    while (i < count && comparer.relinked === false) {
      const tracker = reached[i++] as Tracker;
      if (tracker.pinned === undefined) comparer.compare(tracker);
    }
    return i;
  }

  /** Follows every reference from the root. False if the next walk might go another way regardless. */
  private walk(tick: number, thorough: boolean): boolean {
    const { comparer, reached: before, count: countBefore } = this;
    const holdChanges = this.skipped.changes;
    this.reached = this.reachedBefore;
    this.reachedBefore = before;
    this.count = this.visited = 0;
    this.epoch++;

    this.reach(this.root, undefined);
    this.visitReached(thorough);
    this.reachAll(this.root.links ?? [], this.root);
    this.visitReached(thorough);
    // What is touched counts as reached even if it has left, so the next scan has to look again.
    const lookAgain = this.touched.size > 0;
    const outOfTurn = lookAgain || this.linker.revised.length > 0;
    if (outOfTurn) this.visitOutOfTurn();
    if (this.created.length > 0 || this.declaring.size > 0) this.skipNew();
    if (comparer.relinkedSkipped) this.skipped.refresh();
    if (comparer.dropped || this.skipped.loosened.length > 0) this.sweep(tick, before, countBefore);
    if (countBefore > this.count) before.fill(undefined, this.count, countBefore);
    comparer.dropped = lookAgain;
    comparer.relinked = comparer.relinkedSkipped = false;
    return !outOfTurn && this.skipped.changes === holdChanges;
  }

  private reach(tracker: Tracker, parent: Tracker | undefined): void {
    tracker.seen = this.epoch;
    this.reached[this.count++] = tracker;
    if (!parent) return;
    tracker.depth = parent.depth + 1;
    if (tracker.parent !== parent && (tracker.pins === 0 || !tracker.parent))
      tracker.parent = parent;
    if (tracker.depth > limits.depth) {
      const message = `The world is more than ${limits.depth} references deep at ${formatPath(tracker.path())}. Exclude that path, or keep the list in an array.`;
      throw new DoOverError("limit", message);
    }
  }

  private reachAll(links: (Tracker | undefined)[], parent: Tracker): void {
    for (let i = 0; i < links.length; i++) {
      const child = links[i];
      if (child !== undefined && child.seen !== this.epoch) this.reach(child, parent);
    }
  }

  private visit(tracker: Tracker, compare = true): void {
    if (tracker.fresh) this.created.push(tracker);
    if (compare) this.comparer.compare(tracker);
    // The game's world is walked whole first, so that an object's path is the one that its author knows.
    if (tracker === this.root) this.reach(tracker.links?.[0] as Tracker, tracker);
    else if (tracker.links) this.reachAll(tracker.links, tracker);
    if (tracker.keyLinks) this.reachAll(tracker.keyLinks, tracker);
  }

  /** Breadth first, so that no depth of world can overflow the stack. */
  private visitReached(thorough: boolean): void {
    while (this.visited < this.count) {
      const tracker = this.reached[this.visited++] as Tracker;
      const wanted =
        !tracker.pinned ||
        this.touched.has(tracker) ||
        (thorough && this.skipped.isDeclared(tracker));
      if (wanted) this.visit(tracker, this.visited > this.alreadyCompared);
    }
  }

  private visitOutOfTurn(): void {
    for (const tracker of this.touched) {
      if (tracker.seen !== this.epoch && this.trackers.live.has(tracker))
        this.reach(tracker, undefined);
    }
    this.visitReached(false);
    this.touched.clear();
    const { revised } = this.linker;
    for (let tracker = revised.pop(); tracker; tracker = revised.pop()) {
      if (!tracker.revised) continue;
      this.skipped.release(tracker);
      this.created.push(tracker);
      this.visit(tracker);
      this.visitReached(false);
    }
  }

  private skipNew(): void {
    const declared = [...this.declaring].map((object) => this.trackers.find(object));
    for (const tracker of this.created) {
      if (this.options.stills.has(tracker.object as object)) declared.push(tracker);
    }
    this.skipped.skipFrozen(this.created);
    for (const tracker of declared) if (tracker) this.skipped.skipStill(tracker);
    this.created.length = 0;
    this.declaring.clear();
  }

  /** Removes those candidates, and what they held, that this scan did not reach. */
  private sweep(
    tick: number,
    candidates: (Tracker | undefined)[],
    count = candidates.length,
  ): void {
    const { loosened } = this.skipped;
    const gone: Tracker[] = [];
    for (let i = 0; i < count || loosened.length > 0; i++) {
      const tracker = (i < count ? candidates[i] : loosened.pop()) as Tracker;
      if (tracker.seen === this.epoch || tracker.pins > 0 || tracker.goneAt !== Infinity) continue;
      this.comparer.remove(tracker);
      this.skipped.release(tracker);
      tracker.goneAt = tick;
      gone.push(tracker);
    }
    this.trackers.remove(gone, tick);
  }

  private checkSharing(tracker: Tracker): void {
    if (this.warnedOfSharing || !this.isShared(tracker.object as object)) return;
    this.warnedOfSharing = true;
    this.options.onSharedChange(formatPath(tracker.path()));
  }
}
