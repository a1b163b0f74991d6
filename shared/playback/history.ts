import { DoOverError } from "../errors.js";
import type { TapePart } from "../tape/entries.js";
import type { TapeFile } from "../tape/file.js";
import { WORLD_PATH, statePath } from "../tape/layout.js";
import { locateError } from "../tape/records.js";
import type { Segment } from "../timeline/segment.js";
import { timeOfTick, type Timeline } from "../timeline/timeline.js";
import { nodeAt } from "../timeline/track.js";
import { diffValues } from "../world/diff.js";
import { Ref, isKeyed, nodeOf, valueAt } from "../world/node.js";
import type { Value, World, WorldNode } from "../world/node.js";
import { parsePath, type Path } from "../world/path.js";
import { toPlain } from "../world/plain.js";
import { TimeSlicer } from "../time-slicer.js";
import { MissingPath } from "./missing-path.js";
import { ticksOf, type TickRange } from "./range.js";

export interface HistoryOptions extends TickRange {
  /** Look at every `step`th tick, and at the last. */
  step?: number;
  /** The path starts from the whole world, not from the state. */
  world?: boolean;
  signal?: AbortSignal;
}

/** What a field became at a tick. It is `undefined` while the field does not exist. */
export interface Sample {
  tick: number;
  timeMs: number;
  value: unknown;
}

/** A world that only moves forward, and works out only the nodes that are asked for. */
class SparseWorld {
  timeMs = 0;
  private index = -1;
  private at = 0;
  /** The segments from a keyframe up to the one that holds the tick. */
  private chain: Segment[] = [];
  /** Each node that was asked for, after `applied` segments of the chain. */
  private readonly bases = new Map<number, { applied: number; node: WorldNode | undefined }>();

  constructor(
    private readonly file: TapeFile,
    private readonly timeline: Timeline<TapePart>,
  ) {}

  get part(): TapePart | undefined {
    return this.timeline.parts[this.index];
  }

  async enter(tick: number): Promise<void> {
    const index = this.timeline.locate(tick);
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

/** The keys of a node as a path spells them, by position. Hidden positions are left undefined. */
function keyAt(node: WorldNode, position: number, syncedOnly: boolean): string | undefined {
  const { kind, props, fields = [] } = node.type;
  const index = position - (props ? 1 : 0);
  if (index < 0 || kind === "date" || kind === "opaque") return undefined;
  if (syncedOnly && kind === "schema" && position >= fields.length) return undefined;
  if (!isKeyed(kind)) return String(index);
  const key = node.keys[position];
  return key instanceof Ref || key === null ? `#${index}` : String(key);
}

function positionOf(node: WorldNode, key: string, syncedOnly: boolean): number {
  const { keys, values, type } = node;
  const guess = isKeyed(type.kind) ? keys.indexOf(key) : Number(key) + (type.props ? 1 : 0);
  if (guess in values && keyAt(node, guess, syncedOnly) === key) return guess;
  return type.kind === "map" ? keys.findIndex((_, i) => keyAt(node, i, syncedOnly) === key) : -1;
}

const ABSENT = Symbol("absent");

/** The first value of a field in a range, and each later one that differs from the one before. */
export async function historyOf(
  file: TapeFile,
  field: string | Path,
  options: HistoryOptions,
): Promise<Sample[]> {
  if (typeof field !== "string" && !Array.isArray(field)) {
    const message = `A path is text such as "ships.s7.x", or a list of keys, not ${String(field)}.`;
    throw new DoOverError("bad_argument", message);
  }
  const path = typeof field === "string" ? parsePath(field) : field.map(String);
  const { kind } = file.contents.header;
  const syncedOnly = kind === "room" && !options.world;
  const start = options.world ? WORLD_PATH : statePath(kind);
  const timeline = file.timeline(options.take);
  const sparse = new SparseWorld(file, timeline);
  // Reading a path, and making a value plain, ask a world for nothing but `get`.
  const world = sparse as unknown as World;
  const missing = new MissingPath(path);

  const read = (): unknown => {
    let value: Value = valueAt(world, start);
    for (const [depth, key] of path.entries()) {
      const node = nodeOf(world, value);
      const position = node ? positionOf(node, key, syncedOnly) : -1;
      if (!node || position < 0) {
        missing.missed(depth, function* () {
          for (let i = 0; node && i < node.values.length; i++) {
            const held = keyAt(node, i, syncedOnly);
            if (held !== undefined) yield held;
          }
        });
        return ABSENT;
      }
      value = node.values[position];
    }
    return toPlain(world, value, syncedOnly);
  };

  const samples: Sample[] = [];
  const slicer = new TimeSlicer();
  let found = false;
  for (const tick of ticksOf(timeline, options, options.step)) {
    options.signal?.throwIfAborted();
    if (!sparse.part || tick > sparse.part.toTick) await sparse.enter(tick);
    sparse.show(tick);
    let value: unknown;
    try {
      value = read();
    } catch (error) {
      throw locateError(error, sparse.part?.offset ?? 0);
    }
    if (value === ABSENT) value = undefined;
    else found = true;
    const last = samples.at(-1);
    const same =
      last &&
      (Object.is(last.value, value) ||
        (typeof value === "object" && diffValues(last.value, value).length === 0));
    if (!same) samples.push({ tick, timeMs: sparse.timeMs, value });
    if (slicer.due) await slicer.rest();
  }
  if (found || samples.length === 0) return samples;
  // A short-lived field may lie wholly between two of the ticks that were looked at.
  if ((options.step ?? 1) > 1) return historyOf(file, field, { ...options, step: 1 });
  throw missing.error();
}
