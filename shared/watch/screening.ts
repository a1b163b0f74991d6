import { DoOverError } from "../errors.js";
import { MESSAGE, type Command, type JumpMessage, type StatusMessage } from "../protocol.js";
import { TimeSlicer } from "../time-slicer.js";
import type { World } from "../world/node.js";
import { Audience, type SpectatorFeed } from "./audience.js";
import type { Classes } from "./classes.js";
import { checkAllowed, commandsAt, obey } from "./commands.js";
import type { Edge, EdgeSource } from "./edge.js";
import type { Access } from "./feed.js";
import { dataFrame, type Dialect } from "./frames.js";
import { Spectator, StatusFrames, type Usher } from "./spectator.js";
import { statusOf } from "./status.js";

/** After a stall, play goes on from where it was rather than skip. */
const LONGEST_FRAME_MS = 250;
/** How long one who follows a live match waits to try again, after its tape could not be read. */
const RETRY_MS = 2000;
const FEEDS_AT_ONCE = 8;

export interface ScreeningOptions extends Pick<Usher, "explain"> {
  source: EdgeSource;
  classes: Classes | undefined;
  dialect: Dialect;
  /** The time between frames. */
  frameMs: number;
  /** The least time between statuses that differ only in a position. */
  statusMs: number;
  everyTick: boolean;
  delaySeconds?: number;
}

export interface Ticket extends Pick<Usher, "rest"> {
  access: Access;
  /** Starts at the edge of a live match, and not paused at the first tick. */
  follows?: boolean;
}

/** One client's place at a screening. */
export interface Seat {
  /** Takes a frame from the client. */
  receive(frame: Uint8Array): void;
  /** Resolves once the first state has been sent, or is known to be too new. */
  ready: Promise<void>;
  /** The recorded world at the shown tick. */
  world(): World | undefined;
  leave(): void;
}

/** Plays one tape, or one room's live matches, to any number of clients, each at a position of their own. */
export class Screening {
  private readonly audiences = new Map<string, Audience>();
  /** Of each feed: its last status, and when it was last played and may next be. */
  private readonly records = new WeakMap<SpectatorFeed, FeedRecord>();
  private edge: Edge | undefined;
  private refreshing: Promise<void> | undefined;
  private isInFrame = false;
  private timer: ReturnType<typeof setInterval> | undefined;

  constructor(private readonly options: ScreeningOptions) {}

  admit(send: (frame: Uint8Array) => void, { access, follows, rest }: Ticket): Seat {
    const { classes, dialect, everyTick, explain } = this.options;
    const key = JSON.stringify([access.player, access.everything === true]);
    const clockMs = dialect.isNewest ? classes?.wire.inputs?.clockMs : undefined;
    const audience =
      this.audiences.get(key) ?? new Audience({ access, everyTick, clockMs }, classes, dialect);
    this.audiences.set(key, audience);
    const spectator: Spectator = new Spectator(send, {
      command: (command) => this.command(audience, spectator, command),
      statusMessage: () => this.statusMessage(audience, audience.feedOf(spectator) ?? first),
      explain,
      rest,
    });
    const first = audience.add(spectator);
    if (follows) first.motion = "following";
    const ready = first.run(async () => {
      await this.refresh();
      if (this.edge) await first.adopt(this.edge);
      this.tellStatus(audience, first);
    });
    this.wake();
    return {
      ready,
      receive: (frame) => spectator.receive(frame),
      world: () => audience.feedOf(spectator)?.world,
      leave: () => {
        audience.remove(spectator);
        if (audience.feeds.size === 0 && this.audiences.get(key) === audience)
          this.audiences.delete(key);
        if (this.audiences.size === 0) this.sleep();
      },
    };
  }

  private async command(audience: Audience, spectator: Spectator, command: Command): Promise<void> {
    checkAllowed(command, this.options.source.isLive);
    const feed =
      command.name === "status" ? audience.feedOf(spectator) : audience.isolate(spectator);
    await feed?.run(async () => {
      if (command.name === "status") return;
      const edge = this.edgeFor(feed);
      if (!edge)
        throw new DoOverError(
          "wrong_state",
          "The match has not begun here yet. Wait for the delay to pass.",
        );
      if (await feed.adopt(edge)) tellJump(feed);
      const { tick } = feed;
      if (feed.motion === "paused") this.recordOf(feed).playedAt = performance.now();
      await obey(command, feed, edge);
      if (feed.tick !== tick) tellJump(feed);
    });
    this.wake();
  }

