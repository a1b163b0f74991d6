import { DoOverError } from "../errors.js";
import type { TapeFile } from "../tape/file.js";
import { locateError } from "../tape/records.js";
import { TimeSlicer } from "../time-slicer.js";
import { diffValues } from "../world/diff.js";
import type { World } from "../world/node.js";
import { parsePath, type Path } from "../world/path.js";
import { ABSENT, FieldReader } from "./field-reader.js";
import { ticksOf, type TickRange } from "./range.js";
import { SparseWorld } from "./sparse-world.js";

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

export interface ScanOptions extends HistoryOptions {
  /** Hears of ticks that damage has made unreadable. The scan then goes on from the next keyframe. */
  onDamage?(fromTick: number, error: DoOverError): void;
}

/** Shows `visit` the world at each tick of a range. It costs in proportion to what `visit` looks at. */
export async function scanTicks(
  file: TapeFile,
  options: ScanOptions,
  visit: (world: World, tick: number, timeMs: number) => void,
): Promise<void> {
  const timeline = file.timeline(options.take);
  const slicer = new TimeSlicer();
  let sparse = new SparseWorld(file, timeline);
  let readableFrom = 0;
  for (const tick of ticksOf(timeline, options, options.step)) {
    options.signal?.throwIfAborted();
    if (tick < readableFrom) continue;
    try {
      if (!sparse.part || tick > sparse.part.toTick) await sparse.enter(tick);
      sparse.show(tick);
      // Reading a path, and making a value plain, ask a world for nothing but `get`.
      visit(sparse as unknown as World, tick, sparse.timeMs);
    } catch (cause) {
      const error = locateError(cause, sparse.part?.offset ?? 0);
      if (!options.onDamage || !(error instanceof DoOverError) || error.code !== "damaged")
        throw error;
      options.onDamage(tick, error);
      sparse = new SparseWorld(file, timeline);
      const next = timeline.parts.find((part) => part.kind === "keyframe" && part.fromTick > tick);
      readableFrom = next?.fromTick ?? Infinity;
    }
    if (slicer.due) await slicer.rest();
  }
}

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
  const reader = new FieldReader(path, file.contents.header.kind, options.world);
  const samples: Sample[] = [];
  let found = false;
  await scanTicks(file, options, (world, tick, timeMs) => {
    let value = reader.read(world);
    if (value === ABSENT) value = undefined;
    else found = true;
    const last = samples.at(-1);
    const same =
      last &&
      (Object.is(last.value, value) ||
        (typeof value === "object" && diffValues(last.value, value).length === 0));
    if (!same) samples.push({ tick, timeMs, value });
  });
  if (found || samples.length === 0) return samples;
  // A short-lived field may lie wholly between two of the ticks that were looked at.
  if ((options.step ?? 1) > 1) return historyOf(file, field, { ...options, step: 1 });
  throw reader.missing.error();
}
