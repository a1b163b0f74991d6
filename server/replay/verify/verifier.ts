import type { Room } from "@colyseus/core";
import type { Nodes } from "../../../shared/world/mismatch.js";
import { snapshotOf } from "../../graph/live-world.js";
import type { LiveHistory } from "../../history/live-history.js";
import { randomAt } from "../../time/random.js";
import type { CheckedRoom, Position } from "./checked-room.js";
import { Experiment, type Verdict } from "./experiment.js";
import { Inventory } from "./inventory.js";
import type { Outside, OutsideState, Suspect } from "./outside-state.js";
import { SharedObjects } from "./shared-objects.js";
import type { Difference, Variable, VerifySettings } from "./types.js";

/** The longest rewind but one, which bounds how many copies of the world are kept. */
const REACH_TICKS = 120;
/** What reading variables may cost for each tick, in objects. A large game's are read less often. */
const READING_BUDGET = 600;
const LONGEST_UNREAD_TICKS = 20;
const MOST_EXPERIMENTS = 12;

/** The room after one tick of the check. */
interface Beat extends Position {
  world: Nodes;
  /** A rewind goes only to a tick at which this was read. */
  outside?: Outside;
}

const canCommit = (live: LiveHistory, { recordedTick }: Beat): boolean =>
  recordedTick >= live.oldestTick && live.restorePointBefore(recordedTick) === recordedTick;

/** Plays a room, and again and again rewinds it and runs the same ticks a second time. */
export class RewindVerifier<R extends Room> {
  ticks = 0;
  rewinds = 0;
  firstWorld: Nodes | undefined;
  /** The first. */
  difference: Difference | null = null;
  readonly causes: Verdict["causes"] = new Map();
  /** A difference that none of the suspects accounts for. The check ends there. */
  unexplained: Verdict["remainder"];
  readonly shared = new SharedObjects();
  readonly inventory = new Inventory();
  /** Those that a rewind may go back to, and then the head. The first may be much older than the rest. */
  private beats: Beat[] = [];
  /** What must be the same at both ends of a rewind. */
  private stretch: unknown[] = [];
  private lastRead: (Beat & { live: LiveHistory }) | undefined;
  /** The variables for whose change a rewind has been made. */
  private readonly tried = new Set<Variable>();
  private lookedBeforeStepAt = -Infinity;
  private draws = 0;
  private experiments = 0;

  constructor(
    private readonly room: CheckedRoom<R>,
    private readonly outside: OutsideState,
    private readonly settings: VerifySettings<R>,
  ) {}

  private get stopped(): boolean {
    return this.unexplained !== undefined || this.room.isBroken;
  }

  async run(): Promise<void> {
    const { room, settings } = this;
    // This finds the id libraries, before `onCreate` can call one.
    this.outside.read();
    await room.create();
    await this.keep(true);
    this.firstWorld = this.beats[0]?.world;
    await room.seat();
    await this.keep(true);
    for (let tick = 1; tick <= settings.ticks && !this.stopped; tick++) {
      await room.play(tick, false, () => this.lookBeforeStep());
      this.ticks = tick;

      const isLast = tick === settings.ticks || (await room.driver.interruptsAfter(tick));
      const owed = Math[isLast ? "ceil" : "floor"]((tick * settings.rewinds) / settings.ticks);
      await this.keep(isLast);
      while (this.rewinds < owed && (await this.rewindTo(this.randomTarget()))) this.rewinds++;
      // What a rewind has missed may show only much later, as in the score at the end of a round.
      if (isLast) await this.rewindTo(this.targets()[0]);
    }
    if (room.live) this.inventory.add(room.live.journal);
  }

  /** Remembers the head, having checked what was claimed of it. */
  private async keep(mustRead: boolean): Promise<void> {
    const { room } = this;
    const { live, headless, driver, tick } = room;
    if (!live) return void (this.beats = []);
    const last = this.beats.at(-1);
    const beat: Beat = { ...room.position, world: snapshotOf(live.journal, last?.world) };
    if (last) this.shared.compare(live.journal, last.world, beat.world);
    headless.parts.lifecycle.capture("thorough");
    if (live.headTick !== beat.recordedTick) this.giveUp(this.compare("still", beat, null));
    // The first scan after a thorough one still compares what is still, which would hide a wrong claim in the next step.
    headless.parts.lifecycle.capture("change");
    if (tick % REACH_TICKS === 0) this.inventory.add(live.journal);

    if (!this.isSameStretch()) this.beats = [];
    this.stretch = this.stretchNow();
    driver.interrupted = false;
    if (this.beats.push(beat) > REACH_TICKS + 2)
      this.beats.splice(isTarget(this.beats[0]) ? 1 : 0, 1);
    if (!this.stopped && (mustRead || this.isReadingDue(beat))) await this.readOutside(beat, live);
  }

  private get ticksBetweenReadings(): number {
    const { ticks, rewinds } = this.settings;
    return Math.min(Math.floor(this.outside.hidden.cost / READING_BUDGET), ticks / rewinds / 2);
  }

  private isReadingDue({ tick, inputs }: Beat): boolean {
    const unread = tick - (this.lastRead?.tick ?? 0);
    const isDue = unread >= this.ticksBetweenReadings || !this.beats.some(isTarget);
    return (isDue && inputs !== undefined) || unread >= LONGEST_UNREAD_TICKS;
  }