  /** Someone who is looking back over a match is left to it when the room's next match begins. */
  private edgeFor({ tape, motion }: SpectatorFeed): Edge | undefined {
    const { edge } = this;
    if (!edge || !tape || tape === edge.tape || motion === "following") return edge;
    return { ...tape.end(), live: { delaySeconds: this.options.delaySeconds ?? 0, paused: false } };
  }

  private refresh(): Promise<void> {
    return (this.refreshing ??= Promise.resolve(this.options.source.edge())
      .then((edge) => void (this.edge = edge))
      .finally(() => (this.refreshing = undefined)));
  }

  private wake(): void {
    if (this.audiences.size > 0)
      this.timer ??= setInterval(() => void this.frame(), this.options.frameMs);
  }

  /** With no timer, a paused replay lets its process end. */
  private sleep(): void {
    clearInterval(this.timer);
    this.timer = undefined;
  }

  private get isStill(): boolean {
    const feeds = [...this.audiences.values()].flatMap((audience) => [...audience.feeds]);
    const isOver = this.edge !== undefined && !this.edge.live;
    return isOver && feeds.every(({ motion, isBusy }) => motion === "paused" && !isBusy);
  }

  private async frame(): Promise<void> {
    if (this.isInFrame) return;
    this.isInFrame = true;
    await this.playFeeds().finally(() => (this.isInFrame = false));
  }

  private async playFeeds(): Promise<void> {
    const wasStill = this.isStill;
    await this.refresh();
    const slicer = new TimeSlicer();
    const now = performance.now();
    const audiences = [...this.audiences.values()];
    for (const audience of audiences) audience.merge();
    if (wasStill && this.isStill) return this.sleep();
    let begun = 0;
    for (const audience of audiences) {
      for (const feed of [...audience.feeds]) {
        if (!feed.isBusy) void feed.run(() => this.advance(audience, feed, now));
        // A match may be running in this process too.
        if (++begun % FEEDS_AT_ONCE === 0) await slicer.rest();
      }
    }
  }

  private async advance(audience: Audience, feed: SpectatorFeed, now: number): Promise<void> {
    const edge = this.edgeFor(feed);
    const record = this.recordOf(feed);
    if (!edge || now < record.retryAt) return;
    const passedMs = Math.max(0, Math.min(now - record.playedAt, LONGEST_FRAME_MS));
    record.playedAt = now;
    try {
      const jumped = await feed.adopt(edge);
      if (jumped) tellJump(feed);
      else if (feed.motion !== "paused") await feed.play(edge, passedMs);
    } catch (error) {
      const frame = dataFrame(MESSAGE.error, this.options.explain(error));
      for (const member of feed.members) member.tell(frame);
      if (feed.motion === "playing") feed.motion = "paused";
      else record.retryAt = now + RETRY_MS;
    }
    const standing = [
      feed.motion,
      feed.take,
      feed.tick < 0,
      edge.live?.paused,
      edge.hasEnded,
      edge.tape.markers(edge.take).length,
      feed.tape?.file.contents.header.id,
    ].join();
    const position = [feed.tick, edge.tick].join();
    const isDue = position !== record.position && now - record.toldAt >= this.options.statusMs;
    if (standing === record.standing && !isDue) return;
    Object.assign(record, { standing, position, toldAt: now });
    this.tellStatus(audience, feed);
  }

  private recordOf(feed: SpectatorFeed): FeedRecord {
    const now = performance.now();
    const record = this.records.get(feed) ?? { playedAt: now, retryAt: 0, toldAt: 0 };
    this.records.set(feed, record);
    return record;
  }

  private tellStatus(audience: Audience, feed: SpectatorFeed): void {
    const status = new StatusFrames(this.statusMessage(audience, feed));
    for (const member of feed.members) member.tellStatus(status);
  }

  private statusMessage({ setup }: Audience, feed: SpectatorFeed): StatusMessage {
    const { source, delaySeconds } = this.options;
    const createdAt = feed.tape?.file.contents.header.createdAt ?? Date.now();
    return {
      status: statusOf(feed, this.edgeFor(feed), source.isLive ? delaySeconds : undefined),
      you: setup.access.player ?? "spectator",
      can: commandsAt(source.isLive),
      nowMs: createdAt + feed.timeMs,
      role: "spectator",
    };
  }
}

interface FeedRecord {
  playedAt: number;
  retryAt: number;
  toldAt: number;
  standing?: string;
  position?: string;
}

function tellJump({ members, tick, timeMs }: SpectatorFeed): void {
  const frame = dataFrame(MESSAGE.jump, { tick, timeMs } satisfies JumpMessage);
  for (const member of members) member.tell(frame);
}
