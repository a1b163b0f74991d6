import { isFor, type SentMessage } from "../playback/messages.js";
import { PublicWorld } from "../playback/public-world.js";
import { ticksOf } from "../playback/range.js";
import type { LiveStatus } from "../protocol.js";
import type { TapePart } from "../tape/entries.js";
import { Cursor } from "../timeline/cursor.js";
import type { World } from "../world/node.js";
import type { Edge, WatchedTape } from "./edge.js";
import { FRAME, messageFrame, timedFrame } from "./frames.js";
import type { WireState } from "./wire-state.js";

/** Feeds that are this close in time count as one position. */
const SAME_MS = 100;
/** One who has fallen behind the edge catches up at this speed, or else by a jump. */
const CATCH_UP_SPEED = 2;
const FURTHEST_BEHIND_MS = 10_000;

/** What some spectators may see. With neither of these, it is what every client was sent. */
export interface Access {
  /** The identity of the player whose views and messages they get too. */
  player?: string;
  /** Every synced field on the tape, whichever view it was in. */
  everything?: boolean;
}

export interface Member {
  send(frame: Uint8Array): void;
}

export interface FeedSetup {
  access: Access;
  /** Each tick has a patch of its own, even if several pass in one frame. */
  everyTick: boolean;
  /** For a room with `defineInput`: its clock at match time 0. */
  clockMs: number | undefined;
}

/** The discarded take that the edge's brought back, if a `redo` began it. */
const redoneBy = ({ tape, take }: Edge): number | undefined =>
  tape.file.contents.facts.filter((fact) => fact.kind === "take").find((fact) => fact.take === take)
    ?.redoes;

/** One position in a match, and the spectators who are there. Each frame is made once for them all. */
export class Feed<M extends Member = Member> {
  readonly members = new Set<M>();
  /** `following` stays at the edge of a live match. */
  motion: "paused" | "playing" | "following" = "paused";
  speed = 1;
  /** Unset until a first tick is shown. */
  tape: WatchedTape | undefined;
  take = 0;
  tick = -1;
  timeMs = 0;
  doOver: LiveStatus["doOver"];
  /** How far play has got, which is up to the next tick's time. */
  private playheadMs = 0;
  /** How many messages of the next tick have been delivered. */
  private delivered = 0;
  private reader: { cursor: Cursor<TapePart>; filter: PublicWorld | undefined } | undefined;
  /** The offset of the segment that was last asked for in advance. */
  private readingAhead: number | undefined;
  private turn: Promise<unknown> = Promise.resolve();
  private waiting = 0;

  /** A room whose state is no Schema has no `state`, and only its messages are sent. */
  constructor(
    private readonly setup: FeedSetup,
    readonly state: WireState | undefined,
  ) {}

  get isBusy(): boolean {
    return this.waiting > 0;
  }

  /** The recorded world at the shown tick. */
  get world(): World | undefined {
    return this.reader?.cursor.world;
  }

  /** Two feeds of one audience that have the same key can be made one. */
  get key(): string {
    const { tape, take, tick, motion, speed, delivered } = this;
    const time = Math.floor(this.playheadMs / SAME_MS);
    return [tape?.file.contents.header.id, take, tick, time, delivered, motion, speed].join();
  }

  /** A feed with no members that stands where this does. */
  fork(): Feed<M> {
    const { motion, speed, tape, take, tick, timeMs, playheadMs, delivered, doOver } = this;
    const place = { motion, speed, tape, take, tick, timeMs, playheadMs, delivered, doOver };
    return Object.assign(new Feed<M>(this.setup, this.state?.copy()), place);
  }

  /** Whatever moves the feed runs through here, one at a time. */
  run<T>(work: () => T | Promise<T>): Promise<T> {
    this.waiting++;
    const result = this.turn.then(work).finally(() => this.waiting--);
    this.turn = result.catch(() => undefined);
    return result;
  }

  send(frame: Uint8Array): void {
    for (const member of this.members) member.send(frame);
  }

  /** Shows a tick of the edge's take, and delivers none of the messages on the way. */
  async seek({ tape, take }: Pick<Edge, "tape" | "take">, tick: number): Promise<void> {
    await this.show(tape, take, tick);
    this.playheadMs = this.timeMs;
    this.delivered = 0;
  }

  async seekToEdge(edge: Edge): Promise<void> {
    await this.seek(edge, edge.tick);
    this.playheadMs = Math.max(this.timeMs, edge.timeMs);
    const next = await this.messagesUntil(edge.tape, this.tick + 1);
    this.delivered = next.filter((message) => this.isDue(message)).length;
  }

