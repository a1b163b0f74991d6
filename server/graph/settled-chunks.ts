import type { Steps } from "../../shared/steps.js";
import { SegmentBuilder, type SegmentTimes } from "../../shared/timeline/builder.js";
import type { NodeType } from "../../shared/world/node.js";
import { isSnapshot } from "./snapshots.js";
import type { Tracker, TypedShadow } from "./tracker.js";

const CELLS_PER_NODE = 4;

const cellsOf = ({ adapter, size, memo }: Tracker): number =>
  CELLS_PER_NODE + (adapter.type.kind === "typed" ? (memo as TypedShadow).bytes.length / 8 : size);

/** It is still or frozen, and neither a rewind nor a commit's warnings need to look at it. */
function canSettle(tracker: Tracker): boolean {
  const { adapter, object } = tracker;
  if (!tracker.isSkipped || tracker.secret || tracker.rules || tracker.succession) return false;
  if (adapter.type.kind === "opaque") return typeof object === "function";
  return !adapter.drifts && !(adapter.type.kind === "typed" && isSnapshot(object));
}

/** Still or frozen objects that are encoded once, for every keyframe until one of them changes. */
export class Chunk {
  /** About how many values one holds. An edit costs a seek or a keyframe this many. */
  static cells = 8192;
  /** None of its objects has changed or left, so their shadows are what it holds. */
  isIntact = true;
  /** The texts and the opaque objects in it, for which a restore may have substitutes. */
  readonly mentions = new Set<unknown>();
  readonly types = new Set<NodeType>();
  readonly weight: number;
  /** Once it is sealed: its bytes, within the latest keyframe that has it. */
  encoded: SegmentBuilder | Uint8Array;

  constructor(
    public members: readonly Tracker[],
    private readonly onSpoiled: () => void,
  ) {
    const builder = (this.encoded = new SegmentBuilder());
    for (const tracker of members) {
      tracker.chunk = this;
      const node = tracker.node();
      builder.create(tracker.id, node);
      this.types.add(node.type);
      if (node.type.kind === "typed") continue;
      for (const key of node.keys) this.mention(key);
      for (const value of node.values) this.mention(value);
    }
    this.weight = builder.weight;
  }

  spoil(): void {
    this.isIntact = false;
    this.onSpoiled();
  }

  private mention(value: unknown): void {
    if (typeof value === "string") this.mentions.add(value);
    else if ((value as Partial<Tracker> | undefined)?.adapter?.type.kind === "opaque")
      this.mentions.add((value as Tracker).object);
  }
}

/** Seals a log with chunks after its operations, and says where each of them lies. */
export function* sealWithChunks(
  builder: SegmentBuilder,
  times: SegmentTimes,
  chunks: readonly Chunk[],
): Steps<{ bytes: Uint8Array; places: Map<Chunk, [start: number, end: number]> }> {
  const pieces: Uint8Array[] = [];
  for (const { encoded } of chunks)
    pieces.push(encoded instanceof SegmentBuilder ? yield* encoded.sealChunk() : encoded);
  const { bytes, chunksAt } = yield* builder.seal(times, pieces);
  const places = new Map<Chunk, [number, number]>();
  let start = chunksAt;
  for (const [i, chunk] of chunks.entries()) {
    const end = start + pieces[i].length;
    places.set(chunk, [start, end]);
    chunk.encoded = bytes.subarray(start, end);
    start = end;
  }
  return { bytes, places };
}

/** Divides a world's objects into chunks of settled ones, and the rest. A small world has no chunks. */
export class SettledChunks {
  list: readonly Chunk[] = [];
  private rest: Set<Tracker> | undefined;
  private hasSpoiled = false;

  constructor(private readonly live: ReadonlySet<Tracker>) {}

  /** The trackers that are in no chunk. */
  get unsettled(): ReadonlySet<Tracker> {
    return this.rest ?? this.live;
  }

  enter(tracker: Tracker): void {
    this.rest?.add(tracker);
  }

  leave(tracker: Tracker): void {
    this.rest?.delete(tracker);
    tracker.chunk?.spoil();
    tracker.chunk = undefined;
  }

  /** Gives the objects of all other chunks back to the rest. */
  keepOnly(kept: ReadonlySet<Chunk> | undefined): void {
    for (const chunk of this.list) if (!kept?.has(chunk)) chunk.spoil();
    this.dropSpoiled();
  }

  clear(): void {
    this.keepOnly(undefined);
    this.rest = undefined;
  }

  /** Makes as many full chunks as it can. */
  form(): void {
    this.dropSpoiled();
    const formed: Chunk[] = [];
    const add = (members: Tracker[]): number => formed.push(new Chunk(members, this.onSpoiled));
    let members: Tracker[] = [];
    let cells = 0;
    for (const tracker of this.unsettled) {
      if (!canSettle(tracker)) continue;
      const own = cellsOf(tracker);
      if (own >= Chunk.cells) add([tracker]);
      else if (members.push(tracker) && (cells += own) >= Chunk.cells) {
        add(members);
        [members, cells] = [[], 0];
      }
    }
    if (formed.length === 0) return;
    this.rest = new Set([...this.unsettled].filter(({ chunk }) => !chunk));
    this.list = [...this.list, ...formed];
  }

  /** Gives the objects of spoiled chunks back to the rest. */
  dropSpoiled(): void {
    if (!this.hasSpoiled) return;
    this.hasSpoiled = false;
    for (const chunk of this.list) {
      if (chunk.isIntact) continue;
      for (const tracker of chunk.members) {
        if (tracker.chunk !== chunk) continue;
        tracker.chunk = undefined;
        this.rest?.add(tracker);
      }
      // The window's keyframes still know the chunk.
      chunk.members = [];
      chunk.mentions.clear();
    }
    this.list = this.list.filter(({ isIntact }) => isIntact);
  }

  private readonly onSpoiled = (): void => void (this.hasSpoiled = true);
}
