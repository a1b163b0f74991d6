import { ByteReader, malformed } from "../bytes.js";
import { limits } from "../limits.js";
import { LruCache } from "../lru-cache.js";
import {
  NO_KEYS,
  TYPED_ARRAYS,
  isKeyed,
  type ElementName,
  type NodeType,
  type Value,
  type WorldNode,
} from "../world/node.js";
import { DELTA_PARTS, type ByteDelta } from "./byte-delta.js";
import { Column, PACES, readColumn } from "./columns.js";
import { OP } from "./ops.js";
import type { TextDelta } from "./text-delta.js";
import type { BytesEdit, Item, Series, SeriesReader, Track } from "./track.js";
import { ValueReader, readNumber } from "./values.js";

const column = new Column();

/** About what a decoded item takes in memory, in units of one value. */
const ITEM_COST = 8;

/** Records that each keep to their limits must not add up to a world that no keyframe could hold. */
export function checkBulk(bulk: number): void {
  if (bulk <= limits.readingBytes) return;
  throw malformed(`the records since a keyframe take more than ${limits.readingBytes} bytes`);
}

function readTextDelta(input: ValueReader): TextDelta {
  const [headFrom, headLength, tailFrom, tailLength] = [
    input.uint(),
    input.uint(),
    input.uint(),
    input.uint(),
  ];
  const added = input.value();
  if (typeof added !== "string") throw malformed("an edit adds something that is not text");
  return { headFrom, headLength, added, tailFrom, tailLength };
}

/** A decoded segment or keyframe. Its columns are decoded only when, and as far as, they are read. */
export class Segment {
  readonly tracks = new Map<number, Track>();
  /** The length of each tick, by its number within the segment. Entry 0 is 0. */
  readonly deltasMs: number[] = [0];
  /** The world's checksum at some ticks, by their number within the segment. */
  readonly checksums = new Map<number, number>();
  /** About how much memory it takes once fully decoded. */
  byteLength: number;
  /** As `byteLength`, without the columns' values, which add nothing to a world. */
  readonly bulk: number;
  private readonly numbers: ByteReader;
  private readonly paces: number[] = [0];
  private evenPace = true;
  private cost = 0;
  private columnValues = 0;

  constructor([head, numbers]: Uint8Array[]) {
    const input = new ValueReader(head);
    this.numbers = new ByteReader(numbers);
    this.readTimes(input);
    const edits = this.readOps(input);
    this.readTable(input);
    for (let part = 0; part < DELTA_PARTS; part++)
      for (const { delta } of edits) delta[part] = input.sized();
    this.byteLength = head.length + numbers.length + this.cost * 12;
    this.bulk = this.byteLength - this.columnValues * 12;
  }

  get ticks(): number {
    return this.deltasMs.length - 1;
  }

  /** Takes in the redacted half of the same ticks. A node only ever moves out of that half. */
  absorb(vault: Segment): void {
    for (const [id, track] of vault.tracks) {
      this.tracks.set(id, [...track, ...(this.tracks.get(id) ?? [])]);
    }
    this.byteLength += vault.byteLength;
  }

  /** The first use of a series decodes only up to the tick, for a cold seek. The next keeps it all. */
  readonly read: SeriesReader = (series, origin, tick) => {
    const { runs } = series;
    let count = 0;
    for (let i = 0; i < runs.length && runs[i] <= tick; i += 2) {
      count += Math.min(runs[i + 1], tick) - runs[i] + 1;
    }
    if (series.decoded) return series.decoded[count - 1];
    this.decode(series, origin, series.used ? this.ticks : tick);
    if (series.used) series.decoded = column.values.slice(0, column.count);
    series.used = true;
    return column.values[count - 1];
  };

  private decode({ runs, numbers, offset }: Series, origin: number, lastTick: number): void {
    let count = 0;
    for (let i = 0; i < runs.length && runs[i] <= lastTick; i += 2) {
      const last = Math.min(runs[i + 1], lastTick);
      if (this.evenPace) count += last - runs[i] + 1;
      else for (let tick = runs[i]; tick <= last; tick++) column.paces[count++] = this.paces[tick];
    }
    if (this.evenPace) column.paces.fill(0, 0, count);
    column.count = count;
    column.origin = origin;
    numbers.offset = offset;
    readColumn(numbers, column);
  }

  private readTimes(input: ValueReader): void {
    const ticks = input.count(limits.segmentTicks, "a segment's number of ticks");
    const length = input.count(ticks, "a segment's number of tick lengths");
    const distinct = Array.from({ length }, () => readNumber(input));
    this.evenPace = length <= 1;
    for (let i = 0; i < ticks; i++) {
      const index = this.evenPace ? 0 : input.uint();
      const delta = distinct[index];
      if (!(delta >= 0 && delta < Infinity)) throw malformed(`a tick lasts ${delta} ms`);
      this.deltasMs.push(delta);
      this.paces.push(Math.min(index, PACES - 1));
    }
    for (let left = input.count(ticks + 1, "a segment's number of checksums"); left > 0; left--) {
      this.checksums.set(input.uint(), input.uint32());
    }
  }

