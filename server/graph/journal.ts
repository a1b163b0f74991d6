import { DoOverError } from "../../shared/errors.js";
import { RESTORE_POINT } from "../../shared/tape/layout.js";
import type { Moved } from "../../shared/timeline/cursor.js";
import type { NodeType, World } from "../../shared/world/node.js";
import { formatPath } from "../../shared/world/path.js";
import { isWorthEditing } from "./adapters/typed.js";
import { Classifier, type CustomAdapters, type Marker } from "./classify.js";
import { Comparer, type ChangeLog } from "./comparer.js";
import { Findings } from "./findings.js";
import { Linker, REDACTED_VALUE } from "./linker.js";
import type { ObjectModel } from "./object-model.js";
import { PathRules, type Selection } from "./path-rules.js";
import { Reachability, empty } from "./reachability.js";
import type { Substitute } from "./restore.js";
import { ScanSet } from "./scan-set.js";
import type { Chunk } from "./settled-chunks.js";
import { SettledWorld } from "./settled-world.js";
import { SkippedSubtrees } from "./skipped-subtrees.js";
import { Slabs } from "./slabs.js";
import { isSnapshot } from "./snapshots.js";
import { TrackerTable } from "./tracker-table.js";
import type { Binding, Tracker, TypedShadow } from "./tracker.js";

/**
 * How much a scan compares. `whole` leaves out only what is still or frozen, and `thorough` only what
 * is frozen. `partial` also leaves out what is resting: all that is not synced and has not lately changed.
 */
export type Extent = "partial" | "whole" | "thorough";

export interface JournalOptions extends Selection {
  model: ObjectModel;
  custom: CustomAdapters;
  roleOf(value: object): NodeType["role"];
  mark?: Marker;
  /** Above 0, some scans will be partial. */
  restorePointMs?: number;
  /** Objects that stay off the tape wherever they are found. */
  isSecret(object: object): boolean;
  /** Objects that the game has declared still. */
  stills: WeakSet<object>;
  /** Called once, the first time that an object shared with another recording changes. */
  onSharedChange(path: string): void;
}

const MOST_MISSING = 20_000;
const NO_BYTES = new Uint8Array();

/** What clients see, DoOver's own parts, and what could take a secret onto the tape if it were seen late. */
function neverRests({ adapter, zone, depth, rules }: Tracker): boolean {
  if (adapter.type.kind.startsWith("schema") || adapter.drifts) return true;
  return zone !== "slices" && (zone === "own" || depth <= 1 || rules?.leadsToRedacted === true);
}

/** Finds, each tick, how an object graph changed, by comparing it with a shadow of itself. */
export class Journal {
  readonly trackers = new TrackerTable();
  readonly classifier: Classifier;
  readonly root: Tracker;
  /** How often the world is compared whole, or 0 for every tick. */
  readonly restorePointMs: number;
  private readonly linker: Linker;
  private readonly comparer: Comparer;
  private readonly scanSet: ScanSet;
  private readonly findings: Findings;
  private readonly tree: Reachability;
  private readonly skipped: SkippedSubtrees;
  /** The tree cannot be mended, and the next scan that is not partial has to walk. */
  private walkIsDue = true;
  /**
   * What a partial scan has lost sight of. It keeps its id until a whole one, because a resting object
   * may have taken it.
   */
  private readonly missing = new Set<Tracker>();
  /** The number of the last scan that was not partial. */
  private lastWholeScan = 0;
  private readonly touched = new Set<Tracker>();
  private readonly declaring = new Set<object>();
  private warnedOfSharing = false;

  constructor(
    root: object,
    private readonly options: JournalOptions,
  ) {
    this.restorePointMs = options.restorePointMs ?? 0;
    if (this.restorePointMs > 0) Reflect.set(root, RESTORE_POINT, 0);
    const { model, custom, roleOf, mark } = options;
    this.classifier = new Classifier(options, model, custom, roleOf, mark);
    this.linker = new Linker(this.trackers, this.classifier, options.isSecret, (object) =>
      options.stills.has(object),
    );
    const slabs = new Slabs();
    const scanSet = (this.scanSet = new ScanSet(slabs));
    const comparer = new Comparer(this.linker, slabs, scanSet, (changed) =>
      this.checkSharing(changed),
    );
    this.comparer = comparer;
    this.findings = new Findings(comparer);
    this.tree = new Reachability(comparer, scanSet, this.findings, (tracker) =>
      this.admit(tracker),
    );
    this.skipped = new SkippedSubtrees((tracker) => tracker.list && scanSet.place(tracker, false));
    const adapter = this.classifier.mark(root, this.classifier.adapterFor(root));
    this.root = this.trackers.add(root, adapter, 0);
    this.root.rules = PathRules.from(options, ["world"]);
  }

