import { noteOf, sentMessageOf, type SentMessage } from "../../shared/playback/messages.js";
import { NotesBuilder, parseNotes } from "../../shared/tape/notes.js";
import { readStreamsNow } from "../../shared/timeline/blocks.js";
import type { Log } from "./context.js";

/** About one compressed block, so that sealing it does not delay a tick. */
const CHUNK_BYTES = 30 * 1024;

interface Chunk {
  readonly fromTick: number;
  /** Later messages in it were cut off by a commit. */
  readonly toTick: number;
  readonly body: Uint8Array;
}

/** What the room sent in the ticks of the rewind window, encoded as on the tape. */
export class MessageWindow {
  private chunks: Chunk[] = [];
  private open = new NotesBuilder();
  /** What there was before the last commit, for `redo`. */
  private discarded: Chunk[] = [];
  /** Play reads one chunk many times in a row. */
  private decoded: { chunk: Chunk; messages: SentMessage[] } | undefined;

  private hasWarned = false;

  /** It takes at most a quarter as much as the ticks may. */
  constructor(
    private readonly windowBytes: number,
    private readonly oldestTick: () => number,
    private readonly log: Log,
  ) {}

  /** Messages come in order of tick. */
  add(message: SentMessage): void {
    this.open.add(noteOf(message));
    if (this.open.byteLength >= CHUNK_BYTES) this.seal();
  }

  /**
   * The messages of some ticks, as they stand now. They are decoded as they are asked for. Those on the
   * way to the tick after the head count as the head's.
   */
  between(fromTick: number, toTick: number, headTick: number): Generator<SentMessage> {
    const until = toTick === headTick ? toTick + 1 : toTick;
    const overlaps = (part: Omit<Chunk, "body">): boolean =>
      part.toTick >= fromTick && part.fromTick <= until;
    if (overlaps(this.open)) this.seal();
    const chunks = this.chunks.filter(overlaps);
    const decode = (chunk: Chunk): SentMessage[] => this.decode(chunk);
    return (function* () {
      for (const chunk of chunks) {
        for (const message of decode(chunk)) {
          if (message.tick < fromTick || message.tick > Math.min(until, chunk.toTick)) continue;
          yield message.tick > toTick ? { ...message, tick: toTick, ms: undefined } : message;
        }
      }
    })();
  }

  /** Drops what was sent after a tick. */
  branch(tick: number): void {
    this.seal();
    this.discarded = this.chunks;
    this.chunks = this.chunks
      .filter((chunk) => chunk.fromTick <= tick)
      .map((chunk) => ({ ...chunk, toTick: Math.min(chunk.toTick, tick) }));
  }

  /** Takes the last `branch` back. */
  rejoin(): void {
    this.open = new NotesBuilder();
    this.chunks = this.discarded;
  }

  private decode(chunk: Chunk): SentMessage[] {
    if (this.decoded?.chunk !== chunk) {
      const notes = parseNotes(readStreamsNow(chunk.body, 1)[0], chunk.fromTick);
      this.decoded = { chunk, messages: notes.map(sentMessageOf) };
    }
    return this.decoded.messages;
  }

  private seal(): void {
    const { open } = this;
    if (open.byteLength === 0) return;
    const steps = open.seal();
    let step = steps.next();
    while (!step.done) step = steps.next();
    this.open = new NotesBuilder();
    const oldestTick = this.oldestTick();
    const sealed = { fromTick: open.fromTick, toTick: open.toTick, body: step.value.slice() };
    this.chunks = [...this.chunks.filter((chunk) => chunk.toTick >= oldestTick), sealed];
    this.discarded = this.discarded.filter((chunk) => chunk.toTick >= oldestTick);
    let bytes = this.chunks.reduce((sum, chunk) => sum + chunk.body.length, 0);
    const mostBytes = this.windowBytes / 4;
    if (bytes <= mostBytes) return;
    while (bytes > mostBytes) bytes -= (this.chunks.shift() as Chunk).body.length;
    const message =
      "The room's messages take more than a quarter of windowBytes, so `play` and killcams lack the oldest. The tape has them all. Raise windowBytes, or list fewer types in recordMessages.";
    if (!this.hasWarned) this.log.log("warn", { windowBytes: this.windowBytes }, message);
    this.hasWarned = true;
  }
}
