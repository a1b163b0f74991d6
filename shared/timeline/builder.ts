import { ByteWriter, bytesOf, concatBytes } from "../bytes.js";
import { limits } from "../limits.js";
import type { Steps } from "../steps.js";
import type { NodeType, TypedArray, Value, WorldNode } from "../world/node.js";
import { appendBlocks, writeBlocks } from "./blocks.js";
import { DELTA_PARTS, encodeDelta, type ByteDelta, type Effort } from "./byte-delta.js";
import { Column, PACES, writeColumn } from "./columns.js";
import { NumberLog, SHORT_COLUMN } from "./number-log.js";
import { OP } from "./ops.js";
import type { TextDelta } from "./text-delta.js";
import { ValueWriter, writeNumber } from "./values.js";

const VALUES_PER_STEP = 8192;
/** A reader makes this many bytes of an edited array or text in the time that it takes to decode one. */
const BYTES_COPIED_PER_BYTE = 32;
const UNITS_COPIED_PER_BYTE = 256;

const column = new Column();
const columnTicks = new Uint16Array(limits.segmentTicks);

/** The match time of each tick of a segment, and the world's checksum at some of them. */
export interface SegmentTimes {
  deltasMs: ArrayLike<number>;
  checksums: [tick: number, checksum: number][];
}

export interface Sealed {
  bytes: Uint8Array;
  weight: number;
  /** Where in `bytes` the first chunk starts. The others follow it, and any may be cut out. */
  chunksAt: number;
}

function sameKeys(a: readonly Value[] | undefined, b: readonly Value[]): boolean {
  return a === b || (a?.length === b.length && a.every((key, i) => Object.is(key, b[i])));
}

/** Writes the tick lengths, and returns each tick's pace by its number within the segment, if they differ. */
function writeTimes(
  out: ByteWriter,
  { deltasMs, checksums }: SegmentTimes,
): Uint8Array | undefined {
  const deltas = Array.from(deltasMs);
  const distinct = new Map([...new Set(deltas)].map((delta, index) => [delta, index]));
  const paces = new Uint8Array(deltas.length + 1);
  out.uint(deltas.length);
  out.uint(distinct.size);
  for (const delta of distinct.keys()) writeNumber(out, delta);
  if (distinct.size > 1) {
    deltas.forEach((delta, i) => {
      const index = distinct.get(delta) as number;
      out.uint(index);
      paces[i + 1] = Math.min(index, PACES - 1);
    });
  }
  out.uint(checksums.length);
  for (const [tick, checksum] of checksums) {
    out.uint(tick);
    out.uint32(checksum);
  }
  return distinct.size > 1 ? paces : undefined;
}

/** Writes the ticks of a column as runs of consecutive ticks. */
function writeRuns(out: ByteWriter, ticks: Uint16Array, count: number): void {
  let next = 1;
  for (let i = 0; i < count;) {
    const start = i;
    if (ticks[count - 1] - ticks[i] === count - 1 - i) i = count;
    else while (++i < count && ticks[i] === ticks[i - 1] + 1);
    out.uint(ticks[start] - next);
    out.uint((i - start - 1) * 2 + (i < count ? 1 : 0));
    next = ticks[i - 1] + 1;
  }
}

/**
 * Collects the changes of one segment. Within a tick, a node's splices must come before its other
 * changes. A keyframe is a segment with no ticks, in which every node is created.
 */
export class SegmentBuilder {
  /** The tick being recorded, counted from 1 within the segment. A keyframe stays at 0. */
  tick = 0;
  /** The first handle that no column of this or an earlier segment has had. */
  private readonly firstHandle: number;
  private readonly ops = new ValueWriter();
  private readonly lastKeys = new Map<NodeType, readonly Value[]>();
  private opTick = 0;
  private lastId = 0;
  private readonly deltas: ByteDelta[] = [];
  private readonly unencoded: Steps<ByteDelta>[] = [];
  /** What edits cost a reader beyond their operations, in bytes. */
  private editCost = 0;

  constructor(
    readonly log = new NumberLog(),
    previous?: SegmentBuilder,
  ) {
    this.firstHandle = previous ? previous.firstHandle + previous.log.columns : 0;
  }

  /** Grows with every change. */
  get size(): number {
    return this.ops.length + this.log.size + this.editCost;
  }

  /** About what it will cost to fetch and decode, in bytes. It decides when a keyframe is due. */
  get weight(): number {
    return 256 + this.ops.length + this.editCost + this.log.columns * 8 + this.log.size / 4;
  }

  create(id: number, { type, keys, values }: WorldNode): void {
    const alike = keys.length > 0 && sameKeys(this.lastKeys.get(type), keys);
    this.op(alike ? OP.createAlike : OP.create, id);
    this.ops.type(type);
    if (type.kind === "typed") return this.ops.sized(bytesOf(values as TypedArray));
    this.lastKeys.set(type, keys);
    if (!alike) this.list(keys);
    this.list(values as Value[]);
  }

  set(id: number, position: number, value: Value): void {
    this.op(OP.set, id);
    this.ops.uint(position);
    this.ops.value(value);
  }

  /** As `set`, for a text. Only for a tape of format 2. */
  editText(id: number, position: number, delta: TextDelta): void {
    const { headFrom, headLength, added, tailFrom, tailLength } = delta;
    this.op(OP.editText, id);
    for (const number of [position, headFrom, headLength, tailFrom, tailLength])
      this.ops.uint(number);
    this.ops.newText(added);
    // Adding to the end of a text copies nothing.
    if (headFrom > 0 || tailLength > 0)
      this.editCost += Math.floor((headLength + tailLength) / UNITS_COPIED_PER_BYTE);
  }

