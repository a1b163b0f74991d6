import { matchMaker } from "@colyseus/core";
import { DoOverError } from "../../../shared/errors.js";
import type { TapeFile } from "../../../shared/tape/file.js";
import type { Edge, EdgeSource } from "../../../shared/watch/edge.js";
import type { TapeStore } from "../../stores/store.js";
import { DelayedTape } from "./delayed-tape.js";
import { HEAD_METHOD, type HeadAnswer, type HeadRequest } from "./match-head.js";

const POLL_MS = 500;
/** The time for a tick to get here: a poll that has it written, the write, and a poll that reads it. */
const TRANSIT_MS = 3 * POLL_MS;
/** A match writes its tape this often by itself. */
const SEGMENT_MS = 5000;
/** A loop that has been held up plays its ticks a little later than their match time says. */
const MARGIN_MS = 250;

export interface LiveSourceOptions {
  store: TapeStore;
  delaySeconds: number;
  roomId: string | undefined;
  onError(error: unknown): void;
}

export const isListed = async (roomId: string | undefined): Promise<boolean> =>
  roomId !== undefined && (await matchMaker.query({ roomId })).length > 0;

export const askHead = (roomId: string, request: HeadRequest): Promise<HeadAnswer> =>
  matchMaker.remoteRoomCall(
    roomId,
    HEAD_METHOD as never,
    [request] as never,
  ) as Promise<HeadAnswer>;

/** Follows a room of any process from match to match, or just one of its tapes, some time behind. */
export class LiveSource implements EdgeSource {
  isLive = true;
  /** From the one that is being shown to the one that is being written. */
  private readonly tapes: DelayedTape[] = [];
  private readonly lagMs: number;
  private onlyTape: string | undefined;
  private roomId: string | undefined;
  private polledAt = -Infinity;
  private isPolling = false;
  private isFailing = false;
  private last: Edge | undefined;

  constructor(private readonly options: LiveSourceOptions) {
    this.roomId = options.roomId;
    this.lagMs = Math.max(options.delaySeconds * 1000 + MARGIN_MS, TRANSIT_MS);
  }

  /** The newest tape, if any of it has been read. */
  get file(): TapeFile | undefined {
    return this.tapes.at(-1)?.tape?.file;
  }

  /** Follows only this tape, all of which had been played by `at`. */
  pin(id: string, file: TapeFile, at: number, isOver: boolean): void {
    this.onlyTape = id;
    this.tapes.push(new DelayedTape(this.options.store, id, file));
    this.tapes[0].sightEnd(at);
    if (isOver) this.tapes[0].finishIfOver(at);
  }

  async edge(): Promise<Edge | undefined> {
    const now = performance.now();
    if (this.isLive && !this.isPolling && now - this.polledAt >= POLL_MS) void this.poll();
    const { tapes, options } = this;
    try {
      const at = now - this.lagMs;
      for (let i = tapes.length - 1; i > 0; i--) {
        if (!(await tapes[i].edgeAt(at))) continue;
        // Someone may still be looking back over them.
        for (const { tape } of tapes.splice(0, i)) if (tape) tape.shownFacts = Infinity;
        break;
      }
      const edge = await tapes[0]?.edgeAt(at);
      const mayGoOn =
        tapes.length > 1 || (this.roomId !== undefined && this.onlyTape === undefined);
      if (!mayGoOn && (edge?.hasEnded ?? !tapes[0]?.isAwaited)) this.isLive = false;
      const live = { delaySeconds: options.delaySeconds, paused: edge?.live?.paused === true };
      return (this.last = edge && { ...edge, live: this.isLive ? live : undefined });
    } catch (error) {
      this.fail(error);
      return this.last;
    }
  }

  /** Asks the match how far it is, and reads as much of its tape as will soon be shown. */
  async poll(): Promise<void> {
    this.isPolling = true;
    this.polledAt = performance.now();
    const { tapes, onlyTape } = this;
    const answer = await this.ask();
    const at = performance.now();
    const head =
      (onlyTape ?? answer?.head?.tapeId) === answer?.head?.tapeId ? answer?.head : undefined;
    if (head && tapes.at(-1)?.id !== head.tapeId)
      tapes.push(new DelayedTape(this.options.store, head.tapeId));
    if (head) tapes.at(-1)?.sight(head, at);
    for (const tape of tapes.filter(({ isFinished }) => !isFinished)) {
      const isWritten = tape.id === head?.tapeId;
      if (!isWritten || tape.lacks(at - this.lagMs + TRANSIT_MS)) await this.read(tape, isWritten);
      if (isWritten) continue;
      tape.sightEnd(performance.now());
      if (answer || this.roomId === undefined) tape.finishIfOver(performance.now());
    }
    this.isPolling = false;
  }

  /** Nothing if the room is gone, or does not answer. */
  private async ask(): Promise<HeadAnswer | undefined> {
    const { roomId } = this;
    if (roomId === undefined) return undefined;
    const spareMs = this.lagMs - TRANSIT_MS;
    try {
      return await askHead(roomId, spareMs < SEGMENT_MS ? { flushEveryMs: spareMs } : {});
    } catch {
      if (!(await isListed(roomId).catch(() => true))) this.roomId = undefined;
      return undefined;
    }
  }

  private async read(tape: DelayedTape, isWritten: boolean): Promise<void> {
    try {
      await tape.read();
      this.isFailing = false;
    } catch (error) {
      // It has been discarded.
      if (!isWritten && error instanceof DoOverError && error.code === "no_tape")
        return tape.giveUp();
      // A tape that has just begun may not be in the store yet, or may be cut before its first tick.
      const isEarly = !tape.tape && error instanceof DoOverError && error.code !== "store_failed";
      if (!isEarly || tape.isOverdue) this.fail(error);
    }
  }

  /** Reports the first of a run of failures. */
  private fail(error: unknown): void {
    if (!this.isFailing) this.options.onError(error);
    this.isFailing = true;
  }
}