  /** Reads the world as it stands, logging nothing: the start of a take. Any of `listed` may have left it. */
  begin(tick: number, listed: readonly Tracker[] = []): void {
    this.walkIsDue = true;
    this.scan(undefined, tick);
    this.linker.unwritten = false;
    this.sweep(tick + 1, [...listed, ...this.trackers.chunks.unsettled], "whole");
    this.comparer.checksum();
  }

  /** Starts again from a world that has been restored to `tick`. Its objects keep their ids. */
  rebase(world: World, tick: number): void {
    const { trackers, comparer, scanSet, skipped } = this;
    const { chunks } = trackers;
    const settled = world instanceof SettledWorld ? world.chunks : undefined;
    chunks.keepOnly(settled);
    const listed = scanSet.lists.flatMap((list) => list.trackers);
    scanSet.clear();
    skipped.releaseAfter(settled ? tick : -1);
    // A redacted value has no node. It stays for as long as its holder has it.
    const leaving = [...chunks.unsettled].filter(
      ({ id, adapter }) => !world.has(id) && adapter !== REDACTED_VALUE,
    );
    for (const tracker of leaving) {
      comparer.forget(tracker);
      skipped.release(tracker);
    }
    trackers.remove(leaving, tick + 1);
    trackers.rewind(world, tick, comparer.scan + 1);
    this.touchEdited([[...chunks.unsettled].filter(({ isSkipped }) => isSkipped)]);
    this.begin(tick, listed);
  }

  /** The game has asked to have something compared, or too much that may have left is being kept. */
  get needsWholeScan(): boolean {
    return this.touched.size > 0 || this.declaring.size > 0 || this.missing.size > MOST_MISSING;
  }

  /** Logs what changed since the last scan. */
  scan(log: ChangeLog | undefined, tick: number, extent: Extent = "whole"): void {
    const { comparer, findings, scanSet } = this;
    const size = log ? log.taped.size + log.redacted.size : 0;
    const { takeOvers } = comparer;
    const isPartial = extent === "partial";
    this.linker.tick = tick;
    if (extent === "thorough") this.touchEdited(this.skipped.stillObjects());
    comparer.beginScan(log);
    this.find(isPartial);
    const mustWalk = !isPartial && (extent === "thorough" || this.walkIsDue || this.needsWholeScan);
    const mustMend = findings.pending.length > 0 || (!isPartial && this.missing.size > 0);
    if (mustWalk || (mustMend && !this.mend(tick, extent))) this.walk(tick, extent);
    if (mustWalk || mustMend) {
      this.tree.finish();
      findings.clear();
    }
    this.compareAll(scanSet.active.typed.trackers);
    if (!isPartial) this.compareAll(scanSet.resting.typed.trackers);
    if (this.restorePointMs > 0) this.sortByActivity(isPartial);
    if (!isPartial) this.trackers.replaced.restorePoint = tick;
    empty(comparer.woken);
    this.trackers.chunks.dropSpoiled();
    comparer.idle = findings.idle =
      log !== undefined &&
      log.taped.size + log.redacted.size === size &&
      comparer.takeOvers === takeOvers;
  }

  /** Logs the values that run on with time alone. Call it when the scan is kept as a tick. */
  logDrift(): void {
    if (this.comparer.drifting.size > 0) this.comparer.logDrift();
  }

  /** Logs that the last scan, which was not partial, is a restore point. */
  logRestorePoint(tick: number): void {
    Reflect.set(this.root.object as object, RESTORE_POINT, tick);
    this.comparer.cell(this.root, this.root.keys.indexOf(RESTORE_POINT), tick);
  }

  /** Whether the world differs from the last scan. It records nothing. */
  hasChanged(): boolean {
    const { findings, scanSet, comparer } = this;
    const suspects = findings
      .look(() => {
        scanSet.active.scan(findings);
        scanSet.resting.scan(findings);
      })
      .concat(scanSet.active.typed.trackers, scanSet.resting.typed.trackers);
    return this.touched.size > 0 || suspects.some((tracker) => comparer.hasChanged(tracker));
  }

