import type { Mismatch, Nodes } from "../../../shared/world/mismatch.js";
import { snapshotOf } from "../../graph/live-world.js";
import type { CheckedRoom, Position } from "./checked-room.js";
import type { Outside, OutsideState, Suspect } from "./outside-state.js";
import type { Difference, Escape } from "./types.js";

/** A variable can be written once the game has used it, and writing one may lead the game to the next. */
const MOST_REHEARSALS = 4;

/** A rewind after which the same inputs gave another match. */
export interface Case {
  target: Position;
  /** The ticks at which runs are compared. The last is the head's. */
  ticks: number[];
  /** How things outside the world were at the target, and how the rewind left them. */
  was: Outside;
  left: Outside;
  suspects: Suspect[];
}

export interface Verdict {
  /** Those that make a difference, each with that difference. */
  causes: Map<Suspect, Difference>;
  /** Two runs differ even with every suspect put back. These calls were made on the way there. */
  remainder: { difference: Difference; calls: Escape[] } | undefined;
}

/**
 * Finds which suspects make a difference. It runs the ticks with all of them put back to how they were
 * at the target, and compares that with runs in which some are left as a real rewind leaves them.
 */
export class Experiment {
  private readonly control = new Map<number, Nodes>();
  private lastTick: number;

  constructor(
    private readonly room: CheckedRoom,
    private readonly outside: OutsideState,
    private readonly about: Case,
  ) {
    this.lastTick = about.ticks.at(-1) ?? 0;
  }

  /** It leaves the room at the head, with everything as if there had been no rewind. */
  async run(): Promise<Verdict> {
    const { room, outside, about } = this;
    const { writer } = outside.hidden;
    const { threw } = room;
    for (let i = 0, writable = -1; i < MOST_REHEARSALS && writer.writable > writable; i++) {
      writable = writer.writable;
      await this.trial([], (tick) => this.keepAsControl(tick));
    }
    const difference = await this.differenceLeaving([]);
    const remainder = difference && { difference, calls: [...room.watch.heardLately] };
    const headTick = this.lastTick;
    if (difference) this.lastTick = difference.tick - 1;
    const causes = new Map(await this.causesAmong(about.suspects));
    this.lastTick = headTick;
    await this.trial([], () => undefined);
    writer.giveUp();
    room.threw = threw;
    return { causes, remainder };
  }

  private async causesAmong(suspects: Suspect[]): Promise<[Suspect, Difference][]> {
    const difference = suspects.length > 0 && (await this.differenceLeaving(suspects));
    if (!difference) return [];
    if (suspects.length === 1) return [[suspects[0], difference]];
    const half = suspects.length >> 1;
    const first = await this.causesAmong(suspects.slice(0, half));
    const causes = [...first, ...(await this.causesAmong(suspects.slice(half)))];
    if (causes.length > 0) return causes;
    // It takes several of them together.
    let needed = suspects;
    for (const suspect of suspects) {
      const others = needed.filter((other) => other !== suspect);
      if (await this.differenceLeaving(others)) needed = others;
    }
    return needed.map((suspect) => [suspect, difference]);
  }

  private keepAsControl(tick: number): undefined {
    const { live } = this.room;
    if (live) this.control.set(tick, snapshotOf(live.journal, this.control.get(tick - 1)));
  }

  private differenceLeaving(stale: Suspect[]): Promise<Difference | undefined> {
    return this.trial(stale, (tick) => {
      const expected = this.control.get(tick);
      return expected && this.room.mismatch(expected);
    });
  }

  private async trial(
    stale: Suspect[],
    look: (tick: number) => Mismatch | undefined,
  ): Promise<Difference | undefined> {
    const { room, outside } = this;
    const { target, ticks, was, left } = this.about;
    if (room.failure || room.headless.disposed || !room.live) return undefined;
    await room.goBack(target);
    outside.putBack(left, outside.read(), () => true);
    outside.putBack(was, left, (suspect) => !stale.includes(suspect));
    room.watch.heardLately.clear();
    for (let tick = target.tick + 1; tick <= this.lastTick; tick++) {
      await room.play(tick, true);
      outside.hidden.writer.collect();
      const found = ticks.includes(tick) ? look(tick) : undefined;
      if (found) return { kind: "rerun", tick, rewoundTo: target.tick, ...found };
    }
    return undefined;
  }
}
