import { DoOverError } from "../errors.js";
import type { LiveStatus, Marker } from "../protocol.js";
import type { TapeHeader } from "../tape/facts.js";
import type { TapeFile } from "../tape/file.js";
import { markersOf } from "../tape/info.js";
import { MessageBlocks } from "./message-blocks.js";

export function checkWatchable({ kind }: TapeHeader): void {
  if (kind === "room") return;
  const message = `This is a tape of kind "${kind}", not of a room, so no Colyseus client can be sent it. Play it with TapePlayer.`;
  throw new DoOverError("unsupported", message);
}

/** A tape, with what all who watch it share of it. */
export class WatchedTape {
  readonly messages: MessageBlocks;
  /** Markers among the tape's later facts are too new to be shown. */
  shownFacts = Infinity;
  private known = { key: "", markers: [] as Marker[] };

  constructor(readonly file: TapeFile) {
    this.messages = new MessageBlocks(file);
  }

  markers(take: number): Marker[] {
    const { facts, entries } = this.file.contents;
    const key = `${take} ${facts.length} ${entries.length} ${this.shownFacts}`;
    if (this.known.key === key) return this.known.markers;
    const markers = markersOf(this.file, take);
    for (const fact of facts.slice(this.shownFacts)) {
      if (fact.kind !== "marker" || fact.tick > this.file.survivesUntil(fact.take, take)) continue;
      const at = markers.findLastIndex(
        ({ label, tick }) => label === fact.label && tick === fact.tick,
      );
      if (at >= 0) markers.splice(at, 1);
    }
    this.known = { key, markers };
    return markers;
  }

  /** The edge for those who may see all of it. */
  end(): Edge {
    const { lastTake: take } = this.file;
    const { toTick: tick, toMs: timeMs } = this.file.timeline(take).last;
    return { tape: this, take, tick, timeMs, hasEnded: true };
  }
}

/** The newest position that spectators may see. Nothing past it is ever read for them. */
export interface Edge {
  tape: WatchedTape;
  take: number;
  tick: number;
  /** In a room with no loop this may be later than the tick. */
  timeMs: number;
  /** The tape has no more than this. */
  hasEnded: boolean;
  /** Set while the edge may still move, to this tape's next tick or to the next match. */
  live?: Pick<LiveStatus, "delaySeconds" | "paused">;
}

/** Where a screening gets its edge from. */
export interface EdgeSource {
  /** Whether the edge may still move. */
  readonly isLive: boolean;
  /** Nothing while even the first tick is too new. */
  edge(): Edge | undefined | Promise<Edge | undefined>;
}
