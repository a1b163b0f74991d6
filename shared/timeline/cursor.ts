import { malformed } from "../bytes.js";
import { limits } from "../limits.js";
import type { World, WorldNode } from "../world/node.js";
import type { Segment } from "./segment.js";
import { continues, timeOfTick, type Part, type Timeline } from "./timeline.js";
import { changesBetween, nodeAt, restAfter } from "./track.js";

/** A segment that the cursor has entered, with what it needs to go back through it. */
interface Step<P> {
  readonly part: P;
  readonly segment: Segment;
  readonly before: Map<number, WorldNode | undefined>;
  /** The tick reached, counted within the segment. */
  at: number;
}

/** How to reach a tick: keep some of the trail, or start afresh, then go through `parts`. */
interface Route<P> {
  readonly keep: number;
  readonly parts: P[];
}

const LONGEST_TRAIL = 8;
const LONGEST_WALK = 3;

/** The ids of the nodes that a move created, changed or removed. After a jump: all of them. */
export type Moved = Set<number> | "all";

/** The recorded world at one tick. A small move costs in proportion to what changed. */
export class Cursor<P extends Part> {
  tick = -1;
  timeMs = 0;
  private nodes = new Map<number, WorldNode>();
  private trail: Step<P>[] = [];
  /** The bulk of the segments entered since the last jump, which is what checks a world's size. */
  private walked = 0;

  constructor(readonly timeline: Timeline<P>) {}

  /** Changed in place by a move. Its nodes never are. */
  get world(): World {
    return this.nodes;
  }

  /** The length of the tick that the cursor is at, if it came there through a segment. */
  get deltaMs(): number | undefined {
    const step = this.trail[this.trail.length - 1];
    return step?.at > 0 ? step.segment.deltasMs[step.at] : undefined;
  }

  /** The checksum that was recorded for this tick, if one was. */
  get checksum(): number | undefined {
    const step = this.trail[this.trail.length - 1];
    return step?.segment.checksums.get(step.at);
  }

  /** The parts that a seek from here to `tick` will ask for. */
  needs(tick: number): P[] {
    return this.route(tick).parts;
  }

  seek(tick: number, load: (part: P) => Segment): Moved {
    const { keep, parts } = this.route(tick);
    const moved = new Set<number>();
    try {
      if (keep === 0) this.jump(parts, tick, load);
      else this.walk(keep, parts, tick, load, moved);
    } catch (error) {
      this.trail = [];
      this.tick = -1;
      throw error;
    }
    const { part, segment } = this.trail[this.trail.length - 1];
    this.tick = tick;
    this.timeMs = timeOfTick(part, segment.deltasMs, tick);
    return keep === 0 ? "all" : moved;
  }

  private route(tick: number): Route<P> {
    const { parts } = this.timeline;
    const index = this.timeline.locate(tick);
    const target = parts[index];
    const holds = ({ part }: Step<P>): boolean =>
      part.take === target.take && part.fromTick <= tick && tick <= part.toTick;
    const keep = this.trail.findLastIndex(holds) + 1;
    if (keep > 0) return { keep, parts: [] };

    const from = this.trail[this.trail.length - 1]?.part;
    const mayWalk = this.walked < limits.readingBytes / 4;
    if (mayWalk && from?.take === target.take && from.toTick < tick) {
      const ahead: P[] = [];
      for (let i = index; ahead.length <= LONGEST_WALK && continues(parts[i], parts[i - 1]); i--) {
        if (parts[i].kind === "segment") ahead.unshift(parts[i]);
        if (parts[i].fromTick === from.toTick) return { keep: this.trail.length, parts: ahead };
      }
    }
    const chain = parts.slice(this.timeline.keyframeBefore(index), index);
    return { keep: 0, parts: [...chain.filter((part) => !part.empty), target] };
  }

  private jump(parts: P[], tick: number, load: (part: P) => Segment): void {
    const nodes = (this.nodes = new Map());
    const owned = new Set<WorldNode>();
    this.walked = 0;
    this.trail = [];
    for (const part of parts) {
      const segment = checked(part, load(part));
      const isLast = part === parts[parts.length - 1];
      if (isLast) this.trail.push({ part, segment, before: new Map(), at: 0 });
      if (isLast && part.kind === "segment") return this.moveWithin(this.trail[0], tick);
      for (const [id, track] of segment.tracks) {
        this.put(
          id,
          nodeAt(nodes.get(id), track, part.toTick - part.fromTick, segment.read, owned),
        );
      }
    }
  }

  private walk(
    keep: number,
    parts: P[],
    tick: number,
    load: (part: P) => Segment,
    moved: Set<number>,
  ): void {
    const { trail } = this;
    for (const { before } of trail.splice(keep).reverse()) {
      for (const [id, node] of before) this.put(id, node, moved);
    }
    this.moveWithin(trail[keep - 1], tick, moved);
    for (const part of parts) {
      trail.push({ part, segment: checked(part, load(part)), before: new Map(), at: 0 });
      this.walked += trail[trail.length - 1].segment.bulk;
      this.moveWithin(trail[trail.length - 1], tick, moved);
    }
    const bytes = (): number => trail.reduce((sum, step) => sum + step.segment.byteLength, 0);
    while (trail.length > LONGEST_TRAIL || (trail.length > 1 && bytes() > limits.cacheBytes)) {
      trail.shift();
    }
  }

  private moveWithin(step: Step<P>, tick: number, moved?: Set<number>): void {
    const { part, segment, before } = step;
    const at = Math.min(tick, part.toTick) - part.fromTick;
    if (at === step.at) return;
    const [from, to] = at < step.at ? [at, step.at] : [step.at, at];
    for (const [id, track] of segment.tracks) {
      if (!changesBetween(track, from, to)) continue;
      if (!before.has(id)) before.set(id, this.nodes.get(id));
      const rest = at > step.at ? restAfter(track, step.at) : undefined;
      const base = rest ? this.nodes.get(id) : before.get(id);
      this.put(id, nodeAt(base, rest ?? track, at, segment.read), moved);
    }
    step.at = at;
  }

  private put(id: number, node: WorldNode | undefined, moved?: Set<number>): void {
    if (node) this.nodes.set(id, node);
    else this.nodes.delete(id);
    moved?.add(id);
    if (this.nodes.size > limits.objects * 2) throw malformed("it holds too many objects");
  }
}

function checked(part: Part, segment: Segment): Segment {
  if (segment.ticks >= part.toTick - part.fromTick) return segment;
  throw malformed(`the segment after tick ${part.fromTick} has too few ticks`);
}
