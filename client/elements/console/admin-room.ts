import type { CommandAnswer, LiveMatch, Seen } from "../../../shared/admin.js";
import { asDoOverError } from "../../../shared/errors.js";
import {
  MESSAGE,
  type CommandMessage,
  type CommandName,
  type ReplyMessage,
  type Status,
  type StatusMessage,
} from "../../../shared/protocol.js";
import type { RoomLike } from "../../remote.js";

/** What the bar offers in the console. The routes' `authorize` has the last word on each. */
const OFFERED: CommandName[] = ["pause", "resume", "seek", "play", "commit", "cancel", "redo"];
/** A press this soon after someone else's change was meant for what was there before it. */
const REACTION_MS = 300;

/** A stand-in for an SDK room, over `adminRoutes`, so that `connect` and the bar work on a match that was never joined. */
export class AdminRoom implements RoomLike {
  /** Goes up as each command is sent and answered. A status that was asked for before then may be out of date. */
  turn = 0;
  private readonly listeners = new Map<string, (payload?: unknown) => void>();
  private seen: { takeId?: string | null; status: Status } | undefined;
  private you = "";
  private silent = false;

  constructor(private readonly post: (command: string, seen: Seen) => Promise<CommandAnswer>) {}

  onMessage(type: string, callback: (payload: unknown) => void): void {
    this.listeners.set(type, callback);
  }

  onDrop(callback: () => void): void {
    this.listeners.set("drop", callback);
  }

  onReconnect(callback: () => void): void {
    this.listeners.set("reconnect", callback);
  }

  send(type: string, payload?: unknown): void {
    if (type !== MESSAGE.command) return;
    const { id, text } = payload as CommandMessage;
    const reply = (message: ReplyMessage): void => this.listeners.get(MESSAGE.reply)?.(message);
    this.run(text, this.seenFor(text)).then(
      (status) => reply({ id, status }),
      (cause: unknown) => {
        const { code, message } = asDoOverError(cause, "internal", "The command failed");
        reply({ id, error: { code, message } });
      },
    );
  }

  async run(text: string, seen: Seen): Promise<Status> {
    this.turn++;
    const { status, takeId } = await this.post(text, seen).finally(() => this.turn++);
    this.seen = { status, takeId: takeId ?? this.seen?.takeId };
    this.tell(status);
    return status;
  }

  /** Takes what the room has just said of itself, or with nothing, that it did not answer. */
  heard(match?: LiveMatch): void {
    const status = match?.status;
    if (this.silent !== !status) this.listeners.get(status ? "reconnect" : "drop")?.();
    this.silent = !status;
    if (!match || !status) return;
    const { turn } = this;
    const seen = { status, takeId: match.takeId };
    this.seen ??= seen;
    setTimeout(() => turn === this.turn && (this.seen = seen), REACTION_MS);
    this.you = match.you ?? "";
    this.tell(status);
  }

  private seenFor(text: string): Seen {
    // Stopping play is right in any take.
    if (text === "pause" || !this.seen) return {};
    const { takeId, status } = this.seen;
    return text === "commit" && !status.playing ? { takeId, tick: status.tick } : { takeId };
  }

  private tell(status: Status): void {
    const message = { status, you: this.you, can: OFFERED, nowMs: Date.now(), role: "referee" };
    this.listeners.get(MESSAGE.status)?.(message satisfies StatusMessage);
  }
}
