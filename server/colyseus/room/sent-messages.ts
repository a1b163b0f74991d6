import { getMessageBytes, type Client, type Room } from "@colyseus/core";
import { concatBytes } from "../../../shared/bytes.js";
import { messageOf } from "../../../shared/errors.js";
import { limits } from "../../../shared/limits.js";
import { isFor, type SentMessage } from "../../../shared/playback/messages.js";
import { pack } from "../../../shared/tape/pack.js";
import type { RoomSettings } from "../../control/config/options.js";
import type { MatchPort } from "../../control/match-port.js";
import { Redactor } from "../../graph/redact.js";
import { onWallClock } from "../../time/globals.js";
import { FRAME } from "../driver/protocol.js";
import { wrap } from "../driver/wrap.js";
import { isAuthObject } from "../players/auth-redaction.js";
import type { LivePlayer, Roster } from "../players/roster.js";

interface SendOptions {
  afterNextPatch?: boolean;
  except?: Client | Client[];
}

type Send = (type: string | number, data: unknown, options?: SendOptions) => unknown;

/** A message that is not on the tape yet. With no `players`, it was for everyone. */
interface Waiting {
  message: Omit<SentMessage, "tick" | "to">;
  players: LivePlayer[] | undefined;
}

const OWN_PREFIX = "__doover:";
const MOST_WAITING = 10_000;
const MOST_WARNINGS = 20;

/** With `recordMessages`, puts what a room broadcasts and sends on its tape. It also sends that again. */
export class SentMessages {
  readonly enabled: boolean;
  /** Unset if all are recorded. */
  private readonly types: Set<string> | undefined;
  private readonly redactor: Redactor;
  private waiting: Waiting[] = [];
  private readonly warnedOf = new Set<string | number>();

  constructor(
    private readonly room: Room,
    private readonly match: MatchPort,
    private readonly roster: () => Roster,
    { recordMessages, redact }: Pick<RoomSettings<Client>, "recordMessages" | "redact">,
  ) {
    this.enabled = recordMessages !== false;
    if (Array.isArray(recordMessages)) this.types = new Set(recordMessages.map(String));
    this.redactor = new Redactor(redact, isAuthObject);
    if (this.enabled) this.watchBroadcasts();
  }

  /** Records what is sent to a client from now on. */
  watch(client: Client): void {
    for (const name of this.enabled ? ["send", "sendBytes"] : []) {
      wrap<Send>(client, name, (send): Send => (type, data, options) => {
        const result = send(type, data, options);
        this.record(type, data, name === "sendBytes", options?.afterNextPatch, [client]);
        return result;
      });
    }
  }

  /**
   * Notes what has been waiting. A player's identity is known only once their `onJoin` has finished, so
   * what they are sent meanwhile waits for that, as it does in Colyseus.
   */
  flush(): void {
    const { waiting } = this;
    if (waiting.length === 0) return;
    this.waiting = [];
    for (const { message, players } of waiting) {
      const to = players && new Set(players.flatMap((one) => (one.welcomed ? one.identity : [])));
      const joining = players?.filter((one) => !one.welcomed && this.playerOf(one.client) === one);
      if (joining?.length) this.waiting.push({ message, players: joining });
      if (to?.size === 0) continue;
      const { clock, moves, recording } = this.match;
      const when = moves.turnBased && { ms: clock.pendingMs };
      this.attempt(message.type, () =>
        recording?.noteMessage({ ...message, ...(to && { to: [...to] }), ...when }),
      );
    }
  }

  /** Sends a recorded message to those of its audience who are here. */
  deliver(message: SentMessage): void {
    const { type, payload, raw } = message;
    const frame = concatBytes([getMessageBytes.raw(raw ? FRAME.bytes : FRAME.data, type), payload]);
    for (const { client, identity, peer } of this.roster().values()) {
      if (peer && isFor(message, identity)) client.enqueueRaw(frame);
    }
  }

  private watchBroadcasts(): void {
    const { room } = this;
    // Before 0.18, Colyseus takes `afterNextPatch` off the options, and comes back with them after the patch.
    const putOff = new WeakSet<SendOptions>();
    for (const name of ["broadcast", "broadcastBytes"]) {
      wrap(room, name, (broadcast: (...args: unknown[]) => unknown) => (...args: unknown[]) => {
        const options = args[2] as SendOptions | undefined;
        const waits = options?.afterNextPatch;
        const result = broadcast(...args);
        if (waits && !options.afterNextPatch) putOff.add(options);
        return result;
      });
    }
    // A game may override the methods above, and only this one sees what really goes out.
    wrap<Send>(room, "broadcastMessageType", (send): Send => (type, data, options = {}) => {
      const result = send(type, data, options);
      const except = [options.except ?? []].flat();
      const clients =
        except.length > 0 ? [...room.clients].filter((one) => !except.includes(one)) : undefined;
      // One that was put off is noted on the way to the next tick, which with no loop is a move away.
      const afterPatch =
        (putOff.delete(options) && !this.match.moves.turnBased) || options.afterNextPatch;
      this.record(type, data, data instanceof Uint8Array, afterPatch, clients);
      return result;
    });
  }

  private record(
    type: string | number,
    data: unknown,
    isBytes: boolean,
    afterPatch: boolean | undefined,
    clients: Client[] | undefined,
  ): void {
    const name = String(type);
    if (name.startsWith(OWN_PREFIX) || this.types?.has(name) === false) return;
    if (!this.match.recording?.tapeId) return;
    const players = clients?.flatMap((client) => this.playerOf(client) ?? []);
    this.attempt(type, () => {
      if (this.waiting.length >= MOST_WAITING) throw new Error("Too many are waiting for a join.");
      const body = this.encode(type, data, isBytes);
      this.waiting.push({ message: { type, ...body, ...(afterPatch && { afterPatch }) }, players });
    });
    // Behind one that waits, the rest wait too, at most until the next tick, and so stay in order.
    if (this.waiting[0]?.players?.every((one) => one.welcomed) !== false) this.flush();
  }

  private encode(
    type: string | number,
    data: unknown,
    isBytes: boolean,
  ): Pick<SentMessage, "payload" | "raw"> {
    const leftOut = new Set<string>();
    const cleaned = this.redactor.clean(data, ["messages", type], leftOut);
    if (isBytes && leftOut.size === 0)
      return { payload: new Uint8Array(data as Uint8Array), raw: true };
    if (data === undefined) return { payload: new Uint8Array() };
    return { payload: pack(leftOut.size > 0 ? cleaned : data, "It", limits.payloadBytes) };
  }

  private playerOf(client: Client): LivePlayer | undefined {
    return this.roster().get(client.sessionId);
  }

  /** The game must not fail because its message cannot be kept, nor fill the log with that. */
  private attempt(type: string | number, work: () => void): void {
    try {
      onWallClock(work);
    } catch (error) {
      if (this.warnedOf.has(type) || this.warnedOf.size >= MOST_WARNINGS) return;
      this.warnedOf.add(type);
      const message = `A "${type}" message was sent, but is left off the tape. ${messageOf(error)}`;
      this.match.reporter.log("warn", { type }, message);
    }
  }
}
