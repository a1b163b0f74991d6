import { DoOverError } from "../errors.js";
import type { Marker } from "../protocol.js";
import type { TapeHeader } from "../tape/facts.js";
import { TimeSlicer } from "../time-slicer.js";
import { isFor, noteOf, type SentMessage } from "./messages.js";
import { PublicWorld } from "./public-world.js";
import { seatOf } from "./view-grants.js";
import type { Moment } from "./walk.js";
import { WorldSegmenter } from "./world-segmenter.js";
import { PartWriter } from "./world-writer.js";

export interface PublicSource {
  header: TapeHeader;
  markers: readonly Marker[];
  ends: [from: number, to: number];
  moments: AsyncIterable<Moment>;
  /** Those of the same ticks, whoever they were for. */
  messages: AsyncIterator<SentMessage> | Iterator<SentMessage>;
}

/** One for whom a copy is made. With no identity, it has what everyone was sent. */
export interface Reader {
  identity: string | undefined;
  write(bytes: Uint8Array): void;
}

export function checkHasPublicPart({ kind }: Pick<TapeHeader, "kind">): void {
  if (kind === "room") return;
  throw new DoOverError(
    "unsupported",
    `This is a tape of kind "${kind}", not of a room, so nothing in it is known to be public. Share it whole, or not at all.`,
  );
}

function headerOf({ header, ends: [from, to] }: PublicSource): TapeHeader {
  checkHasPublicPart(header);
  const { id, kind, createdAt, roomName, messages, wire } = header;
  return {
    id: `${id}-public-${from}-${to}`,
    kind,
    createdAt,
    roomName,
    parent: { id, tick: from },
    public: true,
    ...(messages && { messages }),
    ...(wire && { wire }),
  };
}

/**
 * Writes tapes of what some readers were sent, in one pass, and yields after each moment. The readers of
 * a group must have had the same views throughout, and share the work on the state.
 */
export async function* writePublic(source: PublicSource, groups: Reader[][]): AsyncGenerator<void> {
  const header = headerOf(source);
  const slicer = new TimeSlicer();
  const copies = groups.map((readers) =>
    readers.map(({ identity, write }) => ({ identity, writer: new PartWriter(header, write) })),
  );
  const states = copies.map((group) => ({
    shown: new PublicWorld(group[0].identity, group.length === 1),
    segmenter: new WorldSegmenter(async (extent, body) => {
      for (const { writer } of group) await writer.part(extent, body);
    }),
  }));
  const all = copies.flat();
  const unnamed = new Set(all);
  let sent = await source.messages.next();
  for await (const moment of source.moments) {
    for (const { shown, segmenter } of states) {
      await segmenter.add({ ...moment, ...shown.update(moment.world, moment.moved) });
      if (slicer.due) await slicer.rest();
    }
    for (const copy of unnamed) {
      const { identity, writer } = copy;
      const { sessionId } = identity === undefined ? {} : seatOf(moment.world, identity);
      if (identity === undefined || sessionId === undefined) continue;
      unnamed.delete(copy);
      writer.fact({ kind: "player", identity, sessionId });
    }
    for (; !sent.done && sent.value.tick <= moment.tick; sent = await source.messages.next()) {
      for (const { identity, writer } of all) {
        if (!isFor(sent.value, identity)) continue;
        // Who else was sent it is not this player's to know.
        await writer.note(
          noteOf({ ...sent.value, ...(sent.value.to && { to: [identity as string] }) }),
        );
      }
      if (slicer.due) await slicer.rest();
    }
    yield;
  }
  const [from, to] = source.ends;
  const markers = source.markers.filter(({ tick }) => tick >= from && tick <= to);
  for (const [i, group] of copies.entries()) {
    await states[i].segmenter.end();
    for (const { writer } of group) {
      for (const { label, tick, timeMs } of markers)
        writer.fact({ kind: "marker", label, take: 1, tick, timeMs });
      await writer.end();
      if (slicer.due) await slicer.rest();
    }
  }
}
