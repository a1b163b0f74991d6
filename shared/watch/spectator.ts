import { parseCommand } from "../commands.js";
import { DoOverError } from "../errors.js";
import { limits } from "../limits.js";
import {
  MESSAGE,
  type Command,
  type ErrorMessage,
  type Marker,
  type MarkersMessage,
  type ReplyMessage,
  type Status,
  type StatusMessage,
} from "../protocol.js";
import { FRAME, dataFrame, dataOf, rejectionOf } from "./frames.js";

/** What a spectator asks of its screening. */
export interface Usher {
  command(command: Command): Promise<void>;
  statusMessage(): StatusMessage;
  explain(error: unknown): ErrorMessage;
  /** Waits before the next command, given how long the last took. */
  rest?(tookMs: number): Promise<void> | undefined;
}

/** One status, encoded at most once in each of the forms that clients ask for. */
export class StatusFrames {
  private readonly frames = new Map<boolean, Uint8Array>();
  readonly markersKey: string;

  constructor(readonly message: StatusMessage) {
    const { markers, take } = message.status;
    this.markersKey = `${take} ${markers.length} ${JSON.stringify(markers.at(-1))}`;
  }

  frame(markersOnce: boolean): Uint8Array {
    const { message } = this;
    const frame =
      this.frames.get(markersOnce) ??
      dataFrame(MESSAGE.status, { ...message, status: inForm(message.status, markersOnce) });
    this.frames.set(markersOnce, frame);
    return frame;
  }
}

const inForm = (status: Status, markersOnce: boolean): Status =>
  markersOnce ? { ...status, markers: [] as Marker[] } : status;

/** One client's end of DoOver's protocol. Whatever else the client sends goes nowhere. */
export class Spectator {
  /** A client that has never spoken DoOver's protocol is sent none of it. */
  private listens = false;
  private markersOnce = false;
  private markersKey: string | undefined;
  private turn: Promise<void> = Promise.resolve();
  private waiting = 0;

  constructor(
    readonly send: (frame: Uint8Array) => void,
    private readonly usher: Usher,
  ) {}

  receive(frame: Uint8Array): void {
    if (frame[0] === FRAME.request) return this.send(rejectionOf(frame));
    const hello = dataOf(frame, MESSAGE.hello);
    if (hello) {
      this.listens = true;
      this.markersOnce = hello.markersOnce === true;
      this.markersKey = undefined;
      return this.tellStatus(new StatusFrames(this.usher.statusMessage()));
    }
    const { id, text } = dataOf(frame, MESSAGE.command) ?? {};
    if (typeof id !== "number") return;
    this.listens = true;
    if (this.waiting >= limits.queuedCommands)
      return this.refuse(id, new DoOverError("rate_limited", "Too many commands are waiting."));
    this.waiting++;
    this.turn = this.turn.then(() => this.obey(id, text)).finally(() => this.waiting--);
  }

  tell(frame: Uint8Array): void {
    if (this.listens) this.send(frame);
  }

  tellStatus(status: StatusFrames): void {
    if (!this.listens) return;
    if (this.markersOnce && this.markersKey !== status.markersKey) {
      this.markersKey = status.markersKey;
      const change: MarkersMessage = {
        from: 0,
        to: 0,
        added: status.message.status.markers,
        tail: 0,
      };
      this.send(dataFrame(MESSAGE.markers, change));
    }
    this.send(status.frame(this.markersOnce));
  }

  private async obey(id: number, text: unknown): Promise<void> {
    const began = performance.now();
    try {
      await this.usher.command(parseCommand(text));
      const message = this.usher.statusMessage();
      this.tellStatus(new StatusFrames(message));
      this.reply({ id, status: inForm(message.status, this.markersOnce) });
    } catch (error) {
      this.refuse(id, error);
    }
    await this.usher.rest?.(performance.now() - began);
  }

  private refuse(id: number, error: unknown): void {
    this.reply({ id, error: this.usher.explain(error) });
  }

  private reply(reply: ReplyMessage): void {
    this.send(dataFrame(MESSAGE.reply, reply));
  }
}
