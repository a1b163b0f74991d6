import { getMessageBytes } from "@colyseus/core";
import { Reflection, decode, encode, type Decoder } from "@colyseus/schema";
import { unpack } from "msgpackr";
import { DoOverError } from "../../../shared/errors.js";
import { CLOSE, FRAME } from "../../colyseus/driver/protocol.js";
import type { RoomDriver } from "../../colyseus/driver/room-driver.js";
import { flushMicrotasks } from "../../scheduling/flush-microtasks.js";
import { HeadlessClient, OPEN } from "./client.js";

type MessageType = string | number;
type Listener = (payload: never) => void;

/** A timed patch starts with the server's time and the last input that it took. */
const TIMED_BYTES = 8;
const TIMED_FLAG = 0x80;

/** What `onAuth` is told about a connection that never was one. */
export const noAuthContext = (): object => ({ headers: new Headers(), ip: "127.0.0.1" });

const STAND_IN = { OPEN };
let borrowers = 0;

/** Colyseus reads the global `WebSocket.OPEN` at a reconnection, and Node 20 has no such global. */
async function withWebSocket(work: Promise<void>): Promise<void> {
  const global = globalThis as { WebSocket?: unknown };
  global.WebSocket ??= STAND_IN;
  borrowers++;
  try {
    await work;
  } finally {
    if (--borrowers === 0 && global.WebSocket === STAND_IN) delete global.WebSocket;
  }
}

/** A player of a headless room. `connect(player)` from `doover/client` works on it. */
export class HeadlessPlayer {
  /** The server's end of its present connection. */
  client: HeadlessClient;
  /** Its latest join or reconnection. */
  entering: Promise<void> | undefined;
  private decoder: Decoder | undefined;
  private readonly listeners = new Map<MessageType, Set<Listener>>();

  constructor(
    private readonly driver: RoomDriver,
    readonly sessionId: string,
    private readonly decodes: boolean,
  ) {
    this.client = this.newClient();
  }

  get connected(): boolean {
    return this.driver.room.clients.includes(this.client);
  }

  /** What its own decoder has made of the patches so far, if it was asked to decode them. */
  get state(): Decoder["state"] {
    return this.decoder?.state;
  }

  onMessage(type: MessageType, listener: Listener): () => void {
    const listeners = this.listeners.get(type) ?? new Set();
    this.listeners.set(type, listeners.add(listener));
    return () => void listeners.delete(listener);
  }

  send(type: MessageType, payload?: unknown): void {
    this.sendFrame(getMessageBytes.raw(FRAME.data, type, payload));
  }

  sendBytes(type: MessageType, bytes: Uint8Array): void {
    this.sendFrame(getMessageBytes.raw(FRAME.bytes, type, undefined, bytes));
  }

  /** Sends a request. The answer is not kept. */
  request(type: MessageType, payload?: unknown, requestId = 0): void {
    if (!this.driver.refuseRequest)
      throw new DoOverError("bad_argument", "This Colyseus has no requests. Use `send`.");
    const head: number[] = [FRAME.request];
    encode.number(head, requestId, { offset: 1 });
    const body = getMessageBytes.raw(FRAME.data, type, payload).subarray(1);
    this.sendFrame(Buffer.concat([Buffer.from(head), body]));
  }

  /** Sends one `defineInput` input. Fields that are left out keep their last value. */
  input(values: object, renderTime?: number, reckonTime?: number, seq?: number): void {
    if (this.driver.prediction?.feed(this.client, values, renderTime, reckonTime, seq)) return;
    throw new DoOverError(
      "bad_argument",
      "This room has no `defineInput`. Use `send` for its messages.",
    );
  }

  /** Loses its connection, as a network would make it. */
  drop(): Promise<void> {
    this.client.cut(CLOSE.lost);
    return settleConnections();
  }

  leave(): Promise<void> {
    this.client.cut(CLOSE.consented);
    return settleConnections();
  }

  /** Comes back to a seat that `allowReconnection` is holding. */
  async reconnect(): Promise<void> {
    const { reconnectionToken } = this.client;
    if (this.connected || !this.driver.room.checkReconnectionToken(reconnectionToken)) {
      throw new DoOverError("wrong_state", `No seat is being held for ${this.sessionId}.`);
    }
    this.client = Object.assign(this.newClient(), { obeysLeave: this.client.obeysLeave });
    await this.enter({ reconnectionToken });
    await settleConnections();
  }

  /** Takes the seat that has been reserved, and asks for the whole state. */
  async enter(how?: { reconnectionToken: string }): Promise<void> {
    const { client } = this;
    const { internals } = this.driver;
    const joining = (this.entering = internals._onJoin(client, noAuthContext(), how));
    await (how ? withWebSocket(joining) : joining);
    const handshake = this.decodes && internals._serializer.handshake?.();
    if (handshake) this.decoder = Reflection.decode(handshake);
    this.sendFrame(Buffer.from([FRAME.join]));
  }

  private newClient(): HeadlessClient {
    return new HeadlessClient(this.driver, this.sessionId, (frame) => this.receive(frame));
  }

  private sendFrame(frame: Uint8Array): void {
    if (!this.connected) return;
    // Simulated time runs faster than the second in which messages are counted.
    Object.assign(this.client, { _numMessagesLastSecond: 0 });
    this.driver.internals._onMessage(this.client, frame);
  }

  private receive(frame: Uint8Array): void {
    const code = frame[0] & this.driver.frameMask;
    if (code === FRAME.state || code === FRAME.patch) {
      const offset = frame[0] & TIMED_FLAG ? 1 + TIMED_BYTES : 1;
      this.decoder?.decode(frame, { offset });
    } else if (code === FRAME.data && this.listeners.size > 0) {
      const at = { offset: 1 };
      const type = (decode.stringCheck(frame, at) ? decode.string : decode.number)(frame, at);
      const payload: unknown =
        at.offset < frame.length ? unpack(frame.slice(at.offset)) : undefined;
      // A listener that answers must not do so in the middle of one of the room's callbacks.
      queueMicrotask(() => this.listeners.get(type)?.forEach((call) => call(payload as never)));
    }
  }
}

/** The plugin finishes with a reconnection one turn of the event loop after the game has. */
export async function settleConnections(): Promise<void> {
  await flushMicrotasks();
  await new Promise(setImmediate);
}
