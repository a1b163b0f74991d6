import type { Client } from "@colyseus/core";
import { limits } from "../../../shared/limits.js";
import type { ErrorMessage } from "../../../shared/protocol.js";
import type { Access } from "../../../shared/watch/feed.js";
import { FRAME } from "../../../shared/watch/frames.js";
import { joinFrame } from "../../../shared/watch/handshake.js";
import type { Seat } from "../../../shared/watch/screening.js";
import { CpuBudget } from "../../gateway/cpu-budget.js";
import { TokenBucket } from "../../scheduling/token-bucket.js";
import { wrap } from "../driver/wrap.js";
import type { Showing } from "./shows.js";

/** One spectator's seeks get at most this much of the event loop, after a first burst. */
const MS_PER_SECOND = 200;
const BURST_MS = 500;
/** A command that took longer was mostly waiting for the store. */
const DEAREST_MS = 100;
/** Colyseus's code for a connection that the server closes after an error. */
const WITH_ERROR = 4002;

export interface VisitorOptions {
  access: Access;
  follows: boolean;
  release(): void;
  explain(error: unknown): ErrorMessage;
}

/** Connects one client of a room for spectators, who has been let in, to a screening. */
export class Visitor {
  private seat: Seat | undefined;
  private readonly reading = new CpuBudget();
  private readonly seeking = new TokenBucket(BURST_MS, MS_PER_SECOND);

  constructor(
    private readonly client: Client,
    private readonly showing: Showing,
    private readonly options: VisitorOptions,
  ) {
    // Colyseus has one handshake for a room, and this client needs that of the match it watches.
    type Raw = (frame: Uint8Array, ...rest: unknown[]) => void;
    wrap<Raw>(client, "raw", (raw) => (frame, ...rest) => {
      const isJoin = frame[0] === FRAME.join;
      raw(isJoin ? joinFrame(client.reconnectionToken, showing.handshake) : frame, ...rest);
    });
  }

  receive(frame: Uint8Array): void {
    const { seat } = this;
    if (!seat) return frame[0] === FRAME.join ? this.begin() : undefined;
    if (frame[0] !== FRAME.data && frame[0] !== FRAME.request) return;
    // A transport may use its buffer again. No command is so long that it is cut here.
    const copy = new Uint8Array(frame.subarray(0, limits.commandLength * 8));
    this.reading.add(() => seat.receive(copy));
  }

  leave(): void {
    this.reading.stop();
    this.seat?.leave();
    this.options.release();
  }

  /** The client has confirmed the handshake, and can be sent a state. */
  private begin(): void {
    const { client, options } = this;
    const send = (frame: Uint8Array): void => client.raw(frame);
    this.seat = this.showing.screening.admit(send, {
      ...options,
      rest: (tookMs) => this.rest(tookMs),
    });
    this.seat.ready.catch((error: unknown) => {
      client.error(500, options.explain(error).message);
      client.leave(WITH_ERROR);
    });
  }

  private rest(tookMs: number): Promise<void> | undefined {
    this.seeking.spend(Math.min(tookMs, DEAREST_MS));
    const debtMs = -this.seeking.left;
    if (debtMs <= 0) return undefined;
    return new Promise((resolve) => setTimeout(resolve, (debtMs / MS_PER_SECOND) * 1000));
  }
}
