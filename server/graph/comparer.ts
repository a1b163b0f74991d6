import { DoOverError } from "../../shared/errors.js";
import { limits } from "../../shared/limits.js";
import { editsBetween, type Edit } from "../../shared/splices.js";
import type { SegmentBuilder } from "../../shared/timeline/builder.js";
import { QUICK, THOROUGH } from "../../shared/timeline/byte-delta.js";
import { textDelta } from "../../shared/timeline/text-delta.js";
import { hashCell } from "../../shared/world/checksum.js";
import { isKeyed, type Value } from "../../shared/world/node.js";
import { formatPath } from "../../shared/world/path.js";
import { isWorthEditing, pointShadowAt, shadowTyped } from "./adapters/typed.js";
import { REDACTED_VALUE, type Linker } from "./linker.js";
import type { ScanSet } from "./scan-set.js";
import type { Slabs } from "./slabs.js";
import { CHANGED, ShapeGroup } from "./tracker-list.js";
import { isReference } from "./tracker-table.js";
import {
  NUMBER,
  differs,
  isInstance,
  type Adapter,
  type Scanner,
  type Tracker,
  type TypedShadow,
} from "./tracker.js";

/** Where changes go: to the tape and the window, or, for what is redacted, to the window alone. */
export interface ChangeLog {
  readonly taped: SegmentBuilder;
  readonly redacted: SegmentBuilder;
}

const MOST_SHARED_KEYS = 64;
/** A thorough search of a large snapshot takes about a tick, so it cannot be had at each. */
const SCANS_BETWEEN_THOROUGH_EDITS = 8;

const nothings = (length: number): undefined[] => new Array<undefined>(length).fill(undefined);

/** Compares objects with their shadows, logs what differs, and brings the shadows up to date. */
export class Comparer implements Scanner {
  idle = false;
  /** Without a log, shadows are brought up to date in silence. */
  log: ChangeLog | undefined;
  /** The number of the scan that is under way. */
  scan = 0;
  /** The links that have been overwritten or dropped. Whoever compares empties it. */
  readonly lost: Tracker[] = [];
  /** The trackers that have been given another object, and have yet to be compared with it. */
  readonly takenOver: Tracker[] = [];
  /** How often that has happened. It is a change, even where nothing is logged for it. */
  takeOvers = 0;
  /** Trackers that have changed, although they are compared only at restore points. */
  readonly woken: Tracker[] = [];
  /** A reference changed in something that is otherwise not compared. */
  relinkedSkipped = false;
  /** Objects whose last value drifts, with that value as it is now. */
  readonly drifting = new Map<Tracker, unknown>();
  private readonly stale: Tracker[] = [];
  private readonly lastKeys = new WeakMap<Adapter, unknown[]>();

  private sum = 0;
  /** The last scan in which a typed array was replaced whole. */
  private editedIn = -Infinity;
  /** A number that has an entry in the taped log from here on has had its tracker touched. */
  private touchedFrom = 0;

  constructor(
    private readonly linker: Linker,
    private readonly slabs: Slabs,
    private readonly scanSet: ScanSet,
    private readonly onChange: (tracker: Tracker) => void,
  ) {}

  beginScan(log: ChangeLog | undefined): void {
    if (log !== this.log) this.touchedFrom = 0;
    this.log = log;
    this.scan++;
  }

  /** Has the next change of every object noted, in `changedIn` and for the checksum. */
  forgetTouches(): void {
    this.touchedFrom = this.log?.taped.log.size ?? 0;
  }

  // Here and elsewhere in a scan, a comparison with a constant is one instruction and a test of truth is many.
  compare(tracker: Tracker): void {
    tracker.comparedIn = this.scan;
    if (tracker.fresh === true || tracker.revised === true) this.fill(tracker);
    else if (tracker.scan !== undefined && tracker.scan(tracker, this) === true) return;
    else if (tracker.adapter.type.kind === "typed") this.replaceCells(tracker);
    else this.reread(tracker);
  }

  /** Whether `compare` would find a change. It logs nothing and leaves the shadow as it is. */
  hasChanged(tracker: Tracker): boolean {
    if (tracker.adapter.type.kind === "opaque") return false;
    if (tracker.adapter.type.kind === "typed") {
      const { bytes, liveBytes } = tracker.memo as TypedShadow;
      return (
        (tracker.object as ArrayBuffer).byteLength !== bytes.length || !bytes.equals(liveBytes)
      );
    }
    const [keys, values] = this.read(tracker);
    if (values.length !== tracker.size) return true;
    if (tracker.adapter.drifts) values.pop();
    return (
      keys.some((key, i) => !Object.is(key, tracker.keys[i])) ||
      values.some((value, i) => !Object.is(value, tracker.shadowAt(i)))
    );
  }