  /** A queue that messages fill and the step empties is empty at every tick, but not when a host pauses. */
  private async lookBeforeStep(): Promise<boolean> {
    const { room, outside, tried } = this;
    const target = this.targets().at(-1);
    const isDue = room.tick - this.lookedBeforeStepAt >= this.ticksBetweenReadings;
    if (!target?.outside || !isDue || !this.isSameStretch()) return false;
    this.lookedBeforeStepAt = room.tick;
    const changed = outside
      .changed(target.outside, outside.read())
      .filter((one) => !tried.has(one));
    for (const variable of changed) tried.add(variable);
    return changed.length > 0 && this.rewindTo(target);
  }

  /** A do-over across a change in any of these is not meant to give the same match. */
  private stretchNow(): unknown[] {
    const { live, commits, headless } = this.room;
    const present = headless.room.clients.map((client) => client.sessionId);
    return [live, (live?.take ?? 0) - commits, live?.barrier, present.join()];
  }

  private isSameStretch(): boolean {
    const { interrupted } = this.room.driver;
    return !interrupted && this.stretchNow().every((one, i) => one === this.stretch[i]);
  }

  /** The first time that a variable is seen to change, it goes back to see whether that is undone. */
  private async readOutside(beat: Beat, live: LiveHistory): Promise<void> {
    const { outside, lastRead, tried } = this;
    beat.outside = outside.read();
    this.lastRead = Object.assign(beat, { live });
    if (!lastRead?.outside || lastRead.live !== live) return;
    const was = lastRead.outside;
    const changed = outside.changed(was, beat.outside).filter((one) => !tried.has(one));
    if (this.targets().includes(lastRead)) {
      for (const variable of changed) tried.add(variable);
      if (changed.length > 0) await this.rewindTo(lastRead);
    } else if (changed.some((one) => !outside.unrewound.has(one))) {
      if (canCommit(live, lastRead) && lastRead.recordedTick < live.headTick)
        outside.suspects(was, await this.room.showing(lastRead, () => outside.read()));
    }
  }

  private targets(): Beat[] {
    const { live } = this.room;
    return this.beats
      .slice(0, -1)
      .filter((beat) => isTarget(beat) && live && canCommit(live, beat));
  }

  private randomTarget(): Beat | undefined {
    const near = this.targets().filter(({ tick }) => tick >= this.room.tick - REACH_TICKS);
    const back = Math.floor(randomAt(this.settings.seed + 2, this.draws++) ** 2 * near.length);
    return near[near.length - 1 - back];
  }

  /** Says whether there was anywhere to go back to. */
  private async rewindTo(target: Beat | undefined): Promise<boolean> {
    const { room, outside, causes } = this;
    if (!target?.outside || this.stopped) return false;
    const was = target.outside;
    const later = this.beats.slice(this.beats.indexOf(target) + 1);
    await room.goBack(target);
    const left = outside.read();
    const suspects = outside.suspects(was, left);
    this.giveUp(this.compare("restore", target, target.tick));
    // It goes on as if what has been found were mended, to find the rest in the same run.
    if (causes.size > 0) outside.putBack(was, left, (suspect) => causes.has(suspect));
    const difference = await this.runAgain(target, later);
    if (!difference) return true;
    this.difference ??= difference;
    const ticks = later.map(({ tick }) => tick);
    const { writable } = outside.hidden.writer;
    const verdict = await new Experiment(room, outside, {
      target,
      ticks,
      was,
      left,
      suspects,
    }).run();
    // A new closure has its own copy of a known variable, which could not be written before.
    const isOldNews = causes.size > 0 && outside.hidden.writer.writable > writable;
    this.accept(verdict, difference, isOldNews);
    this.beats = [];
    this.lastRead = undefined;
    await this.keep(true);
    return true;
  }

  private async runAgain(target: Beat, later: Beat[]): Promise<Difference | undefined> {
    const { room } = this;
    for (const beat of later) {
      while (room.tick < beat.tick && !this.stopped) await room.play(room.tick + 1, true);
      if (this.unexplained || room.failure) return undefined;
      beat.recordedTick = room.position.recordedTick;
      const difference = this.compare("rerun", { ...beat, tick: room.tick }, target.tick);
      if (difference || room.isBroken) return difference;
      // The objects and closures of the first run are gone.
      beat.outside &&= this.outside.read();
    }
    return undefined;
  }

  private accept({ causes, remainder }: Verdict, difference: Difference, isOldNews: boolean): void {
    const isNew = ([suspect]: [Suspect, Difference]): boolean => !this.causes.has(suspect);
    const found = [...causes].filter(isNew).sort(([, a], [, b]) => a.tick - b.tick);
    for (const [suspect, own] of found) this.causes.set(suspect, own);
    if (found.length === 1 && !remainder) this.causes.set(found[0][0], difference);
    this.unexplained = remainder;
    if ((found.length === 0 && !isOldNews) || ++this.experiments === MOST_EXPERIMENTS)
      this.unexplained ??= { difference, calls: [] };
  }

  private giveUp(difference: Difference | undefined): void {
    if (!difference) return;
    this.difference ??= difference;
    this.unexplained ??= { difference, calls: [] };
  }

  private compare(
    kind: Difference["kind"],
    { tick, world }: Beat,
    rewoundTo: number | null,
  ): Difference | undefined {
    const found = this.room.mismatch(world);
    return found && { kind, tick, rewoundTo, ...found };
  }
}

const isTarget = ({ inputs, outside }: Beat): boolean => Boolean(inputs && outside);
