import { EventEmitter } from "node:events";
import {
  ClientState,
  getMessageBytes,
  type Client,
  type ClientPrivate,
  type ISendOptions,
} from "@colyseus/core";
import { FRAME } from "../../colyseus/driver/protocol.js";
import type { RoomDriver } from "../../colyseus/driver/room-driver.js";

export const OPEN = 1;
const CLOSED = 3;

/** The server's end of a connection that has no socket. */
export class HeadlessClient implements Client, ClientPrivate {
  declare "~messages": Client["~messages"];
  declare auth: Client["auth"];
  declare userData: Client["userData"];
  ref = new EventEmitter();
  state: ClientState = ClientState.JOINING;
  readyState = OPEN;
  reconnectionToken = "";
  _enqueuedMessages: Uint8Array[] | undefined = [];
  _joinedAt = 0;
  /** Unset in a replay, where the tape says when a connection ends. */
  obeysLeave = true;

  constructor(
    private readonly driver: RoomDriver,
    readonly sessionId: string,
    private readonly deliver: (frame: Uint8Array) => void,
  ) {}

  get id(): string {
    return this.sessionId;
  }

  raw(frame: Uint8Array): void {
    if (this.readyState === OPEN) this.deliver(frame);
  }

  enqueueRaw(frame: Uint8Array, options?: ISendOptions): void {
    this.driver.enqueue(this, frame, options);
  }

  send(type: PropertyKey, ...[payload, options]: unknown[]): void {
    const frame = getMessageBytes.raw(FRAME.data, type as string, payload);
    this.enqueueRaw(frame, options as ISendOptions);
  }

  sendBytes(type: string | number, bytes: Uint8Array, options?: ISendOptions): void {
    this.enqueueRaw(getMessageBytes.raw(FRAME.bytes, type, undefined, bytes), options);
  }

  error(code: number, message = ""): void {
    this.raw(getMessageBytes[FRAME.error](code, message));
  }

  /** As with a socket, the room hears of it only after the caller has finished. */
  leave(code?: number): void {
    if (this.obeysLeave) queueMicrotask(() => this.cut(code));
  }

  close(code?: number): void {
    this.leave(code);
  }

  cut(code: number | undefined): void {
    if (this.readyState === CLOSED) return;
    this.readyState = CLOSED;
    this.ref.emit("close", code);
  }
}
