import { DoOverError } from "../errors.js";
import type { Marker } from "../protocol.js";
import type { TapePart } from "../tape/entries.js";
import { TapeFile } from "../tape/file.js";
import { infoOf, markersOf, type TapeInfo } from "../tape/info.js";
import { WORLD_PATH, isWhole, plainState, plainWorld, statePath } from "../tape/layout.js";
import { toByteSource, type TapeSource } from "../tape/sources.js";
import { Cursor } from "../timeline/cursor.js";
import { diffValues, type Change } from "../world/diff.js";
import { valueAt, type World } from "../world/node.js";
import type { Path } from "../world/path.js";
import { toPlain, type Origins } from "../world/plain.js";
import { collect, copyOf, type CopyOptions } from "./copy.js";
import { historyOf, type HistoryOptions, type Sample } from "./history.js";
import { reportOn, statsOf, type TapeStats, type TickReport } from "./inspect.js";
import { listMessages, type MessageQuery, type TapeMessage } from "./messages.js";
import { listNotes, type EventQuery, type TapeEvent } from "./notes.js";
import { markerNamed, type Position, type TakeOption, type TickRange } from "./range.js";
import { RestorePoints } from "./restore-points.js";
import { walk } from "./walk.js";

export type { TakeOption };

export interface FrameOptions extends TickRange {
  /** Give every `step`th tick, and the last. */
  step?: number;
  /** Give the whole world as `state`. With `restorePointMs`, other ticks than restore points are left out. */
  world?: boolean;
}

export interface Frame<State = unknown> {
  tick: number;
  timeMs: number;
  state: State;
}

/** A saved match. Reading needs none of the game's code, and runs nothing from the file. */
export class Tape {
  readonly info: TapeInfo;
  /** @internal */
  readonly file: TapeFile;
  private cursor: Cursor<TapePart> | undefined;
  private turn: Promise<unknown> = Promise.resolve();

  /** @internal */
  constructor(file: TapeFile) {
    this.file = file;
    this.info = infoOf(file);
  }

  /** For a room, what `state.toJSON()` gave at a tick. For a `Recording`, its world. */
  stateAt<State = unknown>(tick: number, { take }: TakeOption = {}): Promise<State> {
    return this.read(tick, take, (world) => plainState(world, this.info.kind) as State);
  }

  /**
   * The whole world at a tick: for a room, `state` with its unsynced fields, and the game's own. With
   * `restorePointMs`, it is the world at `restorePoint(tick)`.
   */
  async worldAt<Whole = unknown>(tick: number, { take }: TakeOption = {}): Promise<Whole> {
    const whole = await this.restorePoint(tick, { take });
    return this.read(whole, take, (world) => plainWorld(world) as Whole);
  }

  /** The last tick, up to this one, at which the whole world was recorded. Without `restorePointMs`, itself. */
  async restorePoint(tick: number, { take }: TakeOption = {}): Promise<number> {
    const points = new RestorePoints(this.file.timeline(take), (at, use) =>
      this.read(at, take, use),
    );
    return points.before(tick);
  }

  /** What differs between the states at two ticks or, with `world`, between the whole worlds. Items of a list are followed by identity. */
  async diff(
    fromTick: number,
    toTick: number,
    options: TakeOption & { world?: boolean } = {},
  ): Promise<Change[]> {
    const { take, world: whole } = options;
    const { kind } = this.info;
    const origins: Origins = new WeakMap();
    const at = async (tick: number): Promise<unknown> =>
      this.read(whole ? await this.restorePoint(tick, { take }) : tick, take, (world) => {
        const start = valueAt(world, whole ? WORLD_PATH : statePath(kind));
        // In a tape of inputs, an id does not follow an object.
        return toPlain(
          world,
          start,
          !whole && kind === "room",
          kind === "inputs" ? undefined : origins,
        );
      });
    return diffValues(await at(fromTick), await at(toTick), origins);
  }

  /** What happened on the way to a tick: its changes, events, inputs and timings. */
  inspect(tick: number, options: TakeOption & { world?: boolean } = {}): Promise<TickReport> {
    return reportOn(this.file, tick, options.take, (from) => this.diff(from, tick, options));
  }

  /** The first value of a field, such as `ships.s7.cargo`, and then each change to it. */
  history(path: string | Path, options: HistoryOptions = {}): Promise<Sample[]> {
    return historyOf(this.file, path, options);
  }

