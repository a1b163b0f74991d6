import { Cursor } from "../timeline/cursor.js";
import { diffValues, type Change } from "../world/diff.js";
import type { World } from "../world/node.js";
import type { TapePart } from "./entries.js";
import { TapeFile } from "./file.js";
import { infoOf, type TapeInfo } from "./info.js";
import { plainState, plainWorld } from "./layout.js";
import { toByteSource, type TapeSource } from "./sources.js";

export interface TakeOption {
  /** A discarded take to read instead of the surviving one. */
  take?: number;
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

  /** The whole world at a tick: for a room, `state` with its unsynced fields, and the game's own. */
  worldAt<Whole = unknown>(tick: number, { take }: TakeOption = {}): Promise<Whole> {
    return this.read(tick, take, (world) => plainWorld(world) as Whole);
  }

  /** What differs between the states at two ticks or, with `world`, between the whole worlds. */
  async diff(
    fromTick: number,
    toTick: number,
    options: TakeOption & { world?: boolean } = {},
  ): Promise<Change[]> {
    const at = (tick: number): Promise<unknown> =>
      options.world ? this.worldAt(tick, options) : this.stateAt(tick, options);
    return diffValues(await at(fromTick), await at(toTick));
  }

  /**
   * Shows `use` the recorded world at a tick. Reads share one cursor, and so take turns.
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