  cell(tracker: Tracker, position: number, value: unknown): void {
    const { slab, base } = tracker;
    if (typeof value !== "number" || slab.values[base + position] !== NUMBER)
      return this.replace(tracker, position, value);
    if (!Object.is(slab.numbers[base + position], value)) this.number(tracker, position, value);
  }

  number(tracker: Tracker, position: number, value: number): void {
    this.touch(tracker);
    const builder = this.builderFor(tracker);
    const { numbers, handles } = tracker.slab;
    const at = tracker.base + position;
    if (builder !== undefined)
      handles[at] = builder.number(handles[at], tracker.id, position, numbers[at], value);
    numbers[at] = value;
  }

  /** As `number`, for `Findings.numbers`. Most of the time it reads no tracker, which would be a cache miss. */
  numbers(group: ShapeGroup, count: number): void {
    const builder = (this.log as ChangeLog).taped;
    const { numbers, handles } = group.slab;
    const { cells, numbers: found } = CHANGED;
    const { touchedFrom } = this;
    for (let i = 0; i < count; i++) {
      const at = cells[i];
      let handle = handles[at];
      if (!builder.isOpen(handle)) {
        const { id, base } = group.trackerAt(at);
        handles[at] = handle = builder.open(id, at - base, numbers[at]);
      }
      const entryBefore = builder.append(handle, (numbers[at] = found[i]));
      if (entryBefore < touchedFrom) this.touch(group.trackerAt(at));
    }
  }

  /** Takes back the numbers that this scan has logged for an object, from the log and from its shadow. */
  retract({ id, slab: { numbers, handles }, base, size }: Tracker): void {
    const { log } = this;
    for (let i = 0; log !== undefined && i < size; i++) {
      const handle = handles[base + i];
      if (handle < 0) continue;
      // It may have been secret when it was scanned.
      const builder = log.taped.hasJustLogged(handle, id) ? log.taped : log.redacted;
      if (builder.hasJustLogged(handle, id)) numbers[base + i] = builder.retract(handle);
    }
  }

  drift(tracker: Tracker, value: unknown): void {
    this.drifting.set(tracker, value);
  }

  element(tracker: Tracker, index: number, from: number | bigint, to: number | bigint): void {
    const { id } = tracker;
    const { handles } = tracker.memo as TypedShadow;
    const builder = this.builderFor(tracker);
    if (!tracker.secret && !tracker.stale)
      this.rehash(tracker, tracker.hash + hashCell(id, index, to) - hashCell(id, index, from));
    if (tracker.changedIn !== this.scan) {
      this.noteChange(tracker);
      this.onChange(tracker);
    }
    if (!builder) return;
    if (typeof to === "bigint") return builder.set(id, index, to);
    // Handles of earlier segments are of no use, and would grow to one for every cell.
    if (handles.size > builder.log.columns) handles.clear();
    handles.set(index, builder.number(handles.get(index) ?? -1, id, index, from as number, to));
  }

  /** Reads an object whole, as a new node. */
  fill(tracker: Tracker): void {
    if (!tracker.fresh) {
      this.retract(tracker);
      for (const child of tracker.children()) this.lost.push(child);
      this.relinked(tracker);
      this.noteChange(tracker);
      this.scanSet.ungroup(tracker);
    }
    if (tracker.adapter.drifts) this.drifting.delete(tracker);
    tracker.fresh = tracker.revised = false;
    tracker.dropShadow();
    const { adapter } = tracker;
    const isTyped = adapter.type.kind === "typed";
    tracker.scan = isTyped || !tracker.rules?.excludesKeys ? adapter.scan : undefined;
    if (isTyped) tracker.memo = shadowTyped(tracker);
    else {
      const [keys, values] = this.read(tracker);
      tracker.keys = this.shared(adapter, keys);
      if (isInstance(adapter.type)) tracker.firstKeys ??= tracker.keys;
      tracker.moveTo(this.slabs.withRoom(values.length), values.length);
      for (let i = 0; i < values.length; i++) this.storeEntry(tracker, i, values[i]);
    }
    this.touch(tracker, true);
    if (tracker.adapter !== REDACTED_VALUE)
      this.builderFor(tracker)?.create(tracker.id, tracker.node());
  }

  remove(tracker: Tracker): void {
    this.forget(tracker);
    if (tracker.adapter !== REDACTED_VALUE) this.builderFor(tracker)?.remove(tracker.id);
  }

  /** As `remove`, with nothing logged. */
  forget(tracker: Tracker): void {
    this.rehash(tracker, 0);
    if (tracker.adapter.drifts) this.drifting.delete(tracker);
  }

  /** Logs the drifting values, now that the tick is known to be recorded. */
  logDrift(): void {
    this.drifting.forEach(this.settle);
  }

