import "../../../server/platform.js";
import { concatBytes } from "../../../shared/bytes.js";
import { finish } from "../../../shared/steps.js";
import { TapeEncoder } from "../../../shared/tape/encoder.js";
import type { Fact, TapeHeader } from "../../../shared/tape/facts.js";
import { NotesBuilder } from "../../../shared/tape/notes.js";
import { SegmentBuilder } from "../../../shared/timeline/builder.js";
import { checksumOf } from "../../../shared/world/checksum.js";
import { Ref, type NodeType } from "../../../shared/world/node.js";

const OBJECT: NodeType = { kind: "object", name: "Object" };
export const TICK_MS = 100;

export interface SampleRecord {
  kind: string;
  take: number;
  fromTick: number;
  toTick: number;
  start: number;
  end: number;
}

/** Writes a tape step by step, and remembers where each record lies and what each tick held. */
export class Sample {
  readonly records: SampleRecord[] = [];
  readonly writes: Uint8Array[] = [];
  readonly encoder: TapeEncoder;
  /** The surviving history, by tick. */
  truth = [{ take: 1, x: 0, says: "start" }];
  take = 1;

  constructor(header: Partial<TapeHeader> = {}) {
    const whole = { id: "sample", kind: "world" as const, createdAt: 1_700_000_000_000, ...header };
    this.encoder = new TapeEncoder(whole, (bytes) => this.writes.push(bytes));
    this.logged("header", 0, 0);
    this.keyframe();
  }

  get tick() {
    return this.truth.length - 1;
  }

  get bytes() {
    return concatBytes(this.writes);
  }

  find(kind: string, fromTick?: number, take?: number) {
    return this.records.findLast(
      (it) =>
        it.kind === kind &&
        it.fromTick === (fromTick ?? it.fromTick) &&
        it.take === (take ?? it.take),
    )!;
  }

  keyframe() {
    const builder = new SegmentBuilder();
    for (const [id, node] of this.world()) builder.create(id, node);
    return this.part("keyframe", builder, this.tick, 0);
  }

  /** One segment. `checksumError` is added to its checksum. */
  play(ticks = 10, checksumError = 0) {
    const builder = new SegmentBuilder();
    const fromTick = this.tick;
    for (let handle = -1; builder.tick++ < ticks;) {
      const before = this.truth[this.tick];
      const now = {
        take: this.take,
        x: Math.sin(this.tick + this.take),
        says: `t${this.tick + 1}`,
      };
      if (before.take !== now.take) builder.set(1, 0, now.take);
      builder.set(1, 2, now.says);
      handle = builder.number(handle, 1, 1, before.x, now.x);
      this.truth.push(now);
    }
    return this.part("segment", builder, fromTick, checksumError);
  }

  event(name: string) {
    const notes = new NotesBuilder();
    const { tick, take } = this;
    notes.add({ kind: "event", tick, name, data: { tick } });
    const extent = { take, fromTick: tick, toTick: tick, fromMs: 0, toMs: 0, empty: false };
    this.encoder.add({ kind: "notes", ...extent }, finish(notes.seal()));
    return this.logged("notes", tick);
  }

  fact(fact: Fact) {
    this.encoder.fact(fact);
    return this.logged(fact.kind, this.tick);
  }

  mark(label: string) {
    return this.fact({ kind: "marker", label, ...this.placed() });
  }

  commit(tick: number) {
    this.truth = this.truth.slice(0, tick + 1);
    this.take++;
    return this.fact({ kind: "take", by: "host", at: 0, ...this.placed() }).keyframe();
  }

  end() {
    this.encoder.end();
    return this.logged("index", this.tick);
  }

  private placed() {
    return { take: this.take, tick: this.tick, timeMs: this.tick * TICK_MS };
  }

  private world() {
    const now = this.truth[this.tick];
    return new Map([
      [0, { type: OBJECT, keys: ["world"], values: [new Ref(1)] }],
      [1, { type: OBJECT, keys: Object.keys(now), values: Object.values(now) }],
    ]);
  }

  private part(
    kind: "keyframe" | "segment",
    builder: SegmentBuilder,
    fromTick: number,
    error: number,
  ) {
    const { take, tick: toTick } = this;
    const deltasMs = Array(toTick - fromTick).fill(TICK_MS);
    const checksum = (checksumOf(this.world()) + error) >>> 0;
    const { bytes } = finish(builder.seal({ deltasMs, checksums: [[deltasMs.length, checksum]] }));
    const times = { fromMs: fromTick * TICK_MS, toMs: toTick * TICK_MS };
    this.encoder.add({ kind, take, fromTick, toTick, ...times, empty: false }, bytes);
    return this.logged(kind, fromTick);
  }

  private logged(kind: string, fromTick: number, start = this.records.at(-1)!.end) {
    const { take, tick: toTick } = this;
    this.records.push({ kind, take, fromTick, toTick, start, end: this.encoder.size });
    return this;
  }
}

/** Ticks 0 to 60 in segments of ten, with keyframes at 0 and 30. It has no index yet. */
export function straight(header?: Partial<TapeHeader>) {
  const sample = new Sample(header).play().mark("first blood").play().event("coin").play();
  return sample.keyframe().play().play().mark("goal").play();
}

/** As `straight`, then back to tick 25, and on to tick 85 with a keyframe at 65. */
export function rewound(header?: Partial<TapeHeader>) {
  return straight(header).commit(25).play(20).play(20).keyframe().play(20);
}

/** A copy in which the bytes from `start` up to `end` are inverted. */
export function spoiled(bytes: Uint8Array, start: number, end = start + 1) {
  return bytes.map((byte, i) => (i >= start && i < end ? ~byte : byte));
}