  /** The state at each tick of a range, made as it is asked for. */
  async *frames<State = unknown>(options: FrameOptions = {}): AsyncGenerator<Frame<State>> {
    for await (const { tick, timeMs, world } of walk(this.file, options, options.step)) {
      if (options.world && !isWhole(world, tick)) continue;
      const state = options.world ? plainWorld(world) : plainState(world, this.info.kind);
      yield { tick, timeMs, state: state as State };
    }
  }

  /** What the game recorded with `event(name, data)`, in order. */
  events(query: EventQuery = {}): Promise<TapeEvent[]> {
    return listNotes(this.file, "event", query);
  }

  /** The messages, joins and other inputs that reached the game, in order. */
  inputs(query: EventQuery = {}): Promise<TapeEvent[]> {
    return listNotes(this.file, "input", query);
  }

  /** What the room broadcast and sent, in order, if it had `recordMessages`. */
  messages(query: MessageQuery = {}): Promise<TapeMessage[]> {
    return listMessages(this.file, query);
  }

  /** Counts of events and inputs, and the time spent in the step and in each span. */
  stats(range: TickRange = {}): Promise<TapeStats> {
    return statsOf(this.file, range);
  }

  /** The markers of a take's history, in order. `info.markers` has those of the surviving take. */
  markers({ take }: TakeOption = {}): Marker[] {
    return markersOf(this.file, take);
  }

  /** The ticks at which the whole world is stored. */
  keyframes({ take }: TakeOption = {}): number[] {
    const keyframes = this.file.timeline(take).parts.filter((part) => part.kind === "keyframe");
    return [...new Set(keyframes.map((part) => part.fromTick))];
  }

  /** The keyframe closest to a tick; the earlier of two that are as close. */
  nearestKeyframe(tick: number, options: TakeOption = {}): number {
    return this.keyframes(options).reduce((best, other) =>
      other <= tick || other - tick < tick - best ? other : best,
    );
  }

  /** The match time of a tick. */
  timeAt(tick: number, { take }: TakeOption = {}): Promise<number> {
    return this.file.timeAt(tick, take);
  }

  /** The last tick at or before a match time, or else the first. */
  async tickAt(timeMs: number, { take }: TakeOption = {}): Promise<number> {
    if (typeof timeMs === "number" && !Number.isNaN(timeMs)) return this.file.tickAt(timeMs, take);
    throw new DoOverError("bad_argument", `A time is a number of milliseconds, not ${timeMs}.`);
  }

  /** The tick of a marker or of `{ timeMs }`. A tick is checked, and given back. */
  async tickOf(position: Position, options: TakeOption = {}): Promise<number> {
    if (typeof position === "string") return markerNamed(this.markers(options), position).tick;
    if (typeof position === "object" && position && "timeMs" in position) {
      return this.tickAt(position.timeMs, options);
    }
    if (typeof position !== "number" || Number.isNaN(position)) {
      const message = `A position is a tick, a marker's label or { timeMs }, not ${String(position)}.`;
      throw new DoOverError("bad_argument", message);
    }
    this.file.timeline(options.take).locate(position);
    return position;
  }

  /** The bytes of a new tape: some ticks of one take, whole or as a public or a player's copy. */
  copy(options: CopyOptions = {}): Promise<Uint8Array> {
    return collect(this.copyChunks(options));
  }

  /** As `copy`, piece by piece, for a tape too long to keep in memory. */
  copyChunks(options: CopyOptions = {}): AsyncGenerator<Uint8Array> {
    return copyOf(this.file, options);
  }

  /**
   * Takes in what has been written since the tape was opened, and says whether there was anything.
   * @internal
   */
  async grow(source: TapeSource): Promise<boolean> {
    const bytes = await toByteSource(source);
    if (bytes.size <= this.info.bytes) return false;
    await this.file.grow(bytes);
    Object.assign(this.info, infoOf(this.file));
    return true;
  }

  /**
   * Shows `use` the recorded world at a tick. Reads share one cursor, and so run one at a time.
   * @internal
   */
  read<T>(
    tick: number,
    take: number | undefined,
    use: (world: World, cursor: Cursor<TapePart>) => T,
  ): Promise<T> {
    const result = this.turn.then(async () => {
      const timeline = this.file.timeline(take);
      if (this.cursor?.timeline !== timeline) this.cursor = new Cursor(timeline);
      await this.file.seek(this.cursor, tick);
      return use(this.cursor.world, this.cursor);
    });
    this.turn = result.catch(() => undefined);
    return result;
  }
}

/** Opens a tape from a path, a URL, bytes, a Blob or a stream. Ticks are read as they are needed. */
export async function openTape(source: TapeSource): Promise<Tape> {
  return new Tape(await TapeFile.open(await toByteSource(source)));
}