  private readonly settle = (value: unknown, tracker: Tracker): void =>
    this.cell(tracker, tracker.size - 1, value);

  /** The checksum of what is on the tape. It costs in proportion to what changed since the last. */
  checksum(): number {
    for (const tracker of this.stale) {
      tracker.stale = false;
      if (!tracker.fresh) this.rehash(tracker, tracker.secret ? 0 : tracker.hashOfShadow());
    }
    this.stale.length = 0;
    this.forgetTouches();
    return this.sum >>> 0;
  }

  /** One list of names for all the objects that have them: less memory for each tick to go through. */
  private shared(adapter: Adapter, keys: unknown[]): unknown[] {
    const { kind } = adapter.type;
    if ((kind !== "schema" && kind !== "object") || keys.length > MOST_SHARED_KEYS) return keys;
    const last = this.lastKeys.get(adapter);
    if (last?.length === keys.length && keys.every((key, i) => key === last[i])) return last;
    this.lastKeys.set(adapter, keys);
    return keys;
  }

  /** For a typed array that has another length, or too many changes to log one by one. */
  private replaceCells(tracker: Tracker): void {
    const old = (tracker.memo as TypedShadow).bytes;
    const { bytes } = (tracker.memo = shadowTyped(tracker));
    const effort = this.scan - this.editedIn < SCANS_BETWEEN_THOROUGH_EDITS ? QUICK : THOROUGH;
    this.editedIn = this.scan;
    this.touch(tracker);
    const builder = this.builderFor(tracker);
    if (isWorthEditing(old) && isWorthEditing(bytes))
      builder?.editBytes(tracker.id, old, bytes, effort);
    else builder?.create(tracker.id, tracker.node());
  }

  private replace(tracker: Tracker, position: number, value: unknown): void {
    const before = tracker.slab.values[tracker.base + position];
    if (Object.is(before, value)) return;
    const old = tracker.links?.[position];
    if (old !== undefined && this.takeOver(old, tracker, position, value)) return;
    this.unlink(tracker, old);
    this.store(tracker, position, value);
    this.touch(tracker);
    const builder = this.builderFor(tracker);
    const recorded = tracker.valueAt(position);
    // A text that has a link was redacted, and the log does not have it.
    const delta =
      typeof recorded === "string" && typeof before === "string" && old === undefined
        ? textDelta(before, recorded)
        : undefined;
    if (delta) builder?.editText(tracker.id, position, delta);
    else builder?.set(tracker.id, position, recorded);
  }

  private takeOver(old: Tracker, holder: Tracker, position: number, value: unknown): boolean {
    if (this.log === undefined || old.comparedIn === this.scan) return false;
    const key = holder.keys.length > 0 ? holder.keys[position] : position;
    if (!this.linker.takeOver(old, holder, key, value)) return false;
    this.retract(old);
    holder.slab.values[holder.base + position] = value;
    if (old.list instanceof ShapeGroup) old.list.objects[old.row] = value;
    else if (old.adapter.type.kind === "typed")
      pointShadowAt(old.memo as TypedShadow, value as object);
    this.noteChange(holder);
    this.noteChange(old);
    this.takenOver.push(old);
    this.takeOvers++;
    return true;
  }

  private relinked(tracker: Tracker): void {
    if (tracker.isSkipped) this.relinkedSkipped = true;
  }

  private link(
    tracker: Tracker,
    position: number,
    key: unknown,
    value: unknown,
  ): Tracker | undefined {
    const link = this.linker.link(tracker, position, key, value);
    if (link === undefined) return undefined;
    link.holders++;
    this.relinked(tracker);
    return link;
  }

  private unlink(tracker: Tracker, link: Tracker | undefined): void {
    if (link === undefined) return;
    link.holders--;
    this.lost.push(link);
    this.relinked(tracker);
  }

  private builderFor(tracker: Tracker): SegmentBuilder | undefined {
    const { log } = this;
    if (log === undefined) return undefined;
    return tracker.secret === false ? log.taped : log.redacted;
  }

  private rehash(tracker: Tracker, hash: number): void {
    this.sum = (this.sum - tracker.hash + (hash | 0)) | 0;
    tracker.hash = hash | 0;
  }

  private noteChange(tracker: Tracker): void {
    tracker.changedIn = this.scan;
    tracker.chunk?.spoil();
    if (tracker.list?.rests === true) this.woken.push(tracker);
  }

  private touch(tracker: Tracker, isNew = false): void {
    if (tracker.changedIn !== this.scan && !isNew) this.noteChange(tracker);
    if (tracker.stale === true) return;
    tracker.stale = true;
    this.stale.push(tracker);
    if (!isNew) this.onChange(tracker);
  }

