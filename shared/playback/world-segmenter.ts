import type { Steps } from "../steps.js";
import type { Extent } from "../tape/entries.js";
import { TimeSlicer } from "../time-slicer.js";
import { SegmentBuilder } from "../timeline/builder.js";
import { checksumOf } from "../world/checksum.js";
import type { WorldNode } from "../world/node.js";
import { NodeDiffer } from "./node-differ.js";
import type { Moment } from "./walk.js";

const SEGMENT_TICKS = 256;
const SEGMENT_SIZE = 256 * 1024;
const CHECKSUM_TICKS = 60;

/** Below this, a keyframe would cost more in bytes than it saves a seek. */
const LIGHTEST_CHAIN = 8 * 1024;

/** Takes all of some steps, and rests between them when that is due. */
export async function runSliced<T>(slicer: TimeSlicer, steps: Steps<T>): Promise<T> {
  for (let step = steps.next(); ; step = steps.next()) {
    if (step.done) return step.value;
    if (slicer.due) await slicer.rest();
  }
}

const ascending = (ids: Iterable<number>): number[] => [...ids].sort((a, b) => a - b);

/**
 * Turns a sequence of worlds into the keyframes and segments of one take. The bytes depend on the worlds alone, not on
 * the order of their nodes nor on which were said to have moved. Calls must not overlap.
 */
export class WorldSegmenter {
  private readonly differ = new NodeDiffer();
  private readonly slicer = new TimeSlicer();
  private readonly nodes = new Map<number, WorldNode>();
  private builder = new SegmentBuilder();

  private deltasMs: number[] = [];
  private checksums: [number, number][] = [];
  private start = { tick: -2, timeMs: 0 };
  private head = this.start;
  /** How much more the segments may weigh before a keyframe is due. */
  private allowance = 0;

  constructor(private readonly onPart: (extent: Extent, body: Uint8Array) => Promise<void>) {}

  /** Adds a later tick. After a gap, the tape goes on from a keyframe. */
  async add({ tick, timeMs, deltaMs, world, moved }: Moment): Promise<void> {
    const follows = tick === this.head.tick + 1;
    if (!follows) {
      await this.seal(true);
      this.nodes.clear();
      for (const [id, node] of world) this.nodes.set(id, node);
      this.head = this.start = { tick, timeMs };
      return this.keyframe();
    }
    if (this.deltasMs.length >= SEGMENT_TICKS || this.builder.size >= SEGMENT_SIZE) {
      await this.seal(false);
      if (this.allowance < 0) await this.keyframe();
    }
    const { builder, nodes, differ } = this;
    const lengthMs = deltaMs ?? Math.max(0, timeMs - this.head.timeMs);
    builder.tick = this.deltasMs.push(lengthMs);
    this.head = { tick, timeMs: this.head.timeMs + lengthMs };
    for (const id of ascending(
      moved === "all" ? new Set([...nodes.keys(), ...world.keys()]) : moved,
    )) {
      const [before, after] = [nodes.get(id), world.get(id)];
      if (before === after) continue;
      if (!after) differ.remove(builder, id);
      else if (before) differ.change(builder, id, before, after);
      else differ.create(builder, id, after);
      if (after) nodes.set(id, after);
      else nodes.delete(id);
    }
    if (tick % CHECKSUM_TICKS === 0) this.checksums.push([builder.tick, checksumOf(nodes)]);
  }

  end(): Promise<void> {
    return this.seal(true);
  }

  private async keyframe(): Promise<void> {
    const builder = new SegmentBuilder();
    for (const id of ascending(this.nodes.keys())) {
      this.differ.create(builder, id, this.nodes.get(id) as WorldNode);
      if (this.slicer.due) await this.slicer.rest();
    }
    const checksums: [number, number][] = [[0, checksumOf(this.nodes)]];
    const { bytes, weight } = await runSliced(
      this.slicer,
      builder.seal({ deltasMs: [], checksums }),
    );
    await this.onPart(this.extent("keyframe", false), bytes);
    this.allowance = Math.max(weight, LIGHTEST_CHAIN) * 2;
  }

  private async seal(last: boolean): Promise<void> {
    const { builder, deltasMs, checksums } = this;
    if (deltasMs.length === 0) return;
    if (last && checksums.at(-1)?.[0] !== builder.tick) {
      checksums.push([builder.tick, checksumOf(this.nodes)]);
    }
    const { bytes, weight } = await runSliced(this.slicer, builder.seal({ deltasMs, checksums }));
    await this.onPart(this.extent("segment", builder.size === 0), bytes);
    if (builder.size > 0) this.allowance -= weight;
    this.builder = new SegmentBuilder(undefined, builder);
    this.deltasMs = [];
    this.checksums = [];
    this.start = this.head;
  }

  private extent(kind: Extent["kind"], empty: boolean): Extent {
    const { start, head } = this;
    const ticks = { fromTick: start.tick, toTick: head.tick };
    return { kind, take: 1, ...ticks, fromMs: start.timeMs, toMs: head.timeMs, empty };
  }
}
