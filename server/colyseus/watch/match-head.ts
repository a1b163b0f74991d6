import type { Room } from "@colyseus/core";
import { pack } from "../../../shared/tape/pack.js";
import type { MatchPort } from "../../control/match-port.js";
import { describeWire } from "./describe-wire.js";

/** The method by which a room for spectators asks a match how far it is. No client can call it. */
export const HEAD_METHOD = "__dooverHead";

export interface HeadRequest {
  /** Has what was recorded sent to the store, unless that was asked for less than this long ago. */
  flushEveryMs?: number;
  withWire?: boolean;
}

/** How far a recording has got. */
export interface Head {
  tapeId: string;
  take: number;
  tick: number;
  /** The match's time now. In a room with no loop that is later than the last tick. */
  timeMs: number;
  paused: boolean;
}

export interface HeadAnswer {
  /** Missing while nothing is being recorded. */
  head?: Head;
  /** A `TapeWire` as MessagePack in base64, since calls between processes are JSON. */
  wire?: string;
}

/** This is all that spectators cost a match: they read its ticks from the store. */
export function serveHead(room: Room, match: MatchPort): void {
  let flushedAt = -Infinity;
  const answer = ({ flushEveryMs = Infinity, withWire }: HeadRequest): HeadAnswer => {
    const described = withWire ? describeWire(room) : undefined;
    const wire = described && Buffer.from(pack(described, "The classes")).toString("base64");
    const { recording, frozen, clock } = match;
    if (!recording?.tapeId) return { wire };
    if (flushEveryMs < Infinity && performance.now() - flushedAt >= flushEveryMs) {
      flushedAt = performance.now();
      match.flushTape();
    }
    const { tapeId, take, headTick: tick, headMs } = recording;
    const timeMs = headMs + (frozen ? 0 : clock.pendingMs);
    return { wire, head: { tapeId, take, tick, timeMs, paused: frozen } };
  };
  // Not enumerable, so it is no field of the game's.
  Object.defineProperty(room, HEAD_METHOD, { value: answer });
}
