import { ByteWriter, concatBytes } from "../../shared/bytes.js";
import { finish } from "../../shared/steps.js";
import { RECORD } from "../../shared/tape/records.js";
import { readStreamsNow } from "../../shared/timeline/blocks.js";
import { SegmentBuilder } from "../../shared/timeline/builder.js";
import { putTogether, type Opened } from "./records.js";

const MiB = 1024 * 1024;
const EMPTY_MAP = 0x80;

const listOf = (length: number) =>
  Uint8Array.of(0xdd, length >> 24, length >> 16, length >> 8, length);
const emptyMaps = (count: number) =>
  concatBytes([listOf(count), new Uint8Array(count).fill(EMPTY_MAP)]);

/** A stream of events, each with this MessagePack as its data. */
function notesOf(data: Uint8Array, count: number) {
  const out = new ByteWriter();
  const body = concatBytes([Uint8Array.of(0x92, 0xa1, 0x65), data]);
  for (let i = 0; i < count; i++) {
    out.raw(Uint8Array.of(0, 0));
    out.sized(body);
  }
  return out.bytes();
}

/** A sound tape's header and first keyframe, then `count` records of one kind with the same streams. */
export function chain(
  sound: Opened[],
  kind: "notes" | "segment",
  count: number,
  streams: (i: number) => Uint8Array[],
) {
  const more = Array.from({ length: count }, (_, i) => {
    const [fromTick, toTick] = kind === "notes" ? [0, 0] : [i, i + 1];
    const extent = { kind, take: 1, fromTick, toTick, fromMs: 0, toMs: 0, empty: false };
    return { type: RECORD[kind], extent, streams: streams(i) };
  });
  return putTogether([sound[0], sound.find(({ type }) => type === RECORD.keyframe)!, ...more]);
}

export function eventChain(sound: Opened[], records: number, notes: number, maps: number) {
  const stream = notesOf(emptyMaps(maps), notes);
  return chain(sound, "notes", records, () => [stream]);
}

/** Each segment adds an array of zeros to the world. */
export function growingWorld(sound: Opened[], segments: number, bytes: number) {
  const type = { kind: "typed", name: "Uint8Array", element: "Uint8Array" } as const;
  return chain(sound, "segment", segments, (i) => {
    const builder = new SegmentBuilder();
    builder.tick = 1;
    builder.create(1000 + i, { type, keys: [], values: new Uint8Array(bytes) });
    return readStreamsNow(finish(builder.seal({ deltasMs: [0], checksums: [] })).bytes, 2);
  });
}

/** Small files that ask for a great deal, with every record within its own limit. */
export const BOMBS: Record<string, (sound: Opened[]) => Uint8Array> = {
  "nested lists that each claim the rest of the record": (sound) => {
    const claims = concatBytes(Array(2000).fill(listOf(MiB / 2)));
    return chain(sound, "notes", 1, () => [
      notesOf(concatBytes([claims, new Uint8Array(MiB / 2)]), 1),
    ]);
  },
  "an index of a hundred million maps": (sound) =>
    putTogether(sound, ([table]) => [table, emptyMaps(100 * MiB)]),
  "one record of a hundred million maps": (sound) => eventChain(sound, 1, 200, MiB / 2),
  "a chain of records of events": (sound) => eventChain(sound, 6, 1, MiB / 2),
  "a chain of segments that each add 16 MiB": (sound) => growingWorld(sound, 60, 16 * MiB),
};