  private read(tracker: Tracker): [keys: unknown[], values: unknown[]] {
    const { object } = tracker;
    const keys: unknown[] = [];
    const values: unknown[] = [];
    // Checked before reading too, because a sparse array can claim billions of entries.
    const tooLong =
      Array.isArray(object) &&
      tracker.adapter.type.kind === "array" &&
      object.length > limits.entries;
    if (!tooLong) tracker.adapter.read(object as object, keys, values);
    if (tooLong || values.length > limits.entries) {
      const message = `${formatPath(tracker.path())} has more than ${limits.entries} entries. Exclude it, or use a typed array.`;
      throw new DoOverError("limit", message);
    }
    if (tracker.rules?.excludesKeys) this.linker.filter(tracker, keys, values);
    return [keys, values];
  }

  private store(tracker: Tracker, position: number, value: unknown): void {
    const key = tracker.keys.length > 0 ? tracker.keys[position] : position;
    const link = this.link(tracker, position, key, value);
    const { slab } = tracker;
    const at = tracker.base + position;
    const isNumber = typeof value === "number" && !link;
    slab.values[at] = isNumber ? NUMBER : value;
    slab.numbers[at] = isNumber ? value : NaN;
    slab.handles[at] = -1;
    if (link || tracker.links) (tracker.links ??= nothings(tracker.size))[position] = link;
  }

  private storeEntry(tracker: Tracker, position: number, value: unknown): void {
    const key = tracker.keys[position];
    if (isReference(key)) {
      tracker.keyLinks ??= nothings(tracker.size);
      tracker.keyLinks[position] = this.link(tracker, position, position, key);
    }
    this.store(tracker, position, value);
  }

  /** The slow way: read everything out, splice where keys or length changed, then compare cells. */
  private reread(tracker: Tracker): void {
    const [keys, values] = this.read(tracker);
    const keyed = isKeyed(tracker.adapter.type.kind);
    const old = keyed ? tracker.keys : nothings(tracker.size).map((_, i) => tracker.shadowAt(i));
    const edits =
      tracker.adapter.type.kind === "date" ? [] : editsBetween(old, keyed ? keys : values);
    if (edits.length > 0) {
      this.scanSet.ungroup(tracker);
      if (keyed) tracker.keys = keys;
      // Many small splices would each have a reader move the whole tail.
      const whole = { from: 0, removed: old.length, to: 0, added: values.length };
      const splices = edits.length > 64 && edits.length * old.length > 2 ** 24 ? [whole] : edits;
      this.makeRoom(tracker, splices, values.length);
      for (const edit of splices) this.splice(tracker, edit, values);
      tracker.forgetKeys();
      tracker.scan &&= tracker.adapter.scan;
      this.touch(tracker);
    }
    if (tracker.adapter.drifts) this.drift(tracker, values.pop());
    for (let i = 0; i < values.length; i++) {
      if (differs(tracker, i, values[i])) this.cell(tracker, i, values[i]);
    }
  }

  /** Moves the entries that stay to their new positions, in one pass, and blanks the rest. */
  private makeRoom(tracker: Tracker, edits: Edit[], length: number): void {
    const { slab, base, links, keyLinks } = tracker;
    for (const { from, removed } of (links ?? keyLinks) ? edits : []) {
      for (let i = from; i < from + removed; i++) {
        this.unlink(tracker, links?.[i]);
        this.unlink(tracker, keyLinks?.[i]);
      }
    }
    tracker.moveTo(this.slabs.withRoom(length), length);
    tracker.links = links && nothings(length);
    tracker.keyLinks = keyLinks && nothings(length);
    for (let i = 0, from = 0, to = 0; i <= edits.length; i++) {
      for (const end = i < edits.length ? edits[i].to : length; to < end; from++, to++) {
        tracker.slab.values[tracker.base + to] = slab.values[base + from];
        tracker.slab.numbers[tracker.base + to] = slab.numbers[base + from];
        if (tracker.links) tracker.links[to] = links?.[from];
        if (tracker.keyLinks) tracker.keyLinks[to] = keyLinks?.[from];
      }
      from += edits[i]?.removed ?? 0;
      to += edits[i]?.added ?? 0;
    }
    slab.release(base);
  }

  private splice(tracker: Tracker, { to: at, removed, added }: Edit, values: unknown[]): void {
    const addedKeys: Value[] = [];
    const addedValues: Value[] = [];
    for (let i = at; i < at + added; i++) {
      this.storeEntry(tracker, i, values[i]);
      if (tracker.keys.length > 0) addedKeys.push(tracker.keyAt(i));
      addedValues.push(tracker.valueAt(i));
    }
    this.builderFor(tracker)?.splice(tracker.id, at, removed, addedKeys, addedValues);
  }
}