  /** As `create`, for a typed node that held `old`. Only for a tape of format 2. */
  editBytes(id: number, old: Uint8Array, bytes: Uint8Array, effort?: Effort): void {
    this.op(OP.editBytes, id);
    this.ops.uint(old.length);
    this.ops.uint(bytes.length);
    this.unencoded.push(encodeDelta(old, bytes, effort));
    this.editCost += Math.ceil(bytes.length / BYTES_COPIED_PER_BYTE);
    this.editCost += Math.max(0, bytes.length - old.length);
  }

  /** `editBytes` has left work for `encodeEdits`, and holds whole copies until that is done. */
  get hasEditsToEncode(): boolean {
    return this.unencoded.length > 0;
  }

  *encodeEdits(): Steps<void> {
    while (this.unencoded.length > 0) {
      const step = this.unencoded[0].next();
      if (step.done) {
        this.unencoded.shift();
        this.deltas.push(step.value);
        for (const part of step.value) this.editCost += part.length;
      }
      yield;
    }
  }

  splice(id: number, position: number, removed: number, keys: Value[], values: Value[]): void {
    this.op(OP.splice, id);
    this.ops.uint(position);
    this.ops.uint(removed);
    this.list(keys);
    this.list(values);
  }

  remove(id: number): void {
    this.op(OP.remove, id);
  }

  /**
   * Records a number that changed. `handle` is what the last call for this cell returned, or -1
   * after any other change to the cell or to its position.
   */
  number(handle: number, id: number, position: number, from: number, to: number): number {
    if (!this.isOpen(handle)) handle = this.open(id, position, from);
    this.append(handle, to);
    return handle;
  }

  // The three steps of `number`, each small enough to be inlined into a scan.
  isOpen(handle: number): boolean {
    return handle >= this.firstHandle;
  }

  open(id: number, position: number, from: number): number {
    return this.firstHandle + this.log.open(id, position, from);
  }

  /** Gives the place in the log of the column's entry before this one, or -1. */
  append(handle: number, value: number): number {
    return this.log.push(handle - this.firstHandle, this.tick, value);
  }

  /** Whether a handle is that of a column of this node, with a value at this tick. */
  hasJustLogged(handle: number, id: number): boolean {
    const { log } = this;
    const column = handle - this.firstHandle;
    if (column < 0 || column >= log.columns) return false;
    return log.ids[column] === id && log.lastTick(column) === this.tick;
  }

  /** Takes a column's last value back, and gives the one before. */
  retract(handle: number): number {
    return this.log.retract(handle - this.firstHandle);
  }

  /** Its creates as blocks that any keyframe of format 2 can take in as they are. */
  *sealChunk(): Steps<Uint8Array> {
    const out = new ByteWriter();
    yield* appendBlocks(out, concatBytes([Uint8Array.of(OP.restart), this.ops.bytes()]));
    return out.bytes();
  }

  *seal(times: SegmentTimes, chunks: readonly Uint8Array[] = []): Steps<Sealed> {
    const { log } = this;
    const head = new ByteWriter();
    const numbers = new ByteWriter();
    const paces = writeTimes(head, times);
    head.raw(this.ops.bytes());
    const beforeChunks = chunks.length > 0 ? head.length : 0;
    head.byte(OP.end);
    const columns = log.inOrder();
    head.uint(columns.length);
    for (let i = 0, done = 0; i < columns.length; i++) {
      this.sealColumn(columns[i], i > 0 ? columns[i - 1] : -1, head, numbers, paces);
      if ((done += column.count + 16) >= VALUES_PER_STEP) {
        done = 0;
        yield;
      }
    }
    yield* this.encodeEdits();
    for (let part = 0; part < DELTA_PARTS; part++)
      for (const delta of this.deltas) head.sized(delta[part]);
    const out = new ByteWriter();
    // The literals of a delta deflate by only a tenth, but are most of it.
    const noise = this.deltas.length > 0 ? 0.97 : undefined;
    if (beforeChunks > 0) yield* appendBlocks(out, head.bytes().subarray(0, beforeChunks));
    const chunksAt = out.length;
    for (const chunk of chunks) out.raw(chunk);
    yield* writeBlocks(out, head.bytes().subarray(beforeChunks), noise);
    yield* writeBlocks(out, numbers.bytes());
    return { bytes: out.bytes().slice(), weight: this.weight, chunksAt };
  }

  /** Apart from `seal`, because V8 keeps throwing away what it compiles for a generator this rare. */
  private sealColumn(
    i: number,
    before: number,
    head: ByteWriter,
    numbers: ByteWriter,
    paces?: Uint8Array,
  ): void {
    const { log } = this;
    const start = numbers.length;
    log.gather(i, column, columnTicks);
    const { count } = column;
    if (!paces && count > SHORT_COLUMN) column.paces.fill(0, 0, count);
    else for (let at = 0; at < count; at++) column.paces[at] = paces ? paces[columnTicks[at]] : 0;
    writeColumn(numbers, column);
    const step = log.ids[i] - (before >= 0 ? log.ids[before] : 0);
    head.int(step);
    head.int(log.positions[i] - (before >= 0 && step === 0 ? log.positions[before] : 0));
    writeRuns(head, columnTicks, count);
    head.uint(numbers.length - start);
  }

  private op(op: number, id: number): void {
    if (this.opTick !== this.tick) {
      this.ops.byte(OP.tick);
      this.ops.uint(this.tick - this.opTick);
      this.opTick = this.tick;
    }
    this.ops.byte(op);
    this.ops.int(id - this.lastId);
    this.lastId = id;
  }

  private list(values: readonly Value[]): void {
    this.ops.uint(values.length);
    for (let i = 0; i < values.length; i++) this.ops.value(values[i]);
  }
}