  /**
   * A settled object need only be compared with its shadow, which is several times quicker than with a node.
   * One that a restore will write to is no longer settled.
   */
  suspects(world: World, substitute?: Substitute): Moved {
    if (!(world instanceof SettledWorld)) return "all";
    const chunks = [...world.chunks];
    const hasSubstitute = ({ mentions }: Chunk): boolean =>
      substitute !== undefined && [...mentions].some((value) => substitute(value) !== value);
    const suspects = this.editedAmong(chunks.map(({ members }) => members)).concat(
      chunks.filter(hasSubstitute).flatMap(({ members }) => members),
    );
    for (const { chunk } of suspects) chunk?.spoil();
    return new Set([...world.decoded.keys(), ...suspects.map(({ id }) => id)]);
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

  /** Creates every node in `log`, as it was at the last scan, apart from those in the chunks that it gives. */
  writeKeyframe(log: ChangeLog): readonly Chunk[] {
    const { chunks } = this.trackers;
    chunks.form();
    for (const tracker of chunks.unsettled) {
      if (tracker.adapter === REDACTED_VALUE) continue;
      const builder = tracker.secret ? log.redacted : log.taped;
      const node = tracker.node();
      const bytes =
        node.type.kind === "typed" &&
        isSnapshot(tracker.object) &&
        (tracker.memo as TypedShadow).bytes;
      if (bytes && isWorthEditing(bytes)) {
        // An edit finds more of what repeats within a snapshot than deflate does.
        builder.create(tracker.id, { ...node, values: NO_BYTES });
        builder.editBytes(tracker.id, NO_BYTES, bytes);
      } else builder.create(tracker.id, node);
    }
    return chunks.list;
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

  /** Whether an object has changed within so many scans. */
  changedLately(tracker: Tracker, scans: number): boolean {
    return tracker.changedIn > Math.max(0, this.comparer.scan - scans);
  }

  /** What a whole scan compares, parents first. */
  compared(): Tracker[] {
    const listed = this.scanSet.lists.flatMap(({ trackers }) => trackers);
    return listed.filter(({ pinned }) => !pinned).sort((a, b) => a.depth - b.depth || a.id - b.id);
  }

  /** Lets go of the world. */
  close(): void {
    this.scanSet.clear();
    this.trackers.clear();
    this.missing.clear();
  }

  bindingOf(id: number): Binding | undefined {
    const tracker = this.trackers.withId(id);
    return tracker && this.trackers.replaced.bindingOf(tracker);
  }

  isShared(object: object): boolean {
    return this.trackers.byObject.isShared(object);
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

  /** Those that have to be compared. Nothing is logged. */
  private editedAmong(lists: Iterable<readonly Tracker[]>): Tracker[] {
    const { findings, comparer } = this;
    const isUnread = ({ fresh, revised }: Tracker): boolean => fresh || revised;
    const suspects = findings.look(() => {
      for (const trackers of lists) {
        for (const tracker of trackers) {
          // The scan of a typed array would bring its shadow up to date.
          const canScan = !isUnread(tracker) && tracker.adapter.type.kind !== "typed";
          if (!canScan || !tracker.scan?.(tracker, findings)) findings.other(tracker);
        }
      }
    });
    return suspects.filter((tracker) => isUnread(tracker) || comparer.hasChanged(tracker));
  }

  private touchEdited(lists: Iterable<readonly Tracker[]>): void {
    for (const tracker of this.editedAmong(lists)) this.touched.add(tracker);
  }

  private find(isPartial: boolean): void {
    const { findings, scanSet } = this;
    const { allRevised } = this.linker;
    scanSet.active.scan(findings);
    if (!isPartial) scanSet.resting.scan(findings);
    for (let tracker = allRevised.pop(); tracker; tracker = allRevised.pop()) {
      if (tracker.revised && scanSet.covers(tracker)) findings.other(tracker);
    }
  }

  private compareAll(trackers: readonly Tracker[]): void {
    const { comparer } = this;
    for (let i = 0; i < trackers.length; i++) {
      if (trackers[i].comparedIn !== comparer.scan) comparer.compare(trackers[i]);
    }
  }

  /** Follows only the references that changed. False if that does not settle what is in the world. */
  private mend(tick: number, extent: Extent): boolean {
    const { tree, comparer, skipped } = this;
    tree.mend(this.findings.pending);
    if (extent !== "partial" && this.missing.size > 0) tree.addOrphans(this.missing);
    const isSettled = tree.orphansAreGone() && !tree.zonesAreMixed && !comparer.relinkedSkipped;
    if (this.linker.allRevised.length > 0 || (!isSettled && extent !== "partial")) return false;
    const holdChanges = skipped.changes;
    if (isSettled) this.remove(tree.orphans, tick, extent);
    else tree.keepOrphans();
    if (this.linker.allRevised.length > 0) return false;
    this.skipNew();
    this.walkIsDue ||= !isSettled || skipped.changes !== holdChanges;
    return true;
  }

  /** Follows every reference from the root. */
  private walk(tick: number, extent: Extent): void {
    const { tree, comparer, skipped, touched } = this;
    const holdChanges = skipped.changes;
    // What is touched counts as reached even if it has left, so the next scan has to look again.
    const others = [...touched].filter((tracker) => this.trackers.live.has(tracker));
    tree.walk(this.root, others, (tracker) => touched.has(tracker));
    touched.clear();
    const { revised } = this.linker;
    const isUnusual = others.length > 0 || revised.length > 0 || extent === "partial";
    for (let tracker = revised.pop(); tracker; tracker = revised.pop()) {
      if (!tracker.revised) continue;
      skipped.release(tracker);
      tree.reread(tracker);
    }
    this.skipNew();
    if (comparer.relinkedSkipped) skipped.refresh(tick);
    comparer.relinkedSkipped = false;
    const candidates = tree.unreached().concat([...this.missing]);
    if (extent !== "partial") this.missing.clear();
    this.walkIsDue = isUnusual;
    this.sweep(tick, candidates, extent);
    this.walkIsDue ||= skipped.changes !== holdChanges;
  }

  /** Lists a tracker that has just been reached. What was there from the start begins at rest. */
  private admit(tracker: Tracker): void {
    if (this.missing.size > 0 && this.missing.delete(tracker))
      this.trackers.byObject.reclaim(tracker);
    const isOld = this.comparer.log === undefined || tracker.zone === "slices";
    if (!isOld && tracker.fresh) tracker.changedIn = this.comparer.scan;
    this.scanSet.place(tracker, this.restorePointMs > 0 && isOld && !neverRests(tracker));
  }

  /** What has changed since the last restore point is compared at every tick, and the rest only at the next. */
  private sortByActivity(isPartial: boolean): void {
    const { scanSet, comparer, lastWholeScan } = this;
    for (const tracker of comparer.woken) {
      if (tracker.list?.rests && tracker.zone !== "slices") scanSet.place(tracker, false);
    }
    if (isPartial) return;
    const isIdle = (tracker: Tracker): boolean =>
      tracker.changedIn <= lastWholeScan && !neverRests(tracker);
    for (const { trackers } of scanSet.active.lists) {
      for (const tracker of trackers.filter(isIdle)) scanSet.place(tracker, true);
    }
    this.lastWholeScan = comparer.scan;
    comparer.forgetTouches();
  }

  private skipNew(): void {
    const { created } = this.tree;
    const { skipped, declaring } = this;
    const { stills } = this.linker;
    for (const tracker of created) {
      if (this.options.stills.has(tracker.object as object)) stills.push(tracker);
    }
    skipped.skipFrozen(created);
    empty(created);
    if (declaring.size + stills.length === 0) return;
    const declared = new Set([...declaring].map((object) => this.trackers.find(object)));
    for (const tracker of stills) if (!skipped.isDeclared(tracker)) declared.add(tracker);
    for (const tracker of declared)
      if (tracker?.goneAt === Infinity) skipped.skipStill(tracker, this.linker.tick);
    empty(stills);
    declaring.clear();
  }

  /** Removes those candidates, and what they held, that the last walk did not reach. */
  private sweep(tick: number, candidates: Tracker[], extent: Extent): void {
    const { loosened } = this.skipped;
    const gone = new Set<Tracker>();
    for (let i = 0; i < candidates.length || loosened.length > 0; i++) {
      const tracker = (i < candidates.length ? candidates[i] : loosened.pop()) as Tracker;
      if (this.tree.wasReached(tracker) || tracker.goneAt !== Infinity) continue;
      this.scanSet.delete(tracker);
      if (tracker.pins > 0) continue;
      gone.add(tracker);
      if (extent !== "partial") this.skipped.release(tracker);
    }
    this.remove([...gone], tick, extent);
  }

  private remove(gone: readonly Tracker[], tick: number, extent: Extent): void {
    for (const tracker of gone) {
      this.comparer.retract(tracker);
      this.scanSet.delete(tracker);
      if (extent === "partial") {
        // A pool may hand it to another room before the next restore point.
        this.trackers.byObject.release(tracker);
        this.missing.add(tracker);
      } else {
        if (this.missing.size > 0) this.missing.delete(tracker);
        this.comparer.remove(tracker);
        this.skipped.release(tracker);
      }
    }
    if (extent !== "partial") this.trackers.remove(gone, tick);
  }

  private checkSharing(tracker: Tracker): void {
    if (this.warnedOfSharing || !this.isShared(tracker.object as object)) return;
    this.warnedOfSharing = true;
    this.options.onSharedChange(formatPath(tracker.path()));
  }
}
