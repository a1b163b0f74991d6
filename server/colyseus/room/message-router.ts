import {
  ClientState,
  Protocol,
  ResponseStatus,
  getMessageBytes,
  type Client,
  type Room,
} from "@colyseus/core";
import { decode } from "@colyseus/schema";
import { unpack } from "msgpackr";
import { limits } from "../../../shared/limits.js";
import { MESSAGE } from "../../../shared/protocol.js";
import type { CallbackRunner } from "../../control/callback-runner.js";
import type { MatchPort } from "../../control/match-port.js";
import type { Gateway } from "../../gateway/gateway.js";
import { onWallClock } from "../../time/globals.js";
import { wrap, type Method } from "../driver/wrap.js";
import type { InputLog } from "../inputs/log.js";
import type { Roster } from "../players/roster.js";
import type { RestorePublisher } from "../sync/restore-publisher.js";
import { RECEIVE, clientInternals } from "../v0.18/internals.js";

type Receive = (client: Client, buffer: Uint8Array) => void;

/** The low bits of a frame's first byte. The rest are modifiers. */
const CODE_MASK = 0x1f;
/** Every command that is not over-long fits, at four bytes a character. */
const LONGEST_COMMAND_BYTES = limits.commandLength * 4 + 64;

interface Envelope {
  type: string | number;
  /** Set for a request. */
  requestId?: number;
  /** Where the payload starts. */
  offset: number;
}

function openEnvelope(code: number, buffer: Uint8Array): Envelope | undefined {
  if (
    code !== Protocol.ROOM_DATA &&
    code !== Protocol.ROOM_REQUEST &&
    code !== Protocol.ROOM_DATA_BYTES
  ) {
    return undefined;
  }
  const at = { offset: 1 };
  const requestId = code === Protocol.ROOM_REQUEST ? decode.number(buffer, at) : undefined;
  const type = decode.stringCheck(buffer, at)
    ? decode.string(buffer, at)
    : decode.number(buffer, at);
  return { type, requestId, offset: at.offset };
}

function readPayload(bytes: Uint8Array): unknown {
  try {
    const payload: unknown = bytes.length > 0 ? unpack(bytes) : undefined;
    // An over-long command is still answered, but its text is never looked at.
    if (bytes.length <= LONGEST_COMMAND_BYTES) return payload;
    return { id: Object(payload).id, text: " ".repeat(limits.commandLength + 1) };
  } catch {
    return undefined;
  }
}

export interface RouterParts {
  match: MatchPort;
  gateway: Gateway<Client>;
  callbacks: CallbackRunner;
  publisher: RestorePublisher;
  roster: Roster;
  log: InputLog;
  allowWhileFrozen: (string | number)[];
}

/** Sorts what clients send: DoOver's own messages, the game's, and those that a pause drops (C4). */
export class MessageRouter {
  private readonly allowed: Set<string>;
  /** When each client's second of `maxMessagesPerSecond` ends, on the wall clock. */
  private readonly secondEndsAt = new WeakMap<Client, number>();
  private deliver!: Receive;

  constructor(
    private readonly room: Room,
    private readonly parts: RouterParts,
  ) {
    this.allowed = new Set(parts.allowWhileFrozen.map(String));
    wrap<Receive>(room, RECEIVE, (original) => {
      this.deliver = original;
      return (client: Client, buffer: Uint8Array) =>
        onWallClock(() => this.receive(client, buffer));
    });
    // Each handler is wrapped too, because only it returns the promise of an async one.
    const asCallback =
      (handler: Method): Method =>
      (...args) => {
        const run = (): unknown => handler(...args);
        return parts.match.frozen ? parts.callbacks.atHead(run) : parts.callbacks.run(run);
      };
    for (const name of ["onMessage", "onMessageBytes"]) {
      wrap<(...args: unknown[]) => unknown>(room, name, (register) => (...args: unknown[]) => {
        const last = args.findLastIndex((arg) => typeof arg === "function");
        return register(...args.map((arg, i) => (i === last ? asCallback(arg as Method) : arg)));
      });
    }
  }

  private receive(client: Client, buffer: Uint8Array): void {
    const { match, publisher, callbacks } = this.parts;
    const code = buffer?.[0] & CODE_MASK;
    const envelope = openEnvelope(code, buffer);
    if (envelope?.type === MESSAGE.command || envelope?.type === MESSAGE.hello) {
      return this.command(client, envelope.type, buffer.subarray(envelope.offset));
    }
    // This frame asks for the whole state, which must not be the head's while a hook has that in the live world.
    if (code === Protocol.JOIN_ROOM && publisher.suspended) {
      return publisher.whenResumed(() => this.receive(client, buffer));
    }
    const { frozen } = match;
    if (envelope && frozen && !this.allowed.has(String(envelope.type))) {
      if (envelope.requestId === undefined) return;
      const refusal = getMessageBytes[Protocol.ROOM_RESPONSE](
        envelope.requestId,
        ResponseStatus.REJECTED,
        "frozen",
      );
      return client.enqueueRaw(refusal);
    }
    const withinRate = this.keepRateOnWallClock(client);
    if (!envelope || !withinRate || client.state === ClientState.LEAVING) {
      return this.deliver(client, buffer);
    }
    const deliver = (): void => {
      this.note(client, code, envelope, buffer.subarray(envelope.offset));
      this.deliver(client, buffer);
    };
    if (frozen) callbacks.atHead(deliver);
    else callbacks.run(deliver);
  }

  private note(client: Client, code: number, envelope: Envelope, body: Uint8Array): void {
    const { type, requestId: request } = envelope;
    this.parts.log.note("message", (clean) => {
      const isBytes = code === Protocol.ROOM_DATA_BYTES;
      const value: unknown = isBytes ? body : body.length > 0 ? unpack(body) : undefined;
      const kept = clean(value, "messages", type);
      return {
        client: client.sessionId,
        type,
        ...(isBytes ? { bytes: kept === body ? body : new Uint8Array() } : { payload: kept }),
        ...(request !== undefined && { request }),
      };
    });
  }

  private command(client: Client, type: string, bytes: Uint8Array): void {
    const peer = this.parts.roster.get(client.sessionId)?.peer;
    if (peer?.client === client) this.parts.gateway.receive(peer, type, readPayload(bytes));
  }

  /**
   * Colyseus counts messages by `room.clock`, on which a pause is one endless second. Says whether
   * it will let one more through.
   */
  private keepRateOnWallClock(client: Client): boolean {
    const now = performance.now();
    const isNewSecond = now >= (this.secondEndsAt.get(client) ?? -Infinity);
    if (isNewSecond) this.secondEndsAt.set(client, now + 1000);
    clientInternals(client)._messageCountResetsAt = isNewSecond ? -Infinity : Infinity;
    const count = clientInternals(client)._numMessagesLastSecond ?? 0;
    return isNewSecond || count < this.room.maxMessagesPerSecond;
  }
}
