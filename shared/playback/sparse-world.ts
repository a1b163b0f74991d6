import type { TapePart } from "../tape/entries.js";
import type { TapeFile } from "../tape/file.js";
import type { Segment } from "../timeline/segment.js";
import { timeOfTick, type Timeline } from "../timeline/timeline.js";
import { changesBetween, nodeAt } from "../timeline/track.js";
import type { WorldNode } from "../world/node.js";

/** A world that only moves forward, and works out only the nodes that are asked for. */
export class SparseWorld {
  timeMs = 0;
  private index = -1;
  private at = 0;
  /** The segments from a keyframe up to the one that holds the tick. */
  private chain: Segment[] = [];
  /** Each node that was asked for, after `applied` segments of the chain. */
  private readonly bases = new Map<number, { applied: number; node: WorldNode | undefined }>();

  /** Each node as it was last given within this segment. */
  private readonly given = new Map<number, { at: number; node: WorldNode | undefined }>();

  constructor(
    private readonly file: TapeFile,
    private readonly timeline: Timeline<TapePart>,
  ) {}

  get part(): TapePart | undefined {
    return this.timeline.parts[this.index];
  }

  async enter(tick: number): Promise<void> {
    const index = this.timeline.locate(tick);
    this.given.clear();
    const keyframe = this.timeline.keyframeBefore(index);
    if (keyframe > this.index) {
      this.chain = [];
      this.bases.clear();
    }
    const passed = this.timeline.parts.slice(Math.max(keyframe, this.index + 1), index);
    const parts = [...passed.filter((part) => !part.empty), this.timeline.parts[index]];
    for (const segment of await this.file.load(parts)) this.chain.push(segment);
    this.index = index;
  }

  show(tick: number): void {
    const part = this.part as TapePart;
    this.at = tick - part.fromTick;
    this.timeMs = timeOfTick(part, this.chain[this.chain.length - 1].deltasMs, tick);
  }

  get(id: number): WorldNode | undefined {
    const track = this.chain[this.chain.length - 1].tracks.get(id);
    let given = this.given.get(id);
    if (!given || (track && changesBetween(track, given.at, this.at)))
      this.given.set(id, (given = { at: this.at, node: this.make(id) }));
    return given.node;
  }

  private make(id: number): WorldNode | undefined {
    const after = (node: WorldNode | undefined, from: Segment, at: number): typeof node => {
      const track = from.tracks.get(id);
      return track ? nodeAt(node, track, at, from.read) : node;
    };
    let base = this.bases.get(id);
    if (!base) this.bases.set(id, (base = { applied: 0, node: undefined }));
    for (; base.applied < this.chain.length - 1; base.applied++) {
      const segment = this.chain[base.applied];
      base.node = after(base.node, segment, segment.ticks);
    }
    return after(base.node, this.chain[base.applied], this.at);
  }
}
