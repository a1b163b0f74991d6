import { ClientState, type Client } from "@colyseus/core";
import { decode } from "@colyseus/schema";
import { unpack } from "msgpackr";
import { DoOverError, messageOf } from "../../../shared/errors.js";
import { limits } from "../../../shared/limits.js";
import { MESSAGE } from "../../../shared/protocol.js";
import type { CallbackRunner } from "../../control/callback-runner.js";
import type { MatchPort } from "../../control/match-port.js";
import type { Gateway } from "../../gateway/gateway.js";
import { onWallClock } from "../../time/globals.js";
import { FRAME } from "../driver/protocol.js";
import type { RoomDriver } from "../driver/room-driver.js";
import { wrap, type Method } from "../driver/wrap.js";
import type { InputLog } from "../inputs/log.js";
import type { Roster } from "../players/roster.js";
import type { RestorePublisher } from "../sync/restore-publisher.js";
import { HeldInputs } from "./held-inputs.js";

type Receive = (client: Client, buffer: Uint8Array) => void;

/** Every command that is not over-long fits, at four bytes a character. */
const LONGEST_COMMAND_BYTES = limits.commandLength * 4 + 64;

interface Envelope {
  type: string | number;
  /** Set for a request. */
  requestId?: number;
  /** Where the payload starts. */
  offset: number;
}

function openEnvelope(code: number, buffer: Uint8Array): Envelope {
  const at = { offset: 1 };
  const requestId = code === FRAME.request ? decode.number(buffer, at) : undefined;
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
  heldInputs: (string | number)[];
}

/** Sorts what clients send: DoOver's own messages, the game's, and those that a pause drops (C4). */
export class MessageRouter {
  private readonly allowed: Set<string>;
  /** When each client's second of `maxMessagesPerSecond` ends, on the wall clock. */
  private readonly secondEndsAt = new WeakMap<Client, number>();
  private readonly held: HeldInputs;
  private deliver!: Receive;

  constructor(
    private readonly driver: RoomDriver,
    private readonly parts: RouterParts,
  ) {
    const { room } = driver;
    this.allowed = new Set(parts.allowWhileFrozen.map(String));
    this.held = new HeldInputs(parts.heldInputs, () =>
      [...parts.roster.values()].map(({ identity }) => identity),
    );
    wrap<Receive>(room, "_onMessage", (original) => {
      this.deliver = original;
      return (client: Client, buffer: Uint8Array) =>
        onWallClock(() => this.receive(client, buffer));
    });
    // Each handler is wrapped too, because only it returns the promise of an async one.
    const asCallback =
      (handler: Method): Method =>
      (...args) => {
        const run = (): unknown => handler(...args);
        return parts.match.frozen ? parts.callbacks.atHead(run) : parts.callbacks.runMove(run);
      };
    for (const name of ["onMessage", "onMessageBytes"].filter((one) => one in room)) {
      wrap<(...args: unknown[]) => unknown>(room, name, (register) => (...args: unknown[]) => {
        const handler = driver.handlerIndexIn(args);
        return register(...args.map((arg, i) => (i === handler ? asCallback(arg as Method) : arg)));
      });
    }
  }

  /** When play goes on: what each player is holding now takes the place of what they held at that tick. */
  deliverHeldInputs(): void {
    for (const client of [...this.driver.room.clients]) {
      for (const frame of this.held.framesOf(this.identityOf(client))) {
        const code = frame[0] & this.driver.frameMask;
        const envelope = openEnvelope(code, frame);
        // The client did not send it again, so it does not count against its limit.
        this.driver.countMessage(client, true);
        try {
          this.parts.callbacks.run(() => this.deliverNoted(client, code, envelope, frame));
        } catch (cause) {
          const message = `The handler of a held input threw: ${messageOf(cause)}`;
          this.parts.match.reporter.fault(new DoOverError("listener_failed", message, { cause }));
        }
      }
    }
  }

  private identityOf({ sessionId }: Client): string {
    return this.parts.roster.get(sessionId)?.identity ?? sessionId;
  }

  private receive(client: Client, buffer: Uint8Array): void {
    const { match, publisher, callbacks } = this.parts;
    const { driver } = this;
    const code = buffer?.[0] & driver.frameMask;
    const isMessage =
      code === FRAME.data ||
      code === FRAME.bytes ||
      (code === FRAME.request && driver.refuseRequest !== undefined);
    const envelope = isMessage ? openEnvelope(code, buffer) : undefined;
    const isOurs = envelope?.type === MESSAGE.command || envelope?.type === MESSAGE.hello;
    // A join asks for the whole state, which must not be the head's while a hook has that in the live world.
    // Our frames wait behind it, because early releases of 0.16 garble the answers that they queue for a joiner.
    const isJoining = code === FRAME.join || (isOurs && client.state === ClientState.JOINING);
    if (isJoining && publisher.suspended) {
      // A transport may use its buffer again as soon as this returns.
      const copy = Buffer.from(buffer);
      return publisher.whenResumed(() => this.receive(client, copy));
    }
    if (isOurs)
      return this.command(client, String(envelope.type), buffer.subarray(envelope.offset));
    if (envelope && envelope.requestId === undefined)
      this.held.keep(this.identityOf(client), envelope.type, buffer);
    const { frozen } = match;
    if (envelope && frozen && !this.allowed.has(String(envelope.type))) {
      if (envelope.requestId !== undefined) driver.refuseRequest?.(client, envelope.requestId);
      return;
    }
    const withinRate = this.keepRateOnWallClock(client);
    if (!envelope || !withinRate || client.state === ClientState.LEAVING) {
      return this.deliver(client, buffer);
    }
    const deliver = (): void => this.deliverNoted(client, code, envelope, buffer);
    if (frozen) callbacks.atHead(deliver);
    else callbacks.run(deliver);
  }

  private deliverNoted(client: Client, code: number, envelope: Envelope, frame: Uint8Array): void {
    const body = frame.subarray(envelope.offset);
    const { type, requestId: request } = envelope;
    this.parts.log.note("message", (clean) => {
      const isBytes = code === FRAME.bytes;
      const value: unknown = isBytes ? body : body.length > 0 ? unpack(body) : undefined;
      const kept = clean(value, "messages", type);
      return {
        client: client.sessionId,
        type,
        ...(isBytes ? { bytes: kept === body ? body : new Uint8Array() } : { payload: kept }),
        ...(request !== undefined && { request }),
      };
    });
    this.deliver(client, frame);
  }

  private command(client: Client, type: string, bytes: Uint8Array): void {
    const player = this.parts.roster.get(client.sessionId);
    if (player?.peer?.client !== client) return;
    player.listens = true;
    this.parts.gateway.receive(player.peer, type, readPayload(bytes));
  }

  /**
   * Colyseus counts messages by `room.clock`, on which a pause is one endless second. Says whether
   * it will let one more through.
   */
  private keepRateOnWallClock(client: Client): boolean {
    const now = performance.now();
    const isNewSecond = now >= (this.secondEndsAt.get(client) ?? -Infinity);
    if (isNewSecond) this.secondEndsAt.set(client, now + 1000);
    return this.driver.countMessage(client, isNewSecond);
  }
}
