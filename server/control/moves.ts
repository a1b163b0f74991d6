import { DoOverError } from "../../shared/errors.js";
import type { Moves as MovesStatus } from "../../shared/protocol.js";
import { lastWhere } from "../../shared/timeline/timeline.js";
import type { LiveHistory } from "../history/live-history.js";
import { TokenBucket } from "../scheduling/token-bucket.js";

const MOST_MOVES = 1000;
/** In a room with no loop, `windowSeconds` never takes this many of the latest away. */
const KEPT_MOVES = 50;
/** How many objects may be compared to tell moves from other messages: at once, and in a second. */
const LOOK_BURST = 20_000;
const LOOKS_PER_SECOND = 500;

/** The ticks just before and just after a move. */
export interface Move {
  readonly fromTick: number;
  toTick: number;
}

/** Finds the players' moves, for `undo`. A move is a message that changed the world. */
export class Moves {
  /** No step loop makes the ticks, so each callback that changes the world makes its own. */
  turnBased = false;
  private live: LiveHistory | undefined;
  private list: Move[] = [];
  /** The latest message has not changed anything yet. */
  private isUnspent = false;
  /** Whether the next tick has a message's changes in it. */
  private pending: "no" | "perhaps" | "yes" = "no";
  private readonly looks = new TokenBucket(LOOK_BURST, LOOKS_PER_SECOND);

  /** `hasSlices` says that part of the world shows its changes only in a capture. */
  constructor(private readonly hasSlices: () => boolean) {}

  /** Says which recording is under way, if any. */
  follow(live: LiveHistory | undefined): void {
    if (live === this.live) return;
    this.live = live;
    this.reset([]);
  }

  /** A player's message is about to be handled. */
  begin(): void {
    this.isUnspent = true;
  }

  /**
   * A handler has returned, or finished after an `await`. `sharesTick` says that a step or a timer
   * will change the same tick, so the world is looked at now. That is skipped while messages stream in.
   */
  handled(sharesTick = !this.turnBased): void {
    const { live, looks } = this;
    if (!live || this.pending === "yes") return;
    if (!sharesTick) return void (this.pending = "perhaps");
    const [cost, left] = [live.journal.trackers.live.size, looks.left];
    looks.spend(Math.min(cost, left));
    if (cost <= left && live.journal.hasChanged()) this.pending = "yes";
    else if (cost > left || this.hasSlices()) this.pending = "perhaps";
    // So that undoing the next move does not have to go back past this one.
    if (this.pending === "yes") live.segmenter.wantRestorePoint();
  }

  /** A capture has been made since the head was at `fromTick`. True if it held the first move. */
  captured(fromTick: number): boolean {
    const { live, pending, list } = this;
    if (!live || pending === "no") return false;
    this.pending = "no";
    const toTick = live.headTick;
    if (toTick === fromTick || (pending === "perhaps" && live.journal.idle)) return false;
    if (!this.isUnspent) {
      if (list.length > 0) list[list.length - 1].toTick = toTick;
      return false;
    }
    this.isUnspent = false;
    if (list.push({ fromTick, toTick }) > MOST_MOVES * 2) list.splice(0, MOST_MOVES);
    this.keepLatest();
    return list.length === 1;
  }

  /** Where `undo` lands from a tick. With fewer moves than `count`, it is before the oldest. */
  before(tick: number, count: number): number {
    const { list, live } = this;
    const ticks = list.map((move) => move.fromTick);
    if (this.pending === "yes" && this.isUnspent && tick === live?.headTick) ticks.push(tick);
    const oldestTick = live?.oldestTick ?? 0;
    const held = ticks.filter((from, i) => from >= oldestTick && (from < tick || !list[i]));
    if (held.length > 0) return held[Math.max(0, held.length - count)];
    throw new DoOverError(
      "wrong_state",
      "There is no move to undo. Go back by time with `back 5`.",
    );
  }

  status(tick: number): MovesStatus | undefined {
    const { list, live } = this;
    if (!live || !this.turnBased) return undefined;
    const previous = list[lastWhere(list, (move) => move.fromTick < tick)]?.fromTick ?? -1;
    return {
      previousTick: previous >= live.oldestTick ? previous : null,
      nextTick: list[lastWhere(list, (move) => move.toTick <= tick) + 1]?.toTick ?? null,
    };
  }

  /** Drops the moves after a commit's tick, and returns what brings them back. */
  cutAt(tick: number): () => void {
    const { list } = this;
    const kept = list.filter((move) => move.fromTick < tick);
    this.reset(kept.map(({ fromTick, toTick }) => ({ fromTick, toTick: Math.min(toTick, tick) })));
    return () => this.reset(list);
  }

  private reset(list: Move[]): void {
    this.list = list;
    this.pending = "no";
    this.keepLatest();
  }

  private keepLatest(): void {
    const { list, live } = this;
    const oldest = this.turnBased ? list[Math.max(0, list.length - KEPT_MOVES)] : undefined;
    if (live) live.segmenter.keptFromTick = oldest?.fromTick ?? Infinity;
  }
}
