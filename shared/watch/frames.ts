/** The frames of Colyseus's room protocol that a spectator is sent, or sends. */
import { Packr, unpack } from "msgpackr";
import { concatBytes, viewOf } from "../bytes.js";
import { limits } from "../limits.js";
import type { SentMessage } from "../playback/messages.js";
import type { Decoders } from "../wire/nodes.js";
import { PRIMITIVES } from "../wire/primitives.js";

export const FRAME = {
  join: 10,
  leave: 12,
  data: 13,
  state: 14,
  patch: 15,
  bytes: 17,
  ping: 18,
  request: 21,
  response: 22,
} as const;
/** A flag on a state or a patch: the server's time and the last confirmed input come first. */
const TIMED = 0x80;
const REJECTED = 1;

/** What the SDK at the other end reads. */
export interface Dialect extends Decoders {
  /** Colyseus 0.18 with Schema 5, whose handshake differs from that of 0.16 and 0.17. */
  readonly isNewest: boolean;
}

/** `sample` is any instance of the Schema in use. The early releases of Schema 3 keep their insides under symbols. */
export const dialectOf = (isNewest: boolean, sample: object | undefined): Dialect => ({
  isNewest,
  insertsItems: isNewest,
  keepsSetIndexes: isNewest,
  releasesById: isNewest,
  replacesChildren: isNewest || "~changes" in Object(sample),
});

const packr = new Packr({ useRecords: false });

/** A number or a text, as Schema encodes it. */
export function encoded(value: string | number): Uint8Array {
  const isText = typeof value === "string";
  const bytes = new Uint8Array(9 + (isText ? value.length * 3 : 0));
  const at = { offset: 0 };
  PRIMITIVES[isText ? "string" : "number"](bytes, value, at);
  return bytes.subarray(0, at.offset);
}

export function messageFrame({ type, payload, raw }: Omit<SentMessage, "tick">): Uint8Array {
  return concatBytes([Uint8Array.of(raw ? FRAME.bytes : FRAME.data), encoded(type), payload]);
}

export const dataFrame = (type: string, data: unknown): Uint8Array =>
  messageFrame({ type, payload: packr.pack(data) });

export function timedFrame(frame: Uint8Array, clockMs: number): Uint8Array {
  const timed = new Uint8Array(frame.length + 8);
  timed[0] = frame[0] | TIMED;
  viewOf(timed).setUint32(1, Math.round(clockMs), true);
  timed.set(frame.subarray(1), 9);
  return timed;
}

/** The answer to a request, which nobody is there to handle. */
export function rejectionOf(request: Uint8Array): Uint8Array {
  const idBytes = { 0xcc: 2, 0xcd: 3, 0xce: 5, 0xca: 5, 0xcb: 9 }[request[1]] ?? 1;
  const id = request.subarray(1, 1 + idBytes);
  return concatBytes([
    Uint8Array.of(FRAME.response),
    id,
    Uint8Array.of(REJECTED),
    packr.pack("watching"),
  ]);
}

/** The data of a client's message of this type. Nothing for any other frame. */
export function dataOf(frame: Uint8Array, type: string): Record<string, unknown> | undefined {
  const head = encoded(type);
  if (frame[0] !== FRAME.data || !head.every((byte, i) => frame[i + 1] === byte)) return undefined;
  const payload = frame.subarray(head.length + 1);
  if (payload.length > limits.commandLength * 8) return undefined;
  try {
    return payload.length > 0 ? Object(unpack(payload)) : {};
  } catch {
    return undefined;
  }
}
