import { EventEmitter } from "node:events";
import {
  ClientState,
  Protocol,
  enqueueClientRaw,
  getMessageBytes,
  type Client,
  type ClientPrivate,
  type ISendOptions,
} from "@colyseus/core";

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
    enqueueClientRaw(this, frame, options);
  }

  send(type: PropertyKey, ...[payload, options]: unknown[]): void {
    const frame = getMessageBytes.raw(Protocol.ROOM_DATA, type as string, payload);
    this.enqueueRaw(frame, options as ISendOptions);
  }

  sendBytes(type: string | number, bytes: Uint8Array, options?: ISendOptions): void {
    this.enqueueRaw(getMessageBytes.raw(Protocol.ROOM_DATA_BYTES, type, undefined, bytes), options);
  }

  error(code: number, message = ""): void {
    this.raw(getMessageBytes[Protocol.ERROR](code, message));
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
