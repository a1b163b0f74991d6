import { TapeFile } from "../../../shared/tape/file.js";
import { lastWhere } from "../../../shared/timeline/timeline.js";
import { WatchedTape, type Edge } from "../../../shared/watch/edge.js";
import type { TapeStore } from "../../stores/store.js";
import { MarkerDelay } from "./marker-delay.js";
import type { Head } from "./match-head.js";

/** A tape that has not been completed, and that no room is writing, is given up after this long. */
const ABANDONED_MS = 60_000;
const OVERDUE_MS = 10_000;

/** The match had got this far by `at`, on this process's `performance.now()`. */
interface Sighting extends Omit<Head, "tapeId"> {
  at: number;
}

/**
 * A tape that is being written, and when each part of it was played. All times are taken here, as
 * answers arrive, so no two machines' clocks need agree and an error only ever adds to the delay.
 */
export class DelayedTape {
  tape: WatchedTape | undefined;
  /** Nothing more will be added. */
  isFinished = false;
  private readonly sightings: Sighting[] = [];
  private grewAt = performance.now();
  private readonly begunAt = performance.now();
  private last: Edge | undefined;
  private markers: MarkerDelay | undefined;

  constructor(
    private readonly store: TapeStore,
    readonly id: string,
    file?: TapeFile,
  ) {
    if (file) this.begin(file);
  }

  private begin(file: TapeFile): void {
    this.tape = new WatchedTape(file);
    this.markers = new MarkerDelay(this.tape);
  }

  /** Some of it has been read, or may yet be. */
  get isAwaited(): boolean {
    return this.tape !== undefined || !this.isFinished;
  }

  /** It should have reached the store by now. */
  get isOverdue(): boolean {
    return performance.now() - this.begunAt > OVERDUE_MS;
  }

  sight(head: Omit<Head, "tapeId">, at: number): void {
    this.grewAt = performance.now();
    this.sightings.push({ ...head, at });
  }

  /** For a tape that no room answers for: all that it holds had been played by `at`. */
  sightEnd(at: number): void {
    const end = this.tape?.end();
    const last = this.sightings.at(-1);
    if (end && (!last || (end.take - last.take || end.tick - last.tick) > 0))
      this.sight({ take: end.take, tick: end.tick, timeMs: end.timeMs, paused: false }, at);
  }

  /** After `sightEnd`, once its room is known to have let go of it by `at`. */
  finishIfOver(at: number): void {
    const isAbandoned = performance.now() - this.grewAt > ABANDONED_MS;
    this.isFinished ||= isAbandoned || this.tape?.file.contents.complete === true;
    // The end is news too, and so is what was sent after the last tick.
    const last = this.sightings.at(-1);
    if (this.isFinished && last) this.sightings.push({ ...last, at });
  }

  giveUp(): void {
    this.isFinished = true;
  }

  /** Whether more must be read from the store to show what had been played by `at`. */
  lacks(at: number): boolean {
    const end = this.tape?.end();
    const { sightings } = this;
    const wanted =
      sightings[
        Math.max(
          0,
          lastWhere(sightings, (each) => each.at <= at),
        )
      ];
    return (
      !end ||
      !wanted ||
      (wanted.take - end.take || wanted.tick - end.tick || wanted.timeMs - end.timeMs) > 0
    );
  }

  async read(): Promise<void> {
    const source = await this.store.open(this.id);
    if (this.tape) await this.tape.file.grow(source);
    else this.begin(await TapeFile.open(source));
  }

  /** The newest position that had been played by `at`, and that has reached the store. */
  async edgeAt(at: number): Promise<Edge | undefined> {
    const { sightings, tape, last } = this;
    this.markers?.release(at);
    sightings.splice(
      0,
      lastWhere(sightings, (each) => each.at <= at),
    );
    const [before, after] = sightings[0]?.at <= at ? sightings : [undefined, sightings[0]];
    const known = before ?? after;
    if (!tape || !known || !tape.file.branches.some(({ take }) => take === known.take)) return last;
    const timeline = tape.file.timeline(known.take);
    // Match time never runs faster than the clock, so a later sighting says how far it had got at least.
    const leastMs = after?.take === known.take ? after.timeMs - (after.at - at) : -Infinity;
    let { take, tick, timeMs } = known;
    if (after && leastMs > (before?.timeMs ?? -Infinity)) {
      if (leastMs < timeline.parts[0].fromMs) return last;
      timeMs = leastMs;
      tick = Math.min(after.tick, await tape.file.tickAt(leastMs, take));
      if (timeline.last.toTick < after.tick) timeMs = Math.min(timeMs, timeline.last.toMs);
    }
    if (tick > timeline.last.toTick) ({ toTick: tick, toMs: timeMs } = timeline.last);
    // A commit may have come after `at`, and before the first sighting.
    if (!before) take = timeline.parts[timeline.locate(timeline.clamp(tick))].take;
    if (last?.take === take)
      [tick, timeMs] = [Math.max(tick, last.tick), Math.max(timeMs, last.timeMs)];
    const hasEnded = this.isFinished && !after;
    if (hasEnded) this.markers?.release(Infinity);
    const live = { delaySeconds: 0, paused: before?.paused === true && !hasEnded };
    return (this.last = { tape, take, tick: timeline.clamp(tick), timeMs, hasEnded, live });
  }
}