  /** Gives the edits of bytes, whose deltas come later in the stream. */
  private readOps(input: ValueReader): BytesEdit[] {
    const edits: BytesEdit[] = [];
    const lastKeys = new Map<NodeType, readonly Value[]>();
    let tick = 0;
    let id = 0;
    for (let op = input.byte(); op !== OP.end; op = input.byte()) {
      if (op === OP.tick) {
        tick += input.count(this.ticks - tick, "a step to a later tick");
        continue;
      }
      if (op === OP.restart) {
        this.spend(ITEM_COST);
        input.restart();
        id = 0;
        continue;
      }
      id += input.int();
      if (op === OP.create || op === OP.createAlike) {
        this.add(id, { op: "create", tick, node: this.readNode(input, op, lastKeys) });
      } else if (op === OP.set) {
        this.add(id, { op: "set", tick, position: input.uint(), value: input.value() });
      } else if (op === OP.splice) {
        const position = input.uint();
        const removed = input.uint();
        const keys = this.readList(input);
        this.add(id, { op: "splice", tick, position, removed, keys, values: this.readList(input) });
      } else if (op === OP.remove) {
        this.add(id, { op: "remove", tick });
      } else if (op === OP.editText) {
        this.add(id, { op: "editText", tick, position: input.uint(), delta: readTextDelta(input) });
      } else if (op === OP.editBytes) {
        const edit = this.readBytesEdit(input, tick);
        edits.push(edit);
        this.add(id, edit);
      } else {
        throw malformed(`${op} is not an operation`);
      }
    }
    return edits;
  }

  private readBytesEdit(input: ValueReader, tick: number): BytesEdit {
    const oldLength = input.uint();
    const length = input.count(limits.recordBytes, "the length of a typed array");
    // A few bytes can ask for many, so both the work and the growth are counted.
    this.spend(Math.ceil(length / 64 + Math.max(0, length - oldLength) / 12));
    const delta = [] as unknown as ByteDelta;
    return { op: "editBytes", tick, oldLength, length, delta, result: undefined };
  }

  private readNode(
    input: ValueReader,
    op: number,
    lastKeys: Map<NodeType, readonly Value[]>,
  ): WorldNode {
    const type = input.type();
    if (type.kind === "typed") {
      const Cells = TYPED_ARRAYS[type.element as ElementName];
      const { buffer } = new Uint8Array(input.sized());
      if (buffer.byteLength % Cells.BYTES_PER_ELEMENT)
        throw malformed("a typed array is cut short");
      return { type, keys: NO_KEYS, values: new Cells(buffer) };
    }
    const keys = op === OP.create ? this.readList(input) : lastKeys.get(type);
    const values = this.readList(input);
    if (keys?.length !== (isKeyed(type.kind) ? values.length : 0)) {
      throw malformed(`the keys of a ${type.kind} do not match its values`);
    }
    lastKeys.set(type, keys);
    return { type, keys, values };
  }

  private readList(input: ValueReader): Value[] {
    const length = input.count(Math.min(input.remaining, limits.entries), "a list's length");
    this.spend(length);
    const values: Value[] = [];
    for (let i = 0; i < length; i++) values.push(input.value());
    return values;
  }

  private readTable(input: ValueReader): void {
    const unordered = new Set<Track>();
    let id = 0;
    let position = 0;
    let offset = 0;
    for (let left = input.count(input.remaining, "the number of columns"); left > 0; left--) {
      const step = input.int();
      id += step;
      position = input.int() + (step === 0 ? position : 0);
      const runs = this.readRuns(input);
      const tick = runs[0];
      const series: Series = {
        op: "series",
        tick,
        position,
        runs,
        numbers: this.numbers,
        offset,
        decoded: undefined,
        used: false,
      };
      const track = this.add(id, series);
      if (track.length > 1 && track[track.length - 2].tick > tick) unordered.add(track);
      offset += input.count(this.numbers.remaining - offset, "a column's length");
    }
    // The sort is stable, so within a tick the operations stay ahead of the columns.
    for (const track of unordered) track.sort((a, b) => a.tick - b.tick);
  }

  private readRuns(input: ValueReader): number[] {
    const runs: number[] = [];
    for (let next = 1, more = true; more;) {
      const first = next + input.uint();
      const header = input.uint();
      const last = first + Math.floor(header / 2);
      if (last > this.ticks) throw malformed("a column runs past its segment's last tick");
      this.spend(last - first + 1);
      this.columnValues += last - first;
      runs.push(first, last);
      next = last + 1;
      more = header % 2 === 1;
    }
    return runs;
  }

  private add(id: number, item: Item): Track {
    this.spend(ITEM_COST);
    let track = this.tracks.get(id);
    if (track) track.push(item);
    else this.tracks.set(id, (track = [item]));
    return track;
  }

  private spend(values: number): void {
    if ((this.cost += values) > limits.segmentValues) {
      throw malformed(`a segment holds more than ${limits.segmentValues} values`);
    }
  }
}

/** A cache of decoded segments, within the limit on memory for them. */
export const segmentCache = <Key>(): LruCache<Key, Segment> =>
  new LruCache(limits.cacheBytes, (segment) => segment.byteLength);
