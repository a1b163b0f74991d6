import type { Tape, TapeEvent, TapeMessage, TickRange } from "doover/tape";
import { messageOf } from "../../../shared/errors.js";
import type { ViewerModel } from "./model.js";
import { plural } from "./values.js";

const MOST_NOTES = 50_000;
/** Someone who has just moved is likely to again, and should not wait behind this reading. */
const CALM_MS = 250;

/** The shown take's events and messages, read piece by piece behind the picture. Damage costs only its piece. */
export class EventLog {
  events: TapeEvent[] = [];
  messages: TapeMessage[] = [];
  private reader: AbortSignal | undefined;
  /** The last tick that has been read. */
  private readTo = -1;
  private movedAt = -Infinity;

  constructor(private readonly model: ViewerModel) {
    model.on("take", () => {
      [this.events, this.messages, this.readTo] = [[], [], model.range[0] - 1];
      for (const topic of ["event", "message"]) model.say(`${topic}s`);
      void this.read();
    });
    model.on("grown", () => void (this.reading || this.read()));
    model.player.on("tick", () => {
      if (model.player.status === "paused") this.movedAt = performance.now();
    });
  }

  get reading(): boolean {
    return this.reader !== undefined;
  }

  private get inTheWay(): boolean {
    return this.model.player.loading || performance.now() - this.movedAt < CALM_MS;
  }

  private async read(): Promise<void> {
    const { model } = this;
    const { tape, signal, player } = model;
    const piece = Math.max(500, Math.ceil((model.range[1] - model.range[0]) / 200));
    this.reader = signal;
    while (tape && this.readTo < model.range[1]) {
      model.emit("events");
      do await new Promise((resolve) => setTimeout(resolve, 10));
      while (this.inTheWay && !signal.aborted);
      if (signal.aborted) return;
      // What came after a tape's last tick was listed at it, and has its own tick once the tape has grown.
      const fromTick = Math.max(model.range[0], this.readTo);
      const toTick = Math.min(model.range[1], fromTick + piece);
      const range = { fromTick, toTick, take: player.take };
      await this.readPiece(tape, range, signal);
      if (signal.aborted) return;
      this.readTo = toTick;
    }
    this.reader = undefined;
    model.emit("events");
  }

  private async readPiece(
    tape: Tape,
    range: Required<TickRange>,
    signal: AbortSignal,
  ): Promise<void> {
    const { fromTick, toTick } = range;
    const extend = async <Note extends { tick: number }>(
      noun: string,
      notes: Note[],
      fetch: (limit: number) => Promise<Note[]>,
    ): Promise<void> => {
      const say = (text: string): void => void (signal.aborted || this.model.say(`${noun}s`, text));
      if (notes.length >= MOST_NOTES) return;
      const kept = notes.findLastIndex(({ tick }) => tick < fromTick) + 1;
      try {
        const found = await fetch(MOST_NOTES - kept);
        notes.length = kept;
        for (const note of found) notes.push(note);
      } catch (error) {
        const lead = `The ${noun}s of ticks ${fromTick} to ${toTick} cannot be read.`;
        say(`${lead} ${messageOf(error)}`);
      }
      if (notes.length < MOST_NOTES) return;
      const lead = `Only the first ${plural(MOST_NOTES, noun)} are listed.`;
      say(`${lead} The Tick tab shows those of any tick.`);
    };
    const { events, messages } = this;
    await extend("event", events, (limit) => tape.events({ ...range, limit }));
    await extend("message", messages, (limit) => tape.messages({ ...range, limit }));
  }
}