  /** Goes over to the edge's take or tape, where that is another. True if the position had to jump. */
  async adopt(edge: Edge): Promise<boolean> {
    const { tape, take, tick } = this;
    const { file } = edge.tape;
    const timeline = file.timeline(edge.take);
    if (tape !== edge.tape) {
      this.doOver = undefined;
      if (this.motion === "following" && !tape) await this.seekToEdge(edge);
      else await this.seek(edge, timeline.parts[0].fromTick);
      return tape !== undefined;
    }
    if (take !== edge.take) {
      // A redo's take begins with a copy of old ticks, and is no do-over from the first of them.
      const redone = redoneBy(edge);
      if (redone !== undefined) {
        this.doOver = undefined;
        const common = file.survivesUntil(Math.min(take, redone), Math.max(take, redone));
        const isKept = tick <= Math.min(common, edge.tick);
        if (isKept && this.motion !== "following") await this.show(tape, edge.take, tick);
        else await this.seekToEdge(edge);
        return !isKept || this.tick !== tick;
      }
      const common = timeline.clamp(Math.min(file.survivesUntil(take, edge.take), edge.tick));
      if (common < file.timeline(take).last.toTick)
        this.doOver = {
          take: edge.take,
          tick: common,
          timeMs: await file.timeAt(common, edge.take),
        };
      if (tick < common) await this.show(tape, edge.take, tick);
      else await this.seek(edge, common);
      return tick > common;
    }
    if (this.motion !== "following" || edge.timeMs - this.playheadMs < FURTHEST_BEHIND_MS)
      return false;
    await this.seekToEdge(edge);
    return true;
  }

  /** Lets time pass, with the messages that were sent in it. */
  async play(edge: Edge, passedMs: number): Promise<void> {
    const { tape, take } = edge;
    const { file } = tape;
    const speed = this.motion === "following" ? CATCH_UP_SPEED : this.speed;
    const playheadMs = Math.max(
      this.timeMs,
      Math.min(this.playheadMs + passedMs * speed, edge.timeMs),
    );
    const isAtEdge = playheadMs >= edge.timeMs;
    const reached = isAtEdge ? edge.tick : await file.tickAt(playheadMs, take);
    const target = Math.max(this.tick, Math.min(reached, edge.tick));
    const messages = await this.messagesUntil(tape, target + 1);
    this.playheadMs = playheadMs;
    const isOver = isAtEdge && edge.hasEnded;
    for (const message of messages.slice(this.delivered)) {
      await this.playTo(
        tape,
        Math.min(target, message.afterPatch ? message.tick : message.tick - 1),
      );
      if (message.tick > target && !isOver && !this.isDue(message)) break;
      if (message.tick > this.tick) this.delivered++;
      this.send(messageFrame(message));
    }
    await this.playTo(tape, target);
    if (isAtEdge) this.halt(edge);
    else this.readAhead(tape);
  }

  /** At the edge, play goes on as the match does. */
  halt({ live }: Edge): void {
    this.motion = live ? "following" : "paused";
    if (live) this.speed = 1;
  }

  /** In a room with no loop, a message can come long before the next tick. */
  private isDue({ ms, afterPatch }: SentMessage): boolean {
    return ms !== undefined && !afterPatch && this.timeMs + ms <= this.playheadMs;
  }

  private async messagesUntil(tape: WatchedTape, toTick: number): Promise<SentMessage[]> {
    const messages = await tape.messages.between(this.tick + 1, toTick, this.take);
    return messages.filter((message) => isFor(message, this.setup.access.player));
  }

  private async playTo(tape: WatchedTape, toTick: number): Promise<void> {
    const timeline = tape.file.timeline(this.take);
    const last = timeline.clamp(toTick);
    if (last <= this.tick) return;
    const fromTick = this.setup.everyTick ? this.tick + 1 : last;
    for (const tick of ticksOf(timeline, { fromTick, toTick: last }))
      await this.show(tape, this.take, tick);
    this.delivered = 0;
  }

  private readAhead({ file }: WatchedTape): void {
    const timeline = file.timeline(this.take);
    const index = timeline.locate(this.tick);
    const next = timeline.parts.slice(index + 1, index + 3).find(({ kind }) => kind === "segment");
    if (next && next.offset !== this.readingAhead) file.load([next]).catch(() => undefined);
    this.readingAhead = next?.offset;
  }

  private async show(tape: WatchedTape, take: number, tick: number): Promise<void> {
    const { file } = tape;
    const { access, clockMs } = this.setup;
    const timeline = file.timeline(take);
    const reader =
      this.reader?.cursor.timeline === timeline
        ? this.reader
        : {
            cursor: new Cursor(timeline),
            filter: access.everything ? undefined : new PublicWorld(access.player),
          };
    const { cursor, filter } = reader;
    const moved = file.seekNow(cursor, tick) ?? (await file.seek(cursor, tick));
    const code = this.tape ? FRAME.patch : FRAME.state;
    Object.assign(this, { reader, tape, take, tick, timeMs: cursor.timeMs });
    if (!this.state) return;
    const { id: tapeId } = file.contents.header;
    const keyOf = (id: number): string => `${tapeId} ${filter ? filter.originOf(id) : id}`;
    const reshapes = filter?.reshapes;
    const seen = filter?.update(cursor.world, moved) ?? { world: cursor.world, moved };
    // Another object may have taken a place, and look just like the one before.
    if (filter?.reshapes !== reshapes) seen.moved = "all";
    const patch = this.state.patchTo({ ...seen, keyOf }, code);
    // The first state is sent even if it is empty, and so is a patch that tells the time.
    if (!patch && code === FRAME.patch && clockMs === undefined) return;
    const frame = patch ?? Uint8Array.of(code);
    this.send(clockMs === undefined ? frame : timedFrame(frame, clockMs + this.timeMs));
  }
}
